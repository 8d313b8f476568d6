package dev.sluice.bench.library;

import dev.sluice.Status;
import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.library.Driver.Source;
import java.time.Duration;

/** Measures the whole JVM's CPU once a warm contender has handled a few messages and no more come. */
final class Idle {

    private Idle() {}

    static Trial trial(Contender contender) {
        return lab -> {
            Source source = Source.newGroup(lab.kafka(), lab.newTopic(Traffic.PARTITIONS));
            Pace pace = lab.pace();
            var backlog = new Backlog(SpeedWorkloads.TOPIC.in(lab), Job.NO_OP, contender, pace);
            return lab.measure(contender.heapMegabytes(), () -> {
                backlog.warmUp(contender);
                Tally tally = Tally.inMemory(Traffic.PARTITIONS, true);
                try (var running = contender.driver().start(source, new Probe(Job.NO_OP, tally))) {
                    try (var traffic = new Traffic(source.kafka(), source.topic())) {
                        traffic.open();
                        tally.awaitExactly(traffic.sent());
                    }
                    return measure(pace);
                }
            });
        };
    }

    /** The same warm-up, and then a subscriber for which a whole topic is not due yet. */
    static Trial delayed(Dataset dataset) {
        return lab -> {
            Dataset.Filled topic = dataset.in(lab);
            Pace pace = lab.pace();
            var backlog = new Backlog(topic, Job.NO_OP, Sluices.BLOCKING, pace);
            return lab.measure(Contender.SLUICE_HEAP, () -> {
                backlog.warmUp(Sluices.BLOCKING);
                try (var subscriber = Sluices.subscription(Source.newGroup(topic.kafka(), topic.topic()))
                        .delay(Duration.ofDays(3_650))
                        .start(message -> {})) {
                    Progress.awaitFirst(() -> subscriber.status().backlog() == topic.messages() ? 1 : 0);
                    Figures figures = measure(pace).and(Figure.HEAP, Usage.liveHeapMegabytes());
                    Status status = subscriber.status();
                    if (!status.healthy() || status.counts().delivered() > 0) {
                        throw new IllegalStateException("it should only wait, but is " + status);
                    }
                    return figures;
                }
            });
        };
    }

    private static Figures measure(Pace pace) throws InterruptedException {
        Thread.sleep(pace.seconds(8).toMillis());
        Usage start = Usage.now();
        // CPU time is counted in steps of 10 ms, which is 0.05% of this.
        Thread.sleep(pace.seconds(20).toMillis());
        return Figures.of(Figure.CORE, start.percentOfCore(Usage.now()));
    }
}
