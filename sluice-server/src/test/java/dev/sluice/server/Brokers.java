package dev.sluice.server;

import dev.sluice.embedded.EmbeddedKafka;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.metadata.storage.Formatter;

/** Several brokers in this process, with Kafka's own size limit and default replication. The first is also the controller. */
final class Brokers implements AutoCloseable {
    final EmbeddedKafka first;
    private final List<KafkaRaftServer> others = new ArrayList<>();

    Brokers(int count, Path folder) throws Exception {
        this(count, folder, Map.of());
    }

    Brokers(int count, Path folder, Map<String, String> ofController) throws Exception {
        String controller = "127.0.0.1:" + freePort();
        Map<String, String> shared = Map.of(
                "controller.quorum.voters", "1@" + controller,
                "message.max.bytes", "1048588",
                "offsets.topic.num.partitions", "1",
                "offsets.topic.replication.factor", "1",
                "transaction.state.log.num.partitions", "1",
                "transaction.state.log.replication.factor", "1",
                "transaction.state.log.min.isr", "1",
                "group.initial.rebalance.delay.ms", "0",
                "broker.heartbeat.interval.ms", "100",
                "log.cleaner.dedupe.buffer.size", String.valueOf(4 << 20));
        EmbeddedKafka.Builder builder = EmbeddedKafka.builder().setting("listeners", "CONTROLLER://" + controller);
        shared.forEach(builder::setting);
        ofController.forEach(builder::setting);
        first = builder.start();
        String cluster =
                StockKafka.admin(first, admin -> admin.describeCluster().clusterId());
        for (int id = 2; id <= count; id++) {
            others.add(start(id, cluster, folder.resolve("broker" + id).toString(), shared));
        }
        awaitAlive();
    }

    /** Below the range that the system hands out, so that no connection takes it first. */
    static int freePort() {
        int port = ThreadLocalRandom.current().nextInt(20_000, 32_000);
        try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return probe.getLocalPort();
        } catch (IOException taken) {
            return freePort();
        }
    }

    private static KafkaRaftServer start(int id, String cluster, String logs, Map<String, String> shared)
            throws Exception {
        new Formatter()
                .setPrintStream(new PrintStream(OutputStream.nullOutputStream(), false, StandardCharsets.UTF_8))
                .setNodeId(id)
                .setClusterId(cluster)
                .setControllerListenerName("CONTROLLER")
                .setDirectories(List.of(logs))
                .setMetadataLogDirectory(logs)
                .run();
        Map<String, String> settings = new HashMap<>(shared);
        settings.put("process.roles", "broker");
        settings.put("node.id", String.valueOf(id));
        settings.put("log.dirs", logs);
        settings.put("listeners", "PLAINTEXT://127.0.0.1:" + freePort());
        settings.put("controller.listener.names", "CONTROLLER");
        KafkaRaftServer broker = new KafkaRaftServer(KafkaConfig.apply(settings, false), Time.SYSTEM);
        broker.startup();
        return broker;
    }

    void stopLast() {
        stop(others.remove(others.size() - 1));
        awaitAlive();
    }

    private void awaitAlive() {
        Awaiting.until(
                () -> StockKafka.admin(first, admin -> admin.describeCluster().nodes())
                                .size()
                        == 1 + others.size());
    }

    private static void stop(KafkaRaftServer broker) {
        broker.shutdown();
        broker.awaitShutdown();
    }

    @Override
    public void close() {
        try (first) {
            others.forEach(Brokers::stop);
        }
    }
}
