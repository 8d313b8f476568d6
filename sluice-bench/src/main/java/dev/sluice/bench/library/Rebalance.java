package dev.sluice.bench.library;

import dev.sluice.Subscriber;
import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.library.Driver.Source;
import dev.sluice.bench.process.Threads;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.kafka.common.TopicPartition;

/**
 * Under steady traffic and a 10 ms handler, a second member joins and leaves. Measures the longest time in which a
 * partition that the first member kept began no call.
 */
final class Rebalance {
    static final Figure PAUSE = new Figure("longest pause", "%,.0f ms");

    /** A message for each partition every 4 ms. */
    private static final int RATE = 2_000;

    private static final Duration LONGEST = Duration.ofMinutes(1);

    private final long[] lastCall = new long[Traffic.PARTITIONS];
    private final long[] longestGap = new long[Traffic.PARTITIONS];
    private boolean measuring;

    private Rebalance() {}

    static Trial trial(Map<String, String> settings) {
        return lab -> {
            Source source = Source.newGroup(lab.kafka(), lab.newTopic(Traffic.PARTITIONS));
            Pace pace = lab.pace();
            return lab.measure(Contender.SLUICE_HEAP, () -> new Rebalance().measure(source, settings, pace));
        };
    }

    private Figures measure(Source source, Map<String, String> settings, Pace pace) throws Exception {
        int messages = Traffic.messagesIn(LONGEST.plus(pace.seconds(3)), RATE);
        Tally tally = Tally.inMemory(Traffic.PARTITIONS + messages, true);
        var probe = new Probe(Job.sleeping(10), tally);
        try (var traffic = new Traffic(source.kafka(), source.topic());
                var first = join(source, settings, probe)) {
            traffic.open();
            tally.awaitExactly(traffic.sent());
            Set<TopicPartition> kept;
            try (var sending = Threads.run(running -> traffic.send(messages, RATE, false, running))) {
                Thread.sleep(pace.seconds(3).toMillis());
                startMeasuring();
                try (var second = join(source, settings, probe)) {
                    await(() -> second.status().partitions().size() == Traffic.PARTITIONS / 2);
                    kept = Set.copyOf(first.status().partitions());
                }
                await(() -> first.status().partitions().size() == Traffic.PARTITIONS);
            }
            tally.awaitExactly(traffic.sent());
            return Figures.of(PAUSE, longestGap(kept) / 1e6);
        }
    }

    private Subscriber join(Source source, Map<String, String> settings, Probe probe) {
        return Sluices.subscription(source).kafka(settings).start(message -> {
            noteCall(message.partition());
            probe.handle(Sluices.value(message));
        });
    }

    private synchronized void startMeasuring() {
        measuring = true;
    }

    private synchronized void noteCall(int partition) {
        long now = System.nanoTime();
        if (measuring) {
            longestGap[partition] = Math.max(longestGap[partition], now - lastCall[partition]);
        }
        lastCall[partition] = now;
    }

    private synchronized long longestGap(Set<TopicPartition> partitions) {
        return partitions.stream()
                .mapToLong(each -> longestGap[each.partition()])
                .max()
                .orElseThrow();
    }

    /** Waits for the assignment, and a little longer for what follows it. */
    private static void await(BooleanSupplier assigned) throws InterruptedException {
        long start = System.nanoTime();
        while (!assigned.getAsBoolean()) {
            if (System.nanoTime() - start > LONGEST.toNanos() / 3) {
                throw new IllegalStateException("the group did not rebalance");
            }
            Thread.sleep(50);
        }
        Thread.sleep(300);
    }
}
