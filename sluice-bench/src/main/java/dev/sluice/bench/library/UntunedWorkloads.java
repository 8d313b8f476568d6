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
    private static final Dataset USUAL = new Dataset(MESSAGES);

    private final Others others;

    private UntunedWorkloads(Others others) {
        this.others = others;
    }

    /** Adds the server's contenders for an input. */
    public interface Others {
        /** The first workload is the one that has to warm the server up. */
        void addTo(Workload workload, Input input, boolean first);
    }

    public static List<Workload> all(Others others) {
        return new UntunedWorkloads(others).all();
    }

    private List<Workload> all() {
        return List.of(
                noOp("usual", "100-byte values and 100,000 keys, to compare with", USUAL),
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
                        new Input(new Dataset(MESSAGES).marking(1_000, 100).labelled(), true, 0),
                        Job.NO_OP.marked(Job.Marked.ALONE),
                        Sluices.FILTERING),
                beside(
                        "failures",
                        "10% of attempts fail, and wait 1 to 10 ms",
                        new Input(USUAL, false, 10),
                        Job.NO_OP.failing(10),
                        Sluices.QUICK_RETRIES));
    }

    private Workload noOp(String name, String description, Dataset topic) {
        return beside(name, description, new Input(topic, false, 0), Job.NO_OP, Sluices.BLOCKING);
    }

    private Workload beside(String name, String description, Input input, Job job, Contender sluice) {
        Dataset topic = input.topic();
        Workload workload = new Workload(name, description)
                .contender(LOOP, Backlog.trial(topic, Job.NO_OP, Ceilings.LOOP))
                .contender(SLUICE, Backlog.trial(topic, job, sluice))
                .target(Target.atLeast(SLUICE, RATE, 0.65).times(LOOP));
        others.addTo(workload, input, name.equals("usual"));
        return workload;
    }
}
