package dev.sluice.bench.server;

import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.library.Dataset;
import dev.sluice.bench.library.Progress;
import java.time.Duration;
import java.util.List;
import java.util.function.LongSupplier;

/** Measures a client that works through a backlog and acks every message. Each pass has a new subscription. */
final class Draining {
    private static final int MESSAGES = 3_000_000;

    private Draining() {}

    /** The plain case, which other workloads are compared with. */
    static Trial oneSubscription() {
        return sluice(false, false, Receivers::stub, 1);
    }

    /** @param slowness the least multiple of the usual warm-up that the client needs */
    static Trial sluice(boolean ordered, boolean exactlyOnce, Receivers.Receiver receiver, int slowness) {
        return lab -> {
            Dataset.Filled topic = new Dataset(MESSAGES).in(lab);
            Rig rig = Rig.sluice(lab);
            return rig.warmAndMeasure(slowness, (server, time) -> {
                try (Api api = new Api(server.endpoint())) {
                    String subscription = api.createAtStart(Api.subscription(Api.topicName(topic.topic()))
                            .setEnableMessageOrdering(ordered)
                            .setEnableExactlyOnceDelivery(exactlyOnce));
                    Figures figures = receive(server, subscription, receiver, topic.messages(), ordered, time);
                    api.delete(subscription);
                    return figures;
                }
            });
        };
    }

    static Trial fromMemory(Receivers.Receiver receiver) {
        return lab -> {
            int messages = lab.pace().count(MESSAGES);
            Rig rig = Rig.memory(lab, messages);
            return rig.warmAndMeasure((server, time) ->
                    receive(server, Api.subscription("any").getName(), receiver, messages, false, time));
        };
    }

    /** Times the acks from a while after every inbox has had one, until all have acked this many or the time is up. */
    static Figures watch(Rig.Address server, List<Inbox> inboxes, int messages, Duration leadIn, Duration time)
            throws InterruptedException {
        Inbox.awaitFirstAcks(inboxes);
        Thread.sleep(leadIn.toMillis());
        LongSupplier acked = () -> inboxes.stream().mapToLong(Inbox::acked).sum();
        long goal = (long) messages * inboxes.size();
        long before = acked.getAsLong();
        var stopwatch = server.stopwatch();
        boolean moving = Progress.await(acked, goal, time);

        inboxes.forEach(Inbox::check);
        if (!moving) {
            throw new IllegalStateException("stalled after " + acked.getAsLong() + " of " + goal + " messages");
        }
        return stopwatch.apply(acked.getAsLong() - before);
    }

    private static Figures receive(
            Rig.Address server,
            String subscription,
            Receivers.Receiver receiver,
            int messages,
            boolean ordered,
            Duration time)
            throws Exception {
        Inbox inbox = new Inbox(messages, ordered);
        try (Api api = new Api(server.endpoint());
                var running = receiver.start(api, subscription, inbox)) {
            return watch(server, List.of(inbox), messages, Duration.ZERO, time);
        }
    }
}
