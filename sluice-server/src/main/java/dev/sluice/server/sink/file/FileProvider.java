package dev.sluice.server.sink.file;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.pubsub.v1.CloudStorageConfig;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.sink.Sink;
import dev.sluice.server.sink.SinkProvider;
import dev.sluice.server.sink.SinkRules;
import dev.sluice.server.sink.export.DestinationException;
import dev.sluice.server.sink.export.TopicSchemas;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;

/**
 * Delivers the subscriptions that have a {@code cloud_storage_config}.
 *
 * @param root the folder whose folders are the buckets
 */
public record FileProvider(Optional<Path> root, TopicSchemas schemas, MemoryBudget budget, Clock clock)
        implements SinkProvider {
    /** The rules that hold on every server. */
    public static final SinkRules RULES = new SinkRules(
            settings -> settings.getCloudStorageConfig().getSerializedSize() > 0,
            (settings, before) -> completeAnywhere(settings));

    private static final String FIELD = "cloud_storage_config.";
    private static final String NO_ROOT = "The server exports no files: start it with --export-root FOLDER.";
    private static final Set<String> ACTED_ON = Set.of(
            "bucket",
            "filename_prefix",
            "filename_suffix",
            "filename_datetime_format",
            "text_config",
            "avro_config",
            "max_duration",
            "max_bytes",
            "max_messages",
            "state");

    @Override
    public boolean serves(Subscription settings) {
        return RULES.serves().test(settings);
    }

    @Override
    public void complete(Subscription.Builder settings, Subscription before) {
        completeAnywhere(settings);
        CloudStorageConfig config = settings.getCloudStorageConfig();
        if (config.equals(before.getCloudStorageConfig())) {
            return;
        }
        if (config.getAvroConfig().getUseTopicSchema()) {
            schemas.require(FIELD + "avro_config.use_topic_schema", settings.getTopic());
        }
        if (root.isEmpty()) {
            throw ApiException.precondition(NO_ROOT);
        }
    }

    private static void completeAnywhere(Subscription.Builder settings) {
        CloudStorageConfig.Builder config =
                settings.getCloudStorageConfigBuilder().clearState();
        Fields.only(config.build(), ACTED_ON);
        var unused = new FileNames(config.build());
        if (config.getMaxBytes() != 0 && (config.getMaxBytes() < 1000 || config.getMaxBytes() > 10L << 30)) {
            throw invalid(FIELD + "max_bytes", "must be from 1 KB to 10 GiB, but is " + config.getMaxBytes());
        }
        if (config.getMaxMessages() != 0 && config.getMaxMessages() < 1000) {
            throw invalid(FIELD + "max_messages", "must be at least 1000, but is " + config.getMaxMessages());
        }
        completeDuration(settings, config);
    }

    private static void completeDuration(Subscription.Builder settings, CloudStorageConfig.Builder config) {
        if (!config.hasMaxDuration()) {
            config.setMaxDuration(Fields.toProto(Duration.ofMinutes(5)));
        }
        Duration duration = Fields.between(
                FIELD + "max_duration", config.getMaxDuration(), Duration.ofMinutes(1), Duration.ofMinutes(10));
        int seconds = (int) duration.plusNanos(999_999_999).toSeconds();
        // The usual default is below every max_duration.
        if (settings.getAckDeadlineSeconds() == Fields.SHORTEST_DEADLINE_SECONDS) {
            settings.setAckDeadlineSeconds(seconds);
        } else if (settings.getAckDeadlineSeconds() < seconds) {
            throw invalid(FIELD + "max_duration", "is " + seconds + " s, which is more than ack_deadline_seconds");
        }
    }

    @Override
    public Sink start(SubscriptionEntry subscription, dev.sluice.Subscription<byte[], byte[]> described) {
        Subscription settings = subscription.settings();
        BucketFolder bucket = new BucketFolder(
                root.orElseThrow(() -> new DestinationException(DestinationException.Kind.NOT_FOUND, NO_ROOT)),
                settings.getCloudStorageConfig().getBucket(),
                settings.getName());
        return new FileExporter(settings, described, bucket, () -> format(subscription), budget, clock).start();
    }

    private Format format(SubscriptionEntry subscription) {
        CloudStorageConfig config = subscription.settings().getCloudStorageConfig();
        if (!config.hasAvroConfig()) {
            return new TextFormat();
        }
        return new AvroFormat(
                subscription.settings(),
                config.getAvroConfig().getUseTopicSchema()
                        ? Optional.of(() -> schemas.of(subscription))
                        : Optional.empty());
    }

    @Override
    public void explain(Subscription.Builder view, Optional<String> trouble) {
        view.getCloudStorageConfigBuilder()
                .setState(CloudStorageConfig.State.valueOf(DestinationException.state(trouble)));
    }
}
