package dev.sluice.bench.push;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.library.Dataset;
import dev.sluice.bench.process.Child;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.net.Proxy;
import java.net.URI;

/** One trial's job: to post a topic's messages to an {@link Endpoint}, which runs in another JVM and keeps the count. */
record Delivering(Dataset.Filled topic, boolean ordered, int port) implements Serializable {
    private static final int MESSAGES = 3_000_000;
    private static final int HEAP_MEGABYTES = 512;

    /** Starts to post. */
    @FunctionalInterface
    interface Sender extends Serializable {
        AutoCloseable start(Delivering job) throws Exception;
    }

    static Trial trial(int endpointMillis, boolean ordered, Sender sender) {
        return lab -> {
            Dataset.Filled topic = new Dataset(MESSAGES).in(lab);
            Pace pace = lab.pace();
            try (Child endpoint = lab.supportJvm(HEAP_MEGABYTES).start(parent -> {
                parent.send(new Endpoint(topic.messages(), ordered, endpointMillis, 0).listen());
                parent.awaitStop();
            })) {
                Delivering job = new Delivering(topic, ordered, endpoint.receive(Integer.class, Lab.PATIENCE));
                return lab.measure(HEAP_MEGABYTES, () -> {
                    try (var running = sender.start(job)) {
                        return Rate.of(job::count, topic.messages(), pace);
                    }
                });
            }
        };
    }

    String url() {
        return "http://127.0.0.1:" + port + "/";
    }

    private long count() throws IOException {
        try (InputStream in =
                URI.create(url()).toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
            String answer = new String(in.readAllBytes(), UTF_8);
            if (!answer.matches("\\d+")) {
                throw new IllegalStateException(answer);
            }
            return Long.parseLong(answer);
        }
    }
}
