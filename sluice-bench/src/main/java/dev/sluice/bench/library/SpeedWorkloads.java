package dev.sluice.bench.library;

import static dev.sluice.bench.harness.Figure.CPU;
import static dev.sluice.bench.harness.Figure.HEAP;
import static dev.sluice.bench.harness.Figure.MEDIAN_LATENCY;
import static dev.sluice.bench.harness.Figure.RATE;
import static dev.sluice.bench.harness.Target.atLeast;
import static dev.sluice.bench.harness.Target.atMost;
import static dev.sluice.bench.harness.Target.under;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Target;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Workload;
import java.util.List;
import java.util.Map;

/** How fast the library is when nothing goes wrong. */
public final class SpeedWorkloads {
    static final String SLUICE = "sluice";
    static final String LOOP = "loop";
    static final String PARALLEL = "parallel-consumer";
    private static final String SHARE = "share-group";
    private static final String SLEEP = "sleep";

    public static final Dataset TOPIC = new Dataset(8_000_000);
    static final Trial SLUICE_NO_OP = Backlog.trial(TOPIC, Job.NO_OP, Sluices.BLOCKING);

    private static final int WIDE_CONCURRENCY = 10_000;

    /** The first seconds of so many threads are not their steady state. */
    private static final Job WIDE_JOB = Job.sleeping(10).after(8, 6);

    /** Enough to outlast the job at a million a second, which no contender can exceed. */
    private static final int WIDE_MESSAGES = 16_000_000;

    private static final Trial WIDE_CEILING = Ceilings.handlerAlone(WIDE_CONCURRENCY, WIDE_MESSAGES, WIDE_JOB);

    /** The JVM has no more, so a run that needs more fails. */
    static final Target FITS = under(SLUICE, HEAP, Contender.SLUICE_HEAP);

    private SpeedWorkloads() {}

    public static List<Workload> all() {
        return List.of(noOp(), blocking(), wide(), wideKeys(), latency(), idle(), transactions(), rebalance());
    }

    private static Workload noOp() {
        return new Workload("noop", "A handler that does nothing")
                .contender(LOOP, Backlog.trial(TOPIC, Job.NO_OP, Ceilings.LOOP))
                .contender(SLUICE, SLUICE_NO_OP)
                .contender("sluice-meters", Backlog.trial(TOPIC, Job.NO_OP, Sluices.METERED))
                .contender("sluice-batch", Backlog.trial(TOPIC, Job.NO_OP, Sluices.BATCH))
                .contender("sluice-async", Backlog.trial(TOPIC, Job.NO_OP, Sluices.ASYNC))
                .contender("sluice-poll", Backlog.trial(TOPIC, Job.NO_OP, Sluices.POLL))
                .contender(PARALLEL, Backlog.trial(TOPIC, Job.NO_OP, ParallelConsumers.of(2, 10_000)))
                .contender(SHARE, Backlog.trial(TOPIC, Job.NO_OP, ShareGroups.INLINE))
                .target(atLeast(SLUICE, RATE, 0.8).times(LOOP))
                .target(atLeast(SLUICE, RATE, 10).times(PARALLEL))
                .target(atLeast("sluice-meters", RATE, 0.95).times(SLUICE))
                .target(atLeast("sluice-batch", RATE, 0.8).times(SLUICE))
                .target(atLeast("sluice-async", RATE, 0.8).times(SLUICE))
                .target(atLeast("sluice-poll", RATE, 0.8).times(SLUICE))
                .target(FITS);
    }

    private static Workload blocking() {
        Job job = Job.sleeping(10);
        double limit = Sluices.CONCURRENCY * 1000.0 / job.sleepMillis();
        return new Workload("blocking", "A 10 ms handler, 1,000 at once")
                .contender(SLUICE, Backlog.trial(TOPIC, job, Sluices.BLOCKING))
                .contender(PARALLEL, Backlog.trial(TOPIC, job, ParallelConsumers.of(1_000, 20_000)))
                .contender(SHARE, Backlog.trial(TOPIC, job, ShareGroups.concurrent(1_000)))
                .target(atLeast(SLUICE, RATE, 0.9 * limit))
                .target(atMost(SLUICE, CPU, 1.0 / 3).times(PARALLEL))
                .target(FITS);
    }

    private static Workload wide() {
        Dataset topic = new Dataset(WIDE_MESSAGES);
        return wide("wide", "A 10 ms handler, 10,000 at once", topic)
                .contender(PARALLEL, Backlog.trial(topic, WIDE_JOB, ParallelConsumers.of(WIDE_CONCURRENCY, 80_000)))
                .contender(SHARE, Backlog.trial(topic, WIDE_JOB, ShareGroups.concurrent(WIDE_CONCURRENCY)))
                .target(atLeast(SLUICE, RATE, 4).times(PARALLEL));
    }

    private static Workload wideKeys() {
        return wide("wide-keys", "The same on 200,000 keys", new Dataset(WIDE_MESSAGES).keys(200_000));
    }

    private static Workload wide(String name, String description, Dataset topic) {
        return new Workload(name, description)
                .contender(SLEEP, WIDE_CEILING)
                .contender(SLUICE, Backlog.trial(topic, WIDE_JOB, Sluices.blocking(WIDE_CONCURRENCY)))
                .target(atLeast(SLUICE, RATE, 0.7).times(SLEEP))
                .target(FITS);
    }

    private static Workload latency() {
        return new Workload("latency", "From send to handler, at 5,000 messages a second")
                .contender(LOOP, Latency.LOOP)
                .contender(SLUICE, Latency.trial(Sluices.BLOCKING))
                .contender(PARALLEL, Latency.trial(ParallelConsumers.of(2, 10_000)))
                .contender(SHARE, Latency.trial(ShareGroups.INLINE))
                .target(atMost(SLUICE, MEDIAN_LATENCY, 1.5).times(LOOP))
                .target(FITS);
    }

    private static Workload idle() {
        return new Workload("idle", "No messages")
                .contender(LOOP, Idle.trial(Ceilings.LOOP))
                .contender(SLUICE, Idle.trial(Sluices.BLOCKING))
                .target(atMost(SLUICE, Figure.CORE, 0.5));
    }

    private static Workload transactions() {
        return new Workload("transactions", "Copying each message to another topic, exactly once")
                .contender(SLUICE, Transactions.trial(TOPIC, Sluices::copyingTo))
                .contender(
                        PARALLEL,
                        Transactions.trial(TOPIC, output -> ParallelConsumers.copyingTo(output, 1_000, 20_000)))
                .target(atLeast(SLUICE, RATE, 2).times(PARALLEL));
    }

    private static Workload rebalance() {
        return new Workload("rebalance", "The pause of kept partitions while a member joins and leaves")
                .contender(SLUICE, Rebalance.trial(Map.of()))
                .contender("sluice-consumer-protocol", Rebalance.trial(Map.of("group.protocol", "consumer")))
                .target(under(SLUICE, Rebalance.PAUSE, 100))
                .target(under("sluice-consumer-protocol", Rebalance.PAUSE, 100));
    }
}
