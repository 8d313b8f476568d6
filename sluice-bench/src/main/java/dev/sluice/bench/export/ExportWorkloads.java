package dev.sluice.bench.export;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Target;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.harness.WarmUp;
import dev.sluice.bench.harness.Workload;
import dev.sluice.bench.library.Backlog;
import dev.sluice.bench.library.Ceilings;
import dev.sluice.bench.library.Dataset;
import dev.sluice.bench.library.Dataset.Filled;
import dev.sluice.bench.library.Job;
import dev.sluice.bench.library.Progress;
import dev.sluice.bench.process.Postgres;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.function.LongSupplier;

/** Export of a filled topic of 100-byte values, to a table of one column and to text files. */
public final class ExportWorkloads {
    /** A server takes this many times longer to compile than the library. */
    private static final int SLOW_TO_WARM = 4;

    private static final Dataset TOPIC = new Dataset(5_000_000);

    private ExportWorkloads() {}

    /** Work that is under way, and how many messages it has made durable. */
    record Running(LongSupplier done, long goal, AutoCloseable stop) {}

    /** A contender. The place is a JDBC URL or a folder. */
    interface Writer extends Serializable {
        Running start(Filled topic, String place) throws Exception;
    }

    public static List<Workload> all() {
        return List.of(
                new Workload("export-table", "Rows into PostgreSQL")
                        .contender("sluice", toTable(Exports::table))
                        .contender("inserts", toTable(Peers::inserts))
                        .contender("copy", toTable(Peers::copy))
                        .target(Target.atLeast("sluice", Figure.RATE, 2).times("inserts"))
                        .target(Target.atLeast("sluice", Figure.RATE, 0.5).times("copy")),
                new Workload("export-files", "Text files of 100,000 messages, each synced")
                        .contender("sluice", toFiles(Exports::files))
                        .contender("loop", Backlog.trial(TOPIC, Job.NO_OP, Ceilings.LOOP))
                        .contender("bare-loop", toFiles(Peers::loop))
                        .target(Target.atLeast("sluice", Figure.RATE, 0.5).times("loop")));
    }

    private static Trial toFiles(Writer writer) {
        return lab -> measure(lab, TOPIC.in(lab), lab.newFolder().toString(), writer);
    }

    private static Trial toTable(Writer writer) {
        return lab -> {
            Filled topic = TOPIC.in(lab);
            try (var postgres = new Postgres()) {
                return measure(lab, topic, postgres.url, writer);
            }
        };
    }

    private static Figures measure(Lab lab, Filled topic, String place, Writer writer) throws Exception {
        Pace pace = lab.pace();
        return lab.measure(1024, () -> {
            WarmUp.run(
                    pace.warmUp().multipliedBy(SLOW_TO_WARM),
                    Usage::compileMillis,
                    left -> time(writer.start(topic, place), pace.seconds(3)).get(Figure.RATE));
            return time(writer.start(topic, place), Duration.ofSeconds(20));
        });
    }

    private static Figures time(Running running, Duration longest) throws Exception {
        try (var stop = running.stop()) {
            Progress.awaitFirst(running.done());
            long before = running.done().getAsLong();
            Usage start = Usage.now();
            if (!Progress.await(running.done(), running.goal(), longest)) {
                throw new IllegalStateException(
                        "stalled after " + running.done().getAsLong() + " messages");
            }
            return start.until(Usage.now(), running.done().getAsLong() - before);
        }
    }
}
