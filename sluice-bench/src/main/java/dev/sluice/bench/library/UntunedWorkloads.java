package dev.sluice.bench.library;

import static dev.sluice.bench.harness.Figure.RATE;
import static dev.sluice.bench.library.SpeedWorkloads.LOOP;
import static dev.sluice.bench.library.SpeedWorkloads.SLUICE;

import dev.sluice.bench.harness.Target;
import dev.sluice.bench.harness.Workload;
import java.util.List;

/** The no-op handler on inputs that nothing was tuned to, each beside the plain poll loop. */
public final class UntunedWorkloads {
    private static final int MESSAGES = 4_000_000;

    private UntunedWorkloads() {}

    public static List<Workload> all() {
        return List.of(
                noOp("values-10b", "10-byte values", new Dataset(MESSAGES).valueBytes(10)),
                noOp("values-10kb", "10 KB values", new Dataset(150_000).valueBytes(10 << 10)),
                noOp("values-1mb", "1 MB values", new Dataset(1_500).valueBytes(1 << 20)),
                noOp("compressed", "A topic compressed with zstd", new Dataset(MESSAGES).compression("zstd")),
                noOp("transactional", "A topic written in transactions", new Dataset(MESSAGES).transactional()),
                noOp("partitions-1", "One partition", new Dataset(MESSAGES).partitions(1)),
                noOp("partitions-500", "500 partitions", new Dataset(MESSAGES).partitions(500)),
                noOp("keys-1", "One key", new Dataset(MESSAGES).keys(1)),
                noOp("keys-100", "100 keys", new Dataset(MESSAGES).keys(100)),
                noOp("keys-10m", "10 million keys", new Dataset(10_000_000).keys(10_000_000)),
                noOp("keys-none", "No keys", new Dataset(MESSAGES).keys(0)),
                noOp("headers", "20 headers a message", new Dataset(1_000_000).headers(20)),
                beside(
                        "filter",
                        "A filter that passes 1%",
                        new Dataset(MESSAGES).marking(1_000, 100),
                        Job.NO_OP.marked(Job.Marked.ALONE),
                        Sluices.FILTERING),
                beside(
                        "failures",
                        "10% of attempts fail, and wait 1 to 10 ms",
                        SpeedWorkloads.TOPIC,
                        Job.NO_OP.failing(10),
                        Sluices.QUICK_RETRIES));
    }

    private static Workload noOp(String name, String description, Dataset topic) {
        return beside(name, description, topic, Job.NO_OP, Sluices.BLOCKING);
    }

    private static Workload beside(String name, String description, Dataset topic, Job job, Contender sluice) {
        return new Workload(name, description)
                .contender(LOOP, Backlog.trial(topic, Job.NO_OP, Ceilings.LOOP))
                .contender(SLUICE, Backlog.trial(topic, job, sluice))
                .target(Target.atLeast(SLUICE, RATE, 0.65).times(LOOP));
    }
}
