package dev.sluice.bench.server;

import static dev.sluice.bench.harness.Usage.millisSince;

import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.DeleteTopicRequest;
import com.google.pubsub.v1.ListTopicsRequest;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.PullResponse;
import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.process.Checkout;
import dev.sluice.bench.process.Jvm;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/** Times {@code ./sluice serve} as users run it: with its own broker, which syncs every write. The client is the harness. */
final class Starts {
    static final Figure READY = new Figure("start to ready", "%,.0f ms");
    static final Figure READY_AGAIN = new Figure("restart to ready", "%,.0f ms");
    static final Figure DELIVERY_AGAIN = new Figure("restart to delivery", "%,.0f ms");
    static final Figure FIRST_ROUND = new Figure("first time", "%,.0f ms");
    static final Figure EARLY_ROUNDS = new Figure("median of the next", "%,.0f ms");
    static final Figure LATER_ROUNDS = new Figure("warm median", "%,.0f ms");

    private static final int WARM_UP_ROUNDS = 100;
    private static final int ROUNDS = 21;
    private static final Pattern READY_LINE = Pattern.compile("Sluice is ready: Pub/Sub on ([^,]+),");

    private static final Pattern KAFKA_LINE = Pattern.compile("Sluice is ready: .* Kafka on ([^,\\s]+)");

    private Starts() {}

    /** One test of a user's suite. */
    private interface Round {
        void run() throws Exception;
    }

    /** Kills the server while a stream holds a batch of unacked messages, which must all come again. */
    static Figures restart(Lab lab) throws Exception {
        prepare(lab);
        Path data = lab.newFolder();
        String subscription;
        Figures figures;
        int port;
        long start = System.nanoTime();
        try (Daemon server = serve(lab, data, 0, READY_LINE)) {
            figures = Figures.of(READY, millisSince(start));
            port = Api.port(server.endpoint());
            try (Api api = new Api(server.endpoint())) {
                String topic = api.newTopic();
                subscription = api.create(Api.subscription(topic));
                Publishing.send(api, topic, Publishing.batch());
                hold(api, subscription);
                server.close();
            }
        }
        start = System.nanoTime();
        try (Daemon server = serve(lab, data, port, READY_LINE);
                Api api = new Api(server.endpoint())) {
            figures = figures.and(READY_AGAIN, millisSince(start));
            hold(api, subscription);
            return figures.and(DELIVERY_AGAIN, millisSince(start));
        }
    }

    static Figures firstMessage(Lab lab) throws Exception {
        prepare(lab);
        try (Daemon server = serve(lab, lab.newFolder(), 0, READY_LINE);
                Api api = new Api(server.endpoint())) {
            // Loads the client's classes and connects.
            api.publisher()
                    .listTopics(ListTopicsRequest.newBuilder()
                            .setProject("projects/local")
                            .build());
            return time(lab, () -> round(api));
        }
    }

    /** The same rounds with Kafka's own clients, on the broker of a server that does nothing. */
    static Figures firstKafkaMessage(Lab lab) throws Exception {
        prepare(lab);
        try (Daemon broker = serve(lab, lab.newFolder(), 0, KAFKA_LINE);
                var clients = new KafkaRounds(broker.endpoint())) {
            return time(lab, clients::round);
        }
    }

    static void requireOne(int received) {
        if (received != 1) {
            throw new IllegalStateException(received + " messages arrived instead of one");
        }
    }

    private static Figures time(Lab lab, Round round) throws Exception {
        double[] millis = new double[lab.pace().count(WARM_UP_ROUNDS) + ROUNDS];
        for (int i = 0; i < millis.length; i++) {
            long start = System.nanoTime();
            round.run();
            millis[i] = millisSince(start);
        }
        return Figures.of(FIRST_ROUND, millis[0])
                .and(EARLY_ROUNDS, median(millis, 1))
                .and(LATER_ROUNDS, median(millis, millis.length - ROUNDS));
    }

    private static double median(double[] millis, int from) {
        return Arrays.stream(millis, from, from + ROUNDS).sorted().toArray()[ROUNDS / 2];
    }

    private static void round(Api api) {
        String topic = api.newTopic();
        String subscription = api.create(Api.subscription(topic));
        Publishing.send(api, topic, List.of(Publishing.value(0)));
        PullResponse pulled = api.subscriber()
                .pull(PullRequest.newBuilder()
                        .setSubscription(subscription)
                        .setMaxMessages(2)
                        .build());
        requireOne(pulled.getReceivedMessagesCount());
        api.subscriber()
                .acknowledge(AcknowledgeRequest.newBuilder()
                        .setSubscription(subscription)
                        .addAckIds(pulled.getReceivedMessages(0).getAckId())
                        .build());
        api.delete(subscription);
        api.publisher()
                .deleteTopic(DeleteTopicRequest.newBuilder().setTopic(topic).build());
    }

    private static void hold(Api api, String subscription) throws InterruptedException {
        Inbox inbox = new Inbox(Publishing.BATCH, false);
        Receivers.stream(api, subscription, inbox, Receivers.OUTSTANDING, Integer.MAX_VALUE, inbox::receive);
        inbox.awaitExactly(Publishing.BATCH);
    }

    private static Daemon serve(Lab lab, Path data, int port, Pattern ready) throws Exception {
        return new Daemon(
                sluice(
                        lab.jvm(Rig.SERVER_HEAP),
                        "serve",
                        "--port",
                        String.valueOf(port),
                        "--kafka-port",
                        "0",
                        "--data",
                        data.toString()),
                ready);
    }

    /** Does what {@code ./sluice} does on first use, for the contenders' Java. */
    private static void prepare(Lab lab) throws Exception {
        if (new ProcessBuilder(sluice(lab.supportJvm(Rig.SERVER_HEAP), "prepare"))
                        .inheritIO()
                        .start()
                        .waitFor()
                != 0) {
            throw new IllegalStateException("./sluice could not be built");
        }
    }

    private static List<String> sluice(Jvm jvm, String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                "env",
                "JAVA_HOME=" + jvm.home(),
                "JAVA_OPTS=" + String.join(" ", jvm.options()),
                Checkout.file("sluice").toString()));
        command.addAll(List.of(arguments));
        return command;
    }
}
