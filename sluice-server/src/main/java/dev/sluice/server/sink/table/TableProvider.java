package dev.sluice.server.sink.table;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.TableName;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Messages;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.sink.Sink;
import dev.sluice.server.sink.SinkProvider;
import dev.sluice.server.sink.SinkRules;
import dev.sluice.server.sink.export.DestinationException;
import dev.sluice.server.sink.export.TopicSchemas;
import java.util.Optional;
import java.util.Set;

/** Delivers the subscriptions that have a {@code bigquery_config}. */
public record TableProvider(Datasets datasets, TopicSchemas schemas, MemoryBudget budget) implements SinkProvider {
    /** The rules that hold on every server. */
    public static final SinkRules RULES = new SinkRules(
            settings -> settings.getBigqueryConfig().getSerializedSize() > 0,
            (settings, before) -> check(settings.getBigqueryConfig()));

    private static final Set<String> ACTED_ON =
            Set.of("table", "use_topic_schema", "use_table_schema", "write_metadata", "drop_unknown_fields", "state");

    @Override
    public boolean serves(Subscription settings) {
        return RULES.serves().test(settings);
    }

    @Override
    public void complete(Subscription.Builder settings, Subscription before) {
        BigQueryConfig config = settings.getBigqueryConfigBuilder().clearState().build();
        if (config.equals(before.getBigqueryConfig())) {
            return;
        }
        TableName name = check(config);
        if (config.getUseTopicSchema()) {
            schemas.require("bigquery_config.use_topic_schema", settings.getTopic());
        }
        if (datasets.url(name).isEmpty()) {
            throw ApiException.precondition("The " + Datasets.unmapped(name));
        }
    }

    private static TableName check(BigQueryConfig config) {
        Fields.only(config, ACTED_ON);
        TableName name = TableName.parse(config.getTable());
        if (config.getUseTopicSchema() && config.getUseTableSchema()) {
            throw invalid("bigquery_config.use_topic_schema", "cannot be set with use_table_schema");
        }
        return name;
    }

    @Override
    public Sink start(SubscriptionEntry subscription, dev.sluice.Subscription<byte[], byte[]> described) {
        return TableExporter.resume(subscription, described, datasets, () -> source(subscription), budget);
    }

    @Override
    public void requirePositionInKafka(SubscriptionEntry subscription) {
        String why;
        try {
            if (!ExportLedger.claim(datasets, subscription).foundAhead()) {
                return;
            }
            why = "it did not stop in order";
        } catch (DestinationException e) {
            why = e.getMessage();
        }
        throw ApiException.precondition(
                "The export's position is in its database (" + why + "). Try again once the export is running.");
    }

    private Optional<ColumnLayout.Source> source(SubscriptionEntry subscription) {
        BigQueryConfig config = subscription.settings().getBigqueryConfig();
        if (config.getUseTopicSchema()) {
            return Optional.of(new SchemaFields(schemas.of(subscription)));
        }
        return config.getUseTableSchema()
                ? Optional.of((record, action) -> Values.forEachMember(Messages.data(record), action))
                : Optional.empty();
    }

    @Override
    public void explain(Subscription.Builder view, Optional<String> trouble) {
        view.getBigqueryConfigBuilder().setState(BigQueryConfig.State.valueOf(DestinationException.state(trouble)));
    }
}
