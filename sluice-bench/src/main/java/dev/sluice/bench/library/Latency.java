package dev.sluice.bench.library;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.library.Driver.Source;
import java.util.Arrays;

/** Measures the time from a producer's send to the handler. The producer shares the contender's JVM. */
public final class Latency {
    private static final int WARM_UP_RATE = 4 * Traffic.RATE;

    private Latency() {}

    public static Trial trial(Contender contender) {
        return lab -> {
            if (lab.isFirst("small requests")) {
                // Otherwise the first contender would pay for compiling the broker's code.
                run(lab, Ceilings.LOOP);
            }
            return run(lab, contender);
        };
    }

    private static Figures run(Lab lab, Contender contender) throws Exception {
        Source source = Source.newGroup(lab.kafka(), lab.newTopic(Traffic.PARTITIONS));
        Pace pace = lab.pace();
        return lab.measure(contender.heapMegabytes(), () -> measure(contender, source, pace));
    }

    private static Figures measure(Contender contender, Source source, Pace pace) throws Exception {
        int warmUp = Traffic.messagesIn(pace.warmUp(), WARM_UP_RATE);
        int measured = Traffic.messagesIn(pace.seconds(2), Traffic.RATE);
        long[] nanos = new long[Traffic.PARTITIONS + warmUp + measured];
        Tally tally = Tally.inMemory(nanos.length, contender.ordered());
        Driver.Work work = value -> {
            nanos[Stamp.number(value)] = System.nanoTime() - Traffic.sentAt(value);
            tally.begin(value);
            tally.finish(value);
        };
        try (var traffic = new Traffic(source.kafka(), source.topic());
                var running = contender.driver().start(source, work)) {
            traffic.open(tally);
            traffic.send(warmUp, WARM_UP_RATE, () -> true);
            traffic.awaitHandled(tally);
            traffic.send(measured, Traffic.RATE, () -> true);
            traffic.awaitHandled(tally);
            long[] sorted = Arrays.stream(nanos, nanos.length - measured, nanos.length).sorted().toArray();
            return Figures.of(Figure.MEDIAN_LATENCY, sorted[measured / 2] / 1e6)
                    .and(Figure.P99_LATENCY, sorted[(int) (measured * 0.99)] / 1e6)
                    .and(Figure.HEAP, Usage.liveHeapMegabytes());
        }
    }
}
