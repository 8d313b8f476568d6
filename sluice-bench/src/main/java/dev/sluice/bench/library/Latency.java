package dev.sluice.bench.library;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.harness.WarmUp;
import dev.sluice.bench.library.Driver.Source;
import dev.sluice.bench.process.Child;
import dev.sluice.bench.process.Parent;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Measures the time from a producer's send to the handler. The producer runs in the harness, and reads the same
 * monotonic clock as the contender's JVM.
 */
public final class Latency {
    /** The paths of small requests run rarely, so compiling them takes this many times longer than others. */
    private static final int SLOW_WARM_UP = 7;

    /** One trial, so that the workloads that compare with it share a run. */
    public static final Trial LOOP = trial(Ceilings.LOOP);

    private Latency() {}

    public static Trial trial(Contender contender) {
        return lab -> {
            Source source = Source.newGroup(lab.kafka(), lab.newTopic(Traffic.PARTITIONS));
            Duration warmUp = lab.pace().warmUp().multipliedBy(SLOW_WARM_UP);
            int pass = Traffic.messagesIn(lab.pace().seconds(1), Traffic.RATE);
            int measured = 2 * pass;
            int most = Traffic.messagesIn(warmUp, Traffic.RATE) + 2 * pass + measured;
            try (var traffic = new Traffic(source.kafka(), source.topic());
                    Child child = lab.jvm(contender.heapMegabytes())
                            .start(parent -> receive(contender, source, most, measured, parent))) {
                traffic.open();
                child.receive(String.class, Lab.PATIENCE);
                WarmUp.run(warmUp, () -> lab.compileMillis(child), left -> {
                    traffic.send(pass, Traffic.RATE, false, () -> true);
                    // The sender fixes the rate, so the compilers decide when the warm-up ends.
                    return Traffic.RATE;
                });
                traffic.send(measured, Traffic.RATE, true, () -> true);
                child.askToStop();
                long arrived = child.receive(Long.class, Lab.PATIENCE);
                if (arrived != traffic.sent()) {
                    throw new IllegalStateException(arrived + " of " + traffic.sent() + " messages arrived");
                }
                Figures figures = child.receive(Figures.class, Lab.PATIENCE);
                child.awaitExit(Lab.PATIENCE);
                return figures;
            }
        };
    }

    /** Times the marked messages. */
    private static void receive(Contender contender, Source source, int most, int measured, Parent parent)
            throws Exception {
        long[] nanos = new long[measured];
        var timed = new AtomicInteger();
        Tally tally = Tally.inMemory(most, contender.ordered());
        Driver.Work work = value -> {
            if (Stamp.isMarked(value)) {
                nanos[timed.getAndIncrement() % measured] = System.nanoTime() - Traffic.sentAt(value);
            }
            tally.begin(value);
            tally.finish(value);
        };
        double heap;
        try (var running = contender.driver().start(source, work)) {
            tally.awaitExactly(Traffic.PARTITIONS);
            parent.send("running");
            parent.awaitStop();
            Progress.await(tally::marked, measured, Lab.PATIENCE);
            heap = Usage.liveHeapMegabytes();
        }
        tally.requireOrderAndNoRepeats();
        parent.send(tally.count());
        Arrays.sort(nanos);
        parent.send(Figures.of(Figure.MEDIAN_LATENCY, nanos[measured / 2] / 1e6)
                .and(Figure.P99_LATENCY, nanos[(int) (measured * 0.99)] / 1e6)
                .and(Figure.HEAP, heap));
    }
}
