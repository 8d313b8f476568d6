package dev.sluice.bench.library;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.library.Driver.Source;

/** Measures the whole JVM's CPU once a warm contender has handled a few messages and no more come. */
final class Idle {
    static final Figure CORE = new Figure("CPU", "%.2f%% of a core");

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
                    Thread.sleep(pace.seconds(8).toMillis());
                    Usage start = Usage.now();
                    // CPU time is counted in steps of 10 ms, which is 0.05% of this.
                    Thread.sleep(pace.seconds(20).toMillis());
                    Usage end = Usage.now();
                    return Figures.of(
                            CORE, 100.0 * (end.cpuNanos() - start.cpuNanos()) / (end.nanos() - start.nanos()));
                }
            });
        };
    }
}
