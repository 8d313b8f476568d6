package dev.sluice.bench.server;

import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.library.Stamp;
import io.nats.client.Connection;
import io.nats.client.ConsumeOptions;
import io.nats.client.ConsumerContext;
import io.nats.client.Dispatcher;
import io.nats.client.JetStream;
import io.nats.client.JetStreamOptions;
import io.nats.client.Nats;
import io.nats.client.Options;
import io.nats.client.api.AckPolicy;
import io.nats.client.api.ConsumerConfiguration;
import io.nats.client.api.PublishAck;
import io.nats.client.api.StorageType;
import io.nats.client.api.StreamConfiguration;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The peer: one NATS JetStream stream in a file store, with one subject. */
final class JetStreams {
    private static final String STREAM = "bench";
    private static final int MESSAGES = 500_000;
    private static final Pattern LISTENING = Pattern.compile("client connections on (127\\.0\\.0\\.1:\\d+)");

    private JetStreams() {}

    static Trial draining() {
        return draining(1, MESSAGES, Receivers.OUTSTANDING);
    }

    /** Every consumer has the whole stream as its backlog. */
    static Trial draining(int fullConsumers, int fullMessages, int outstanding) {
        return lab -> {
            int consumers = Math.min(fullConsumers, lab.pace().count(fullConsumers));
            int batches = Math.max(1, lab.pace().count(fullMessages) / Publishing.BATCH);
            int messages = batches * Publishing.BATCH;
            try (Daemon daemon = start(lab)) {
                try (Connection nats = Nats.connect(daemon.endpoint())) {
                    for (int first = 0; first < messages; first += Publishing.BATCH) {
                        send(
                                nats.jetStream(),
                                IntStream.range(first, first + Publishing.BATCH)
                                        .mapToObj(JetStreams::afterItsPredecessor)
                                        .toList());
                    }
                }
                Duration leadIn = lab.pace().seconds(fullConsumers == 1 ? 0 : FanOut.LEAD_IN_SECONDS);
                Rig.Pass pass = (server, time) -> drain(server, consumers, messages, outstanding, leadIn, time);
                Rig rig = Rig.of(lab, daemon);
                return leadIn.isZero() ? rig.warmAndMeasure(pass) : rig.run(pass, FanOut.SECONDS);
            }
        };
    }

    static Trial publishing() {
        return lab -> {
            try (Daemon daemon = start(lab)) {
                return Rig.of(lab, daemon).warmAndMeasure((server, time) -> {
                    try (Connection nats = Nats.connect(server.endpoint())) {
                        JetStream stream = nats.jetStream();
                        return Publishing.measure(
                                server,
                                values -> send(stream, values),
                                () -> nats.jetStreamManagement()
                                        .getStreamInfo(STREAM)
                                        .getStreamState()
                                        .getMsgCount(),
                                time);
                    }
                });
            }
        };
    }

    private static byte[] afterItsPredecessor(int number) {
        byte[] value = Publishing.value(number);
        Stamp.write(value, number, number == 0 ? Stamp.NONE : number - 1, false);
        return value;
    }

    private static long[] send(JetStream stream, List<byte[]> values) {
        List<CompletableFuture<PublishAck>> acks =
                values.stream().map(value -> stream.publishAsync(STREAM, value)).toList();
        return acks.stream().mapToLong(ack -> ack.join().getSeqno()).toArray();
    }

    private static Figures drain(
            Rig.Address server, int consumers, int messages, int outstanding, Duration leadIn, Duration time)
            throws Exception {
        List<Connection> connections = new ArrayList<>();
        List<Dispatcher> dispatchers = new ArrayList<>();
        List<Inbox> inboxes = new ArrayList<>();
        try {
            while (connections.size() < Math.min(consumers, FanOut.CONNECTIONS)) {
                // With its default limit, the client drops acks and stalls when many consumers share a connection.
                Connection nats = Nats.connect(Options.builder()
                        .server(server.endpoint())
                        .maxMessagesInOutgoingQueue(
                                Math.max(Options.DEFAULT_MAX_MESSAGES_IN_OUTGOING_QUEUE, 2 * consumers * outstanding))
                        .build());
                connections.add(nats);
                // Left to itself, the client would start a thread for each consumer.
                dispatchers.add(nats.createDispatcher());
            }
            List<ConsumerContext> contexts = new ArrayList<>();
            for (int n = 0; n < consumers; n++) {
                contexts.add(connections
                        .get(n % connections.size())
                        .getStreamContext(STREAM)
                        .createOrUpdateConsumer(ConsumerConfiguration.builder()
                                .durable("c-" + n)
                                .ackPolicy(AckPolicy.Explicit)
                                .maxAckPending(outstanding)
                                .build()));
            }
            var options = ConsumeOptions.builder().batchSize(outstanding).build();
            for (int n = 0; n < consumers; n++) {
                Inbox inbox = new Inbox(messages, true);
                inboxes.add(inbox);
                contexts.get(n).consume(options, dispatchers.get(n % dispatchers.size()), message -> {
                    inbox.receive(message.getData());
                    message.ack();
                    inbox.addAcked(1);
                });
            }
            return Draining.watch(server, inboxes, messages, leadIn, time);
        } finally {
            for (Connection nats : connections) {
                nats.close();
            }
            deleteConsumers(server.endpoint());
        }
    }

    private static void deleteConsumers(String endpoint) throws Exception {
        try (Connection nats = Nats.connect(endpoint)) {
            var management = nats.jetStreamManagement(JetStreamOptions.builder()
                    .requestTimeout(Duration.ofMinutes(1))
                    .build());
            for (String name : management.getConsumerNames(STREAM)) {
                management.deleteConsumer(STREAM, name);
            }
        }
    }

    private static Daemon start(Lab lab) throws Exception {
        Path folder = lab.newFolder();
        var server = new Daemon(
                List.of(program(), "-js", "-a", "127.0.0.1", "-p", "-1", "-sd", folder.toString()), LISTENING);
        try (Connection nats = Nats.connect(server.endpoint())) {
            nats.jetStreamManagement()
                    .addStream(StreamConfiguration.builder()
                            .name(STREAM)
                            .subjects(STREAM)
                            .storageType(StorageType.File)
                            .build());
            return server;
        } catch (Exception e) {
            server.close();
            throw e;
        }
    }

    private static String program() {
        // Debian puts it in a folder that only root has on the path.
        return Stream.concat(
                        Pattern.compile(File.pathSeparator).splitAsStream(Objects.toString(System.getenv("PATH"), "")),
                        Stream.of("/usr/sbin"))
                .map(folder -> Path.of(folder, "nats-server"))
                .filter(Files::isExecutable)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(
                        "nats-server is not installed. On Debian: apt-get install nats-server"))
                .toString();
    }
}
