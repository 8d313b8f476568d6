package dev.sluice.embedded;

import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kafka.server.KafkaConfig;
import org.jspecify.annotations.Nullable;

/** The settings of a lone broker that starts, stops and forms groups quickly. */
final class BrokerSettings {
    static final String CLIENT_LISTENER = "PLAINTEXT";
    static final String CONTROLLER_LISTENER = "CONTROLLER";
    private static final String HOST = "127.0.0.1";

    private BrokerSettings() {}

    /** Ours, overridden by the user's. A port of 0 stands for a free one. */
    static KafkaConfig of(DataFolder folder, int port, @Nullable Login login, Map<String, String> overrides)
            throws IOException {
        Map<String, String> settings = new HashMap<>();
        loneNode(settings);
        quickGroups(settings);
        storage(settings, folder);
        if (login != null) {
            settings.putAll(login.brokerSettings());
        }
        String protocol = login == null ? "PLAINTEXT" : Login.PROTOCOL;
        try (ServerSocket client = bind(port);
                ServerSocket controller = bind(0)) {
            settings.put("controller.quorum.voters", "1@" + address(controller));
            settings.putAll(overrides);
            addMissing(
                    settings,
                    "listeners",
                    CLIENT_LISTENER + "://" + address(client),
                    CONTROLLER_LISTENER + "://" + address(controller));
        }
        addMissing(
                settings,
                "listener.security.protocol.map",
                CONTROLLER_LISTENER + ":" + protocol,
                CLIENT_LISTENER + ":" + protocol,
                "SSL:SSL",
                "SASL_PLAINTEXT:SASL_PLAINTEXT",
                "SASL_SSL:SASL_SSL");
        return KafkaConfig.apply(settings, false);
    }

    private static void loneNode(Map<String, String> settings) {
        settings.put("process.roles", "broker,controller");
        settings.put("node.id", "1");
        settings.put("controller.listener.names", CONTROLLER_LISTENER);
        settings.put("controller.quorum.append.linger.ms", "0");
        // The broker starts serving only after a few heartbeats to its own controller.
        settings.put("broker.heartbeat.interval.ms", "100");
        settings.put("metadata.max.idle.interval.ms", "0");
        for (String topic : new String[] {"offsets.topic", "transaction.state.log", "share.coordinator.state.topic"}) {
            settings.put(topic + ".replication.factor", "1");
            settings.put(topic + ".num.partitions", "2");
        }
        settings.put("transaction.state.log.min.isr", "1");
        // A transaction that follows another at once waits this long for the first one's marker. The default is 20.
        settings.put("add.partitions.to.txn.retry.backoff.ms", "1");
        settings.put("share.coordinator.state.topic.min.isr", "1");
    }

    private static void quickGroups(Map<String, String> settings) {
        settings.put("group.initial.rebalance.delay.ms", "0");
        settings.put("group.streams.initial.rebalance.delay.ms", "0");
        settings.put("group.min.session.timeout.ms", "100");
        settings.put("group.consumer.regex.refresh.interval.ms", "10000");
        for (String group : new String[] {"group.consumer", "group.share"}) {
            settings.put(group + ".min.session.timeout.ms", "1000");
            settings.put(group + ".min.heartbeat.interval.ms", "100");
            settings.put(group + ".heartbeat.interval.ms", "200");
            settings.put(group + ".assignment.interval.ms", "0");
        }
    }

    private static void storage(Map<String, String> settings, DataFolder folder) {
        settings.put("log.dirs", folder.logs().toString());
        settings.put("auto.create.topics.enable", "false");
        settings.put("message.max.bytes", String.valueOf(11 << 20));
        settings.put("log.cleaner.dedupe.buffer.size", String.valueOf(8 << 20));
        if (folder.isTemporary()) {
            settings.put("controlled.shutdown.enable", "false");
            settings.put("broker.session.timeout.ms", "600000");
        } else {
            settings.put("log.flush.interval.messages", "1");
            // After a crash the broker can register again only once its earlier session has run out.
            settings.put("broker.session.timeout.ms", "2000");
        }
    }

    /** Adds to a list of NAME:… entries those of ours whose name the user has not taken. */
    private static void addMissing(Map<String, String> settings, String name, String... ours) {
        Stream<String> theirs = Arrays.stream(settings.getOrDefault(name, "").split(","))
                .map(String::strip)
                .filter(entry -> !entry.isEmpty());
        Map<String, String> byName = Stream.concat(theirs, Stream.of(ours))
                .collect(Collectors.toMap(entry -> entry.split(":", 2)[0], entry -> entry, (first, second) -> first));
        settings.put(name, String.join(",", byName.values()));
    }

    private static ServerSocket bind(int port) throws IOException {
        try {
            return new ServerSocket(port, 1, InetAddress.getAllByName(HOST)[0]);
        } catch (BindException e) {
            throw new IllegalStateException("Kafka cannot listen on " + HOST + ":" + port + ": " + e.getMessage(), e);
        }
    }

    private static String address(ServerSocket socket) {
        return HOST + ":" + socket.getLocalPort();
    }
}
