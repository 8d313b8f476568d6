package dev.sluice.bench.soak;

import dev.sluice.bench.process.Jvm;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.RetriableException;

/** Three Kafka nodes on loopback, with three replicas of everything and two needed for a write. */
final class ReplicatedKafka implements AutoCloseable {
    private static final String HOST = "127.0.0.1";

    final Fleet nodes;
    final String address;
    private final Admin admin;

    /** @param free two addresses for each node */
    ReplicatedKafka(Jvm jvm, Path scratch, Path logs, List<String> free) {
        List<String> brokers = List.copyOf(free.subList(0, Fleet.SIZE));
        List<String> controllers = List.copyOf(free.subList(Fleet.SIZE, free.size()));
        String id = Uuid.randomUuid().toString();
        nodes = new Fleet(
                "broker",
                jvm.heap(384),
                scratch,
                logs,
                (index, name) ->
                        new Node(index, id, scratch.resolve("node" + index).toString(), brokers, controllers));
        address = String.join(",", brokers);
        admin = Admin.create(Map.of("bootstrap.servers", address, "request.timeout.ms", 10_000));
    }

    void createTopic(String name, int partitions) throws Exception {
        admin.createTopics(List.of(new NewTopic(name, partitions, (short) Fleet.SIZE)))
                .all()
                .get();
    }

    /** Inflicts the faults in turn, and returns once all replicas are in sync again. */
    void endure(List<Fault> faults, Referee referee) throws Exception {
        for (Fault fault : faults) {
            Thread.sleep(fault.delayMillis());
            awaitWhole();
            referee.strike(fault, nodes, "broker");
        }
        awaitWhole();
    }

    /** Waits until every replica is in sync, so that the next fault leaves two. */
    void awaitWhole() throws Exception {
        long start = System.nanoTime();
        while (!isWhole()) {
            if (System.nanoTime() - start > Fleet.PATIENCE.toNanos()) {
                throw new IllegalStateException("Kafka's replicas did not catch up");
            }
            Thread.sleep(200);
        }
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
        nodes.close();
    }

    private boolean isWhole() throws Exception {
        try {
            var topics = admin.listTopics(new ListTopicsOptions().listInternal(true))
                    .names()
                    .get();
            return admin.describeTopics(topics).allTopicNames().get().values().stream()
                    .flatMap(topic -> topic.partitions().stream())
                    .allMatch(partition ->
                            partition.isr().size() == partition.replicas().size());
        } catch (ExecutionException e) {
            if (e.getCause() instanceof RetriableException) {
                return false;
            }
            throw e;
        }
    }

    // Below the ports that the system hands out, so that no connection takes one while its node is down.
    static List<String> freeAddresses(int count) throws IOException {
        List<String> addresses = new ArrayList<>();
        for (int port = ThreadLocalRandom.current().nextInt(20_000, 30_000); addresses.size() < count; port++) {
            try (var socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                addresses.add(HOST + ":" + socket.getLocalPort());
            } catch (BindException e) {
                // Taken; the next may be free.
            }
        }
        return addresses;
    }
}
