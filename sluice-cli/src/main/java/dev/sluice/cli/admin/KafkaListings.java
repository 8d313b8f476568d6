package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.Sluice;
import dev.sluice.SluiceAdmin;
import dev.sluice.SluiceException;
import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.kafka.KafkaQueries;
import dev.sluice.cli.terminal.Progress;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.spi.ReportFields;
import dev.sluice.spi.ServerGroups;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Lists the topics or the library subscriptions of a Kafka cluster. */
final class KafkaListings {
    private static final int PARALLEL_LOOKS = 8;

    private final Map<String, Object> settings;
    private final Terminal terminal;

    KafkaListings(KafkaOptions kafka, Terminal terminal) {
        settings = kafka.settings();
        this.terminal = terminal;
    }

    ArrayNode topics() {
        ArrayNode all = JsonNodeFactory.instance.arrayNode();
        KafkaQueries.run(settings, terminal, admin -> new TreeMap<>(admin.describe(admin.topics())))
                .forEach((name, topic) -> all.addObject()
                        .put("name", name)
                        .put("partitions", topic.partitions().size())
                        .put("replicas", topic.partitions().get(0).replicas().size()));
        return all;
    }

    /** Describes each one as {@link SubscriptionClient#describe} does. One that cannot be described does not hide the others. */
    ArrayNode subscriptions() {
        // This reports a cluster that is out of reach, or a refused login, sooner than the library would.
        KafkaQueries.run(settings, terminal, KafkaQueries::groups);
        ExecutorService threads = Executors.newFixedThreadPool(PARALLEL_LOOKS);
        try (SluiceAdmin admin = Sluice.admin(settings)) {
            List<String> groups = admin.subscriptions();
            List<CompletableFuture<ObjectNode>> looks = groups.stream()
                    .filter(group -> !ServerGroups.isOfServer(group))
                    .map(group -> CompletableFuture.supplyAsync(() -> describe(admin, group), threads))
                    .toList();
            ArrayNode all = JsonNodeFactory.instance.arrayNode();
            looks.forEach(look -> all.add(look.join()));
            if (groups.size() > looks.size()) {
                terminal.note("Left out " + Progress.count(groups.size() - looks.size(), "subscription")
                        + " of a server, which --server lists.");
            }
            return all;
        } finally {
            threads.shutdownNow();
        }
    }

    private static ObjectNode describe(SluiceAdmin admin, String group) {
        Map<String, Object> status;
        try {
            status = ReportFields.status(group, admin.describe(group));
        } catch (SluiceException e) {
            status = ReportFields.unknownStatus(group, String.valueOf(e.getMessage()));
        }
        return KafkaSubscription.resource(group, status);
    }
}
