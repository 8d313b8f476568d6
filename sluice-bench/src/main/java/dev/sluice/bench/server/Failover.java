package dev.sluice.bench.server;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.library.Progress;
import dev.sluice.bench.library.Traffic;
import dev.sluice.bench.process.Child;
import dev.sluice.bench.process.Task;
import dev.sluice.bench.process.Threads;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Ends the server that owns a subscription, while messages flow and a client reads through a second server. */
final class Failover {
    static final Figure RESUMED = new Figure("delivery again", "%,.0f ms");

    private static final int RATE = 200;

    private Failover() {}

    /** When a message was sent and when it was delivered, by {@link System#nanoTime}. */
    private record Arrival(long sent, long delivered) {}

    static Trial trial(boolean clean) {
        return lab -> {
            String topic = lab.newTopic(Traffic.PARTITIONS);
            Task serving = Rig.serving(lab.kafka(), server -> server);
            try (Child survivor = lab.jvm(Rig.SERVER_HEAP).start(serving);
                    Api api = new Api(survivor.receive(String.class, Lab.PATIENCE));
                    // The owner starts second, so that no subscription is about to move away from it.
                    Child owner = lab.jvm(Rig.SERVER_HEAP).start(serving);
                    // A longer backoff would measure the client.
                    var streams = new ReopeningStreams(ReopeningStreams.FIRST_BACKOFF);
                    var traffic = new Traffic(lab.kafka(), topic);
                    var sending = Threads.run(running -> traffic.send(Integer.MAX_VALUE, RATE, false, running))) {
                String subscription =
                        Forwarding.ownedBy(owner.receive(String.class, Lab.PATIENCE), api, Api.topicName(topic));
                BlockingQueue<Arrival> arrivals = new LinkedBlockingQueue<>();
                streams.open(
                        api,
                        subscription,
                        value -> arrivals.add(new Arrival(Traffic.sentAt(value), System.nanoTime())));
                Progress.awaitFirst(arrivals::size);
                Thread.sleep(lab.pace().seconds(5).toMillis());
                long signalled = System.nanoTime();
                if (clean) {
                    owner.askToStop();
                    owner.awaitExit(Lab.PATIENCE);
                }
                owner.close();
                long resumed = endOfLongestGap(arrivals, signalled, System.nanoTime(), streams);
                return Figures.of(RESUMED, (resumed - signalled) / 1e6);
            }
        };
    }

    /**
     * The old owner may still deliver after the signal, and the new one before the old has exited. So this looks at every
     * gap from the signal until a message arrives that only the new owner can have read.
     */
    private static long endOfLongestGap(
            BlockingQueue<Arrival> arrivals, long signalled, long exited, ReopeningStreams streams)
            throws InterruptedException {
        long previous = signalled;
        long longest = 0;
        long end = signalled;
        while (true) {
            Arrival arrival = arrivals.poll(1, TimeUnit.MINUTES);
            if (arrival == null) {
                throw new IllegalStateException("no delivery for a minute; the stream said: " + streams.lastError());
            }
            if (arrival.delivered() - previous > longest) {
                longest = arrival.delivered() - previous;
                end = arrival.delivered();
            }
            previous = Math.max(previous, arrival.delivered());
            if (arrival.sent() > exited) {
                return end;
            }
        }
    }
}
