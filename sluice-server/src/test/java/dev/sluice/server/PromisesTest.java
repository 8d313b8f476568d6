package dev.sluice.server;

import static dev.sluice.server.Pubsub.PATIENCE;
import static dev.sluice.server.Pubsub.message;

import com.google.pubsub.v1.ReceivedMessage;
import dev.sluice.internal.history.History;
import dev.sluice.internal.history.NothingLost;
import dev.sluice.internal.history.Promise;
import dev.sluice.internal.history.Sent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The library's promise checkers watch seeded clients that pull, stream, ack and nack over gRPC. */
@ExtendWith(SharedServer.class)
class PromisesTest {
    private static final int KEYS = 12;
    private static final int MESSAGES_A_KEY = 40;
    private static final int STREAM_LIMIT = 40;

    private final History history = new History();
    private final Map<String, Sent> published = new HashMap<>();
    private final List<List<ReceivedMessage>> held = new ArrayList<>();
    private final Pubsub pubsub;
    private String subscription;

    PromisesTest(Pubsub pubsub) {
        this.pubsub = pubsub;
    }

    @ParameterizedTest(name = "seed {0}, ordered {1}, exactly-once {2}")
    @CsvSource({"1, true, false", "2, true, true", "3, false, false", "4, false, true"})
    void hold(long seed, boolean ordered, boolean exactlyOnce) {
        Random random = new Random(seed);
        String topic = pubsub.topic();
        subscription = pubsub.subscription(
                topic, s -> s.setEnableMessageOrdering(ordered).setEnableExactlyOnceDelivery(exactlyOnce));
        for (int key = 0; key < KEYS; key++) {
            for (String id : pubsub.publish(
                    topic,
                    Collections.nCopies(
                            MESSAGES_A_KEY,
                            message("m").setOrderingKey("k" + key).build()))) {
                published.put(id, history.published(0, published.size(), ordered ? "k" + key : null));
            }
        }
        // This one is never settled, and must hold up nothing but the rest of its key.
        ReceivedMessage stuck = pubsub.pullOne(subscription);
        history.delivered(sent(stuck), stuck);
        int blocked = ordered ? MESSAGES_A_KEY : 1;
        take(pubsub.pullOnce(subscription, 7, PATIENCE));

        try (TestStream one = pubsub.stream(subscription, first -> first.setMaxOutstandingMessages(STREAM_LIMIT));
                TestStream two = pubsub.stream(subscription, first -> first.setMaxOutstandingMessages(STREAM_LIMIT))) {
            Runnable step = () -> {
                Stream.of(one, two).forEach(stream -> stream.arrivedBatches().forEach(this::take));
                int out = held.stream().mapToInt(List::size).sum();
                Promise.P5_BOUNDED.require(out <= 2 * STREAM_LIMIT + 7, "too many are out", out);
                Collections.shuffle(held, random);
                for (int left = (held.size() + 1) / 2; left > 0; left--) {
                    settle(held.remove(0), random);
                }
            };
            runUntilOwed(blocked, step);
            held.add(List.of(stuck));
            runUntilOwed(0, step);
            Stream.of(one, two).forEach(stream -> take(stream.rest()));
        }
        NothingLost.check(List.copyOf(published.values()));
    }

    private void runUntilOwed(int owed, Runnable step) {
        Awaiting.until(() -> {
            step.run();
            return history.owed(0).size() == owed;
        });
    }

    /** Splits a response into what is settled together: the run of each key. */
    private void take(List<ReceivedMessage> response) {
        Map<String, List<ReceivedMessage>> runs = new TreeMap<>();
        for (ReceivedMessage message : response) {
            history.delivered(sent(message), response);
            runs.computeIfAbsent(message.getMessage().getOrderingKey(), key -> new ArrayList<>())
                    .add(message);
        }
        held.addAll(runs.values());
    }

    private void settle(List<ReceivedMessage> run, Random random) {
        int acked = random.nextInt(4) == 0 ? random.nextInt(run.size()) : run.size();
        if (acked > 0) {
            pubsub.ack(subscription, run.subList(0, acked));
            run.subList(0, acked).forEach(message -> history.acked(sent(message)));
        }
        if (acked < run.size()) {
            // The nack of an ordered message takes back the rest of its key.
            List<ReceivedMessage> nacked = run.subList(acked, sent(run.get(0)).key == null ? run.size() : acked + 1);
            nacked.forEach(message -> history.returned(sent(message)));
            pubsub.nack(subscription, nacked.toArray(ReceivedMessage[]::new));
        }
    }

    private Sent sent(ReceivedMessage message) {
        return published.get(message.getMessage().getMessageId());
    }
}
