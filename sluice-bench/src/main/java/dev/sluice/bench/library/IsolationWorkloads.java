package dev.sluice.bench.library;

import static dev.sluice.bench.harness.Figure.RATE;
import static dev.sluice.bench.harness.Figure.TIME;
import static dev.sluice.bench.harness.Target.atLeast;
import static dev.sluice.bench.harness.Target.atMost;
import static dev.sluice.bench.harness.Target.under;
import static dev.sluice.bench.library.SpeedWorkloads.FITS;
import static dev.sluice.bench.library.SpeedWorkloads.LOOP;
import static dev.sluice.bench.library.SpeedWorkloads.PARALLEL;
import static dev.sluice.bench.library.SpeedWorkloads.SLUICE;
import static dev.sluice.bench.library.SpeedWorkloads.SLUICE_NO_OP;

import dev.sluice.bench.harness.Workload;
import dev.sluice.bench.library.Job.Marked;
import dev.sluice.bench.library.Restart.Stop;
import java.util.List;

/** What a stuck key, a hot key or a crash costs everybody else. */
public final class IsolationWorkloads {
    private static final String NO_OP = "sluice-noop";
    private static final String ONE_THREAD = "one-thread";
    private static final Job HANG = Job.NO_OP.marked(Marked.HANG).first(20);
    private static final Dataset STUCK = new Dataset(2_000_000).marking(1, 20);

    /** The stuck message is the first, and its key has no more than others do. */
    private static final Dataset ONE_STUCK = new Dataset(1_200_000).marking(1, 100_000);

    private IsolationWorkloads() {}

    public static List<Workload> all() {
        return List.of(stuck(), stuckLarge(), stuckKeys(), release(), skew(), crash(), cleanStop());
    }

    private static Workload stuck() {
        return new Workload("stuck", "One key with 5% of 2 million messages never ends")
                .contender(NO_OP, SLUICE_NO_OP)
                .contender(SLUICE, Backlog.trial(STUCK, HANG, Sluices.BLOCKING))
                .contender(PARALLEL, Backlog.trial(STUCK, HANG, ParallelConsumers.of(3, 80_000)))
                .target(atLeast(SLUICE, Backlog.DONE, 100))
                .target(atLeast(SLUICE, RATE, 0.5).times(NO_OP))
                .target(FITS);
    }

    private static Workload stuckLarge() {
        // Compressed, because it would otherwise take 20 GB of disk.
        Dataset topic = new Dataset(20_000_000).valueBytes(1024).marking(1, 20).compression("lz4");
        return new Workload("stuck-large", "The same with 20 million messages of 1 KB")
                .contender(NO_OP, SLUICE_NO_OP)
                .contender("sluice-unstuck", Backlog.trial(topic, Job.NO_OP, Sluices.BLOCKING))
                .contender(SLUICE, Backlog.trial(topic, HANG.first(120), Sluices.BLOCKING))
                .target(atLeast(SLUICE, Backlog.DONE, 100))
                .target(atLeast(SLUICE, RATE, 0.5).times("sluice-unstuck"))
                .target(atLeast(SLUICE, RATE, 0.5).times(NO_OP))
                .target(FITS);
    }

    private static Workload stuckKeys() {
        Dataset topic = new Dataset(2_000_000).marking(10_000, 20);
        return new Workload("stuck-keys", "10,000 keys with 5% of 2 million messages always fail, or hang")
                .contender(NO_OP, SLUICE_NO_OP)
                .contender(SLUICE, Backlog.trial(topic, HANG.marked(Marked.FAIL), Sluices.BLOCKING))
                .contender("sluice-hanging", Backlog.trial(topic, HANG, Sluices.blocking(11_000)))
                .target(atLeast(SLUICE, Backlog.DONE, 100))
                .target(atLeast(SLUICE, RATE, 0.5).times(NO_OP))
                .target(atLeast("sluice-hanging", Backlog.DONE, 100))
                .target(atLeast("sluice-hanging", RATE, 0.6).times(NO_OP))
                .target(FITS);
    }

    private static Workload release() {
        return new Workload("release", "The stuck key's backlog, once it moves again")
                .contender(LOOP, Release.plainRead(STUCK))
                .contender(SLUICE, Release.drain(STUCK, Sluices.BLOCKING))
                .target(atMost(SLUICE, TIME, 2).times(LOOP));
    }

    private static Workload skew() {
        Dataset topic = new Dataset(8_000_000).zipf();
        Job job = Job.sleeping(1).first(20);
        return new Workload("skew", "A 1 ms handler, 1,000 at once, Zipf keys; the hottest is the marked one")
                .contender(ONE_THREAD, Ceilings.oneKeyAlone(100_000, job))
                .contender(SLUICE, Backlog.trial(topic, job, Sluices.BLOCKING))
                .contender(PARALLEL, Backlog.trial(topic, job, ParallelConsumers.of(1_000, 80_000)))
                .target(atLeast(SLUICE, Backlog.MARKED_RATE, 0.9).times(ONE_THREAD))
                .target(atLeast(SLUICE, RATE, 5).times(PARALLEL))
                .target(atLeast(SLUICE, Backlog.MARKED_RATE, 1).times(PARALLEL));
    }

    private static Workload crash() {
        Job job = Job.sleeping(10).marked(Marked.HANG).first(9);
        return new Workload("crash", "Repeats after kill -9 at 9 s of blocking, with one message stuck")
                .contender(SLUICE, Restart.trial(ONE_STUCK, job, Stop.KILL, Sluices.BLOCKING))
                .contender(PARALLEL, Restart.trial(ONE_STUCK, job, Stop.KILL, ParallelConsumers.of(1_000, 20_000)))
                .target(under(SLUICE, Restart.REPEATS, 25_000));
    }

    private static Workload cleanStop() {
        Job job = Job.sleeping(10).marked(Marked.FAIL).first(2);
        return new Workload("clean-stop", "Repeats after close at 2 s of blocking, with one message failing")
                .contender(SLUICE, Restart.trial(ONE_STUCK, job, Stop.CLEAN, Sluices.BLOCKING))
                .target(atMost(SLUICE, Restart.REPEATS, 0));
    }
}
