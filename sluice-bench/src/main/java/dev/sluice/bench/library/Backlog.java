package dev.sluice.bench.library;

import static dev.sluice.bench.harness.Figure.CPU;
import static dev.sluice.bench.harness.Figure.HEAP;
import static dev.sluice.bench.harness.Figure.RATE;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.harness.WarmUp;
import dev.sluice.bench.library.Dataset.Filled;
import dev.sluice.bench.library.Driver.Source;
import java.io.Serializable;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** Measures a contender that works through a filled topic. Each pass reads it from the start, in a new group. */
public record Backlog(Filled topic, Job job, Contender contender, Pace pace) implements Serializable {
    static final Figure DONE = new Figure("other keys' messages done", "%.3f%%");
    static final Figure MARKED_RATE = new Figure("marked key's rate", "%,.0f");

    private static final double WARM_UP_PASS_SECONDS = 2.5;

    /** Passes are added until they last this long together, so that no single collection or fetch decides a figure. */
    private static final double MEASURED_SECONDS = 4;

    /** At a small scale a pass takes almost no time, and they would never add up. */
    private static final int MOST_PASSES = 10;

    public static Trial trial(Dataset dataset, Job job, Contender contender) {
        return lab -> new Backlog(dataset.in(lab), job, contender, lab.pace()).warmAndMeasure(lab);
    }

    Figures warmAndMeasure(Lab lab) throws Exception {
        return lab.measure(contender.heapMegabytes(), () -> {
            warmUp(contender);
            return measure();
        });
    }

    /** Does the job in throwaway groups, so that starting and stopping are warm as well. */
    void warmUp(Contender standIn) throws Exception {
        WarmUp.run(pace.warmUp(), Usage::compileMillis, left -> {
            Duration limit = Collections.min(List.of(left, pace.seconds(WARM_UP_PASS_SECONDS)));
            return figures(pass(standIn, newTally(), Duration.ZERO, limit)).get(RATE);
        });
    }

    /** Measures a single pass, for a caller that checks its output against the tally. */
    Figures measureOnce(Tally tally) throws Exception {
        return figures(measuredPass(tally, pace.seconds(job.seconds())));
    }

    Tally newTally() {
        return Tally.inMemory(topic.messages(), contender.ordered());
    }

    private Figures measure() throws Exception {
        Duration wanted = pace.seconds(Math.min(MEASURED_SECONDS, job.seconds()));
        // Whether the other keys get done must not depend on a small scale's short clock.
        Duration limit = pace.seconds(job.isStuck() ? job.seconds() / Math.min(1, pace.scale()) : job.seconds());
        PassTotals totals = measuredPass(newTally(), limit);
        for (int passes = 1; passes < MOST_PASSES && totals.nanos() < wanted.toNanos(); passes++) {
            // With stuck keys a pass is never cut short, since it has to show that all the others get done.
            totals = totals.plus(measuredPass(newTally(), job.isStuck() ? limit : wanted.minusNanos(totals.nanos())));
        }
        return figures(totals);
    }

    private PassTotals measuredPass(Tally tally, Duration limit) throws Exception {
        return pass(contender, tally, job.rampSeconds() > 0 ? pace.seconds(job.rampSeconds()) : Duration.ZERO, limit);
    }

    private PassTotals pass(Contender runner, Tally tally, Duration ramp, Duration limit) throws Exception {
        // The garbage of the pass before is not this one's to collect.
        System.gc();
        var probe = new Probe(job, tally);
        PassTotals totals;
        try (var running = runner.driver().start(Source.newGroup(topic.kafka(), topic.topic()), probe)) {
            try {
                totals = watch(tally, ramp, limit);
            } finally {
                probe.release();
            }
        }
        tally.requireOrderAndNoRepeats();
        return totals;
    }

    private PassTotals watch(Tally tally, Duration ramp, Duration limit) throws InterruptedException {
        int goal = job.goal(topic);
        Progress.awaitFirst(tally::count);
        Progress.await(tally::count, goal / 2, ramp);
        long before = tally.count();
        long markedBefore = tally.marked();
        Usage start = Usage.now();
        boolean moving = Progress.await(tally::count, goal, limit);
        long after = tally.count();
        long marked = tally.marked() - markedBefore;
        Usage end = Usage.now();
        if (!moving && !job.isStuck()) {
            throw new IllegalStateException("stalled after " + after + " of " + goal + " messages");
        }
        return new PassTotals(
                end.nanos() - start.nanos(),
                end.cpuNanos() - start.cpuNanos(),
                after - before,
                marked,
                after,
                Usage.liveHeapMegabytes());
    }

    private Figures figures(PassTotals totals) {
        int goal = job.goal(topic);
        boolean filtered = job.marked() == Job.Marked.ALONE;
        // What a filter drops is read too.
        double messages = totals.messages() * (filtered ? (double) topic.messages() / goal : 1);
        Figures figures =
                Figures.of(RATE, messages * 1e9 / totals.nanos()).and(CPU, totals.cpuNanos() / 1e3 / messages);
        if (job.isStuck()) {
            // Rounded down, so that one missing message shows.
            figures = figures.and(DONE, Math.floor(1e5 * totals.leastDone() / goal) / 1e3);
        } else if (!filtered && topic.marked() > 0) {
            figures = figures.and(MARKED_RATE, totals.marked() * 1e9 / totals.nanos());
        }
        return figures.and(HEAP, totals.heapMegabytes());
    }
}
