package dev.sluice.bench.library;

import static dev.sluice.bench.harness.Figure.CPU;
import static dev.sluice.bench.harness.Figure.HEAP;
import static dev.sluice.bench.harness.Figure.RATE;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.harness.WarmUp;
import dev.sluice.bench.library.Dataset.Filled;
import dev.sluice.bench.library.Driver.Source;
import java.io.Serializable;
import java.time.Duration;

/** Measures a contender that works through a filled topic. */
public record Backlog(Filled topic, Job job, Contender contender, Pace pace) implements Serializable {
    static final Figure DONE = new Figure("other keys' messages done", "%.3f%%");
    static final Figure MARKED_RATE = new Figure("marked key's rate", "%,.0f");

    public static Trial trial(Dataset dataset, Job job, Contender contender) {
        return lab -> {
            var backlog = new Backlog(dataset.in(lab), job, contender, lab.pace());
            return lab.measure(contender.heapMegabytes(), () -> {
                backlog.warmUp(contender);
                return backlog.measure(backlog.newTally());
            });
        };
    }

    /** Does the job in throwaway groups, so that starting and stopping are warm as well. */
    void warmUp(Contender stand) throws Exception {
        WarmUp.run(pace.warmUp(), Usage::compileMillis, () -> {
            Tally tally = newTally();
            var probe = new Probe(job, tally);
            try (var running = stand.driver().start(newGroup(), probe)) {
                try {
                    Progress.awaitFirst(tally::count);
                    Progress.await(tally::count, job.goal(topic), pace.warmUp().dividedBy(4));
                } finally {
                    probe.release();
                }
            }
        });
        System.gc();
    }

    Figures measure(Tally tally) throws Exception {
        var probe = new Probe(job, tally);
        Figures figures;
        try (var running = contender.driver().start(newGroup(), probe)) {
            try {
                figures = watch(tally).and(HEAP, Usage.liveHeapMegabytes());
            } finally {
                probe.release();
            }
        }
        tally.requireOrderAndNoRepeats();
        return figures;
    }

    Tally newTally() {
        return Tally.inMemory(topic.messages(), contender.ordered());
    }

    Source newGroup() {
        return Source.newGroup(topic.kafka(), topic.topic());
    }

    private Figures watch(Tally tally) throws InterruptedException {
        int goal = job.goal(topic);
        Progress.awaitFirst(tally::count);
        if (job.rampSeconds() > 0) {
            Progress.await(tally::count, goal / 10, pace.seconds(job.rampSeconds()));
        }
        long before = tally.count();
        long markedBefore = tally.marked();
        Usage start = Usage.now();
        boolean moving = Progress.await(
                tally::count, goal, job.isStuck() ? atLeastFull(job.seconds()) : pace.seconds(job.seconds()));
        long after = tally.count();
        long marked = tally.marked() - markedBefore;
        Figures figures = start.until(Usage.now(), after - before);
        if (job.isStuck()) {
            // Rounded down, so that one missing message shows.
            return figures.and(DONE, Math.floor(1e5 * after / goal) / 1e3);
        } else if (!moving) {
            throw new IllegalStateException("stalled after " + after + " of " + goal + " messages");
        } else if (job.marked() == Job.Marked.ALONE) {
            double readPerHandled = (double) topic.messages() / goal;
            return figures.and(RATE, figures.get(RATE) * readPerHandled).and(CPU, figures.get(CPU) / readPerHandled);
        }
        return topic.marked() == 0 ? figures : figures.and(MARKED_RATE, figures.get(RATE) * marked / (after - before));
    }

    // Whether the rest gets done must not depend on a small scale's short clock.
    private Duration atLeastFull(double seconds) {
        return pace.seconds(seconds / Math.min(1, pace.scale()));
    }
}
