package dev.sluice.bench.server;

import com.google.pubsub.v1.ListTopicsRequest;
import com.google.pubsub.v1.PullRequest;
import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.process.Checkout;
import dev.sluice.bench.process.Jvm;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Times {@code ./sluice serve} as users run it: with its own broker, which syncs every write. The client is the harness. */
final class Starts {
    static final Figure READY = new Figure("start to ready", "%,.0f ms");
    static final Figure READY_AGAIN = new Figure("restart to ready", "%,.0f ms");
    static final Figure DELIVERY_AGAIN = new Figure("then to delivery", "%,.0f ms");
    static final Figure FIRST_ROUND = new Figure("first time", "%,.0f ms");
    static final Figure LATER_ROUNDS = new Figure("later median", "%,.0f ms");

    private static final int ROUNDS = 9;
    private static final Pattern READY_LINE = Pattern.compile("Sluice is ready: Pub/Sub on ([^,]+),");

    private Starts() {}

    /** Kills the server while a stream holds a batch of unacked messages, which must all come again. */
    static Figures restart(Lab lab) throws Exception {
        prepare(lab);
        Path data = lab.newFolder();
        String subscription;
        Figures figures;
        long start = System.nanoTime();
        try (Daemon server = serve(lab, data)) {
            figures = Figures.of(READY, millisSince(start));
            try (Api api = new Api(server.endpoint())) {
                String topic = api.newTopic();
                subscription = api.create(Api.subscription(topic));
                Publishing.send(api, topic, Publishing.batch());
                hold(api, subscription);
                server.close();
            }
        }
        start = System.nanoTime();
        try (Daemon server = serve(lab, data);
                Api api = new Api(server.endpoint())) {
            figures = figures.and(READY_AGAIN, millisSince(start));
            start = System.nanoTime();
            hold(api, subscription);
            return figures.and(DELIVERY_AGAIN, millisSince(start));
        }
    }

    static Figures firstMessage(Lab lab) throws Exception {
        prepare(lab);
        try (Daemon server = serve(lab, lab.newFolder());
                Api api = new Api(server.endpoint())) {
            // Loads the client's classes and connects.
            api.publisher()
                    .listTopics(ListTopicsRequest.newBuilder()
                            .setProject("projects/local")
                            .build());
            double first = round(api);
            double[] later = IntStream.range(0, ROUNDS)
                    .mapToDouble(n -> round(api))
                    .sorted()
                    .toArray();
            return Figures.of(FIRST_ROUND, first).and(LATER_ROUNDS, later[ROUNDS / 2]);
        }
    }

    private static double round(Api api) {
        long start = System.nanoTime();
        String topic = api.newTopic();
        String subscription = api.create(Api.subscription(topic));
        Publishing.send(api, topic, List.of(Publishing.value(0)));
        int received = api.subscriber()
                .pull(PullRequest.newBuilder()
                        .setSubscription(subscription)
                        .setMaxMessages(2)
                        .build())
                .getReceivedMessagesCount();
        if (received != 1) {
            throw new IllegalStateException(received + " messages arrived instead of one");
        }
        return millisSince(start);
    }

    private static void hold(Api api, String subscription) throws InterruptedException {
        Inbox inbox = new Inbox(Publishing.BATCH, false);
        Receivers.stream(api, subscription, inbox, Receivers.OUTSTANDING, Integer.MAX_VALUE, inbox::receive);
        inbox.awaitExactly(Publishing.BATCH);
    }

    private static Daemon serve(Lab lab, Path data) throws Exception {
        return new Daemon(
                sluice(
                        lab.jvm(Rig.SERVER_HEAP),
                        "serve",
                        "--port",
                        "0",
                        "--kafka-port",
                        "0",
                        "--data",
                        data.toString()),
                READY_LINE);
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

    private static double millisSince(long nanos) {
        return (System.nanoTime() - nanos) / 1e6;
    }
}
