package dev.sluice.bench.soak;

import dev.sluice.bench.process.Parent;
import dev.sluice.bench.process.Task;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.metadata.storage.Formatter;

/** One of three Kafka processes, each a broker and a controller. The addresses are listed by node id. */
record Node(int id, String clusterId, String folder, List<String> brokers, List<String> controllers) implements Task {
    static final int SESSION_MILLIS = 2_000;

    @Override
    public void run(Parent parent) throws Exception {
        if (!Files.exists(Path.of(folder))) {
            new Formatter()
                    .setPrintStream(System.err)
                    .setNodeId(id)
                    .setClusterId(clusterId)
                    .setControllerListenerName("CONTROLLER")
                    .setDirectories(List.of(folder))
                    .setMetadataLogDirectory(folder)
                    .run();
        }
        var server = new KafkaRaftServer(KafkaConfig.apply(settings(), false), Time.SYSTEM);
        server.startup();
        parent.send("started");
        parent.awaitStop();
        server.shutdown();
        server.awaitShutdown();
    }

    private Map<String, Object> settings() {
        Map<String, Object> settings = new HashMap<>();
        settings.put("node.id", id);
        settings.put("process.roles", "broker,controller");
        settings.put("log.dirs", folder);
        settings.put("listeners", "PLAINTEXT://" + brokers.get(id) + ",CONTROLLER://" + controllers.get(id));
        settings.put("controller.listener.names", "CONTROLLER");
        settings.put(
                "controller.quorum.voters",
                IntStream.range(0, controllers.size())
                        .mapToObj(node -> node + "@" + controllers.get(node))
                        .collect(Collectors.joining(",")));
        settings.put("auto.create.topics.enable", false);
        settings.put("default.replication.factor", 3);
        settings.put("min.insync.replicas", 2);
        settings.put("offsets.topic.num.partitions", 3);
        settings.put("transaction.state.log.num.partitions", 3);
        small(settings);
        impatient(settings);
        return settings;
    }

    private static void small(Map<String, Object> settings) {
        settings.put("num.io.threads", 2);
        settings.put("num.network.threads", 1);
        settings.put("group.coordinator.threads", 1);
        settings.put("log.cleaner.dedupe.buffer.size", 4 << 20);
        settings.put("log.index.size.max.bytes", 1 << 20);
    }

    private static void impatient(Map<String, Object> settings) {
        settings.put("broker.session.timeout.ms", SESSION_MILLIS);
        settings.put("broker.heartbeat.interval.ms", 300);
        settings.put("controller.quorum.fetch.timeout.ms", 1_200);
        settings.put("controller.quorum.election.timeout.ms", 600);
        settings.put("replica.fetch.backoff.ms", 100);
        settings.put("leader.imbalance.check.interval.seconds", 15);
        settings.put("group.initial.rebalance.delay.ms", 0);
        settings.put("group.min.session.timeout.ms", Group.SESSION_MILLIS);
        settings.put("group.consumer.min.session.timeout.ms", Group.SESSION_MILLIS);
        settings.put("group.consumer.session.timeout.ms", Group.SESSION_MILLIS);
        settings.put("group.consumer.min.heartbeat.interval.ms", Group.HEARTBEAT_MILLIS);
        settings.put("group.consumer.heartbeat.interval.ms", Group.HEARTBEAT_MILLIS);
        settings.put("transaction.abort.timed.out.transaction.cleanup.interval.ms", 500);
    }
}
