package dev.sluice.bench.server;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.library.Dataset;
import dev.sluice.bench.process.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Many subscriptions in one small heap. The busy ones' backlogs together are ten times its size. */
final class Crowd {
    private static final int IDLE = 1000;
    private static final int BUSY = 100;

    private static final int STREAMS_EACH = 10;
    private static final int OUTSTANDING = 1000;
    private static final int MESSAGES = 500_000;
    static final Figure SLOWEST = new Figure("slowest subscription's share of the mean", "%.2f");

    private Crowd() {}

    static Figures sluice(Lab lab) throws Exception {
        Dataset.Filled topic = new Dataset(MESSAGES).in(lab);
        int idle = lab.pace().count(IDLE);
        int busy = lab.pace().count(BUSY);
        // The server gets the same warm-up as the one that it is compared with.
        Draining.oneSubscription().run(lab);
        Rig rig = Rig.sluice(lab);
        // The streams stay open after the pass, so the heap is measured with them at work.
        return rig.run((server, time) -> measure(server, topic, idle, busy, time), 5)
                .and(Figure.HEAP, rig.serverHeapMegabytes());
    }

    private static Figures measure(Rig.Address server, Dataset.Filled topic, int idle, int busy, Duration time)
            throws Exception {
        String name = Api.topicName(topic.topic());
        List<String> subscriptions;
        try (Api api = new Api(server.endpoint())) {
            Threads.forEach(idle, n -> api.create(Api.subscription(name)));
            subscriptions = IntStream.range(0, busy)
                    .parallel()
                    .mapToObj(n -> api.createAtStart(Api.subscription(name)))
                    .toList();
        }
        List<Inbox> inboxes = new ArrayList<>();
        for (String subscription : subscriptions) {
            Api api = new Api(server.endpoint());
            Inbox inbox = new Inbox(topic.messages(), false);
            inboxes.add(inbox);
            for (int i = 0; i < STREAMS_EACH; i++) {
                Receivers.stream(api, subscription, inbox, OUTSTANDING, 1, inbox::receive);
            }
        }
        Inbox.awaitFirstAcks(inboxes);
        // The first stretch lets the streams find their pace.
        Thread.sleep(time.multipliedBy(3).toMillis());
        long[] before = inboxes.stream().mapToLong(Inbox::acked).toArray();
        var stopwatch = server.stopwatch();

        Thread.sleep(time.toMillis());
        inboxes.forEach(Inbox::check);
        var acked = IntStream.range(0, busy)
                .mapToLong(n -> inboxes.get(n).acked() - before[n])
                .summaryStatistics();
        return stopwatch.apply(acked.getSum()).and(SLOWEST, acked.getMin() / acked.getAverage());
    }
}
