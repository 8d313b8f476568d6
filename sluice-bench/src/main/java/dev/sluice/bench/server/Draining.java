package dev.sluice.bench.server;

import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.library.Dataset;
import dev.sluice.bench.library.Progress;
import java.time.Duration;

/** Measures a client that works through a backlog and acks every message. Each pass has a new subscription. */
final class Draining {
    private static final int MESSAGES = 3_000_000;

    private Draining() {}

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

    /** Times the acks from the first one on, until all messages are acked or the time is up. */
    static Figures watch(Rig.Address server, Inbox inbox, int messages, Duration time) throws InterruptedException {
        Progress.awaitFirst(inbox::acked);
        long before = inbox.acked();
        var stopwatch = server.stopwatch();
        boolean moving = Progress.await(inbox::acked, messages, time);
        inbox.check();
        if (!moving) {
            throw new IllegalStateException("stalled after " + inbox.acked() + " of " + messages + " messages");
        }
        return stopwatch.apply(inbox.acked() - before);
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
            return watch(server, inbox, messages, time);
        }
    }
}
