package dev.sluice.bench.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Target;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.harness.WarmUp;
import dev.sluice.bench.harness.Workload;
import dev.sluice.bench.library.Dataset;
import dev.sluice.bench.library.Dataset.Filled;
import dev.sluice.bench.library.Progress;
import java.io.Serializable;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.LongSupplier;

/** Export of a filled topic of 100-byte values, to a table of one column and to text files. */
public final class ExportWorkloads {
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
                        .contender("loop", toFiles(Peers::loop))
                        .target(Target.atLeast("sluice", Figure.RATE, 0.5).times("loop")));
    }

    private static Trial toFiles(Writer writer) {
        return lab ->
                measure(lab, new Dataset(5_000_000).in(lab), lab.newFolder().toString(), writer);
    }

    private static Trial toTable(Writer writer) {
        return lab -> {
            Filled topic = new Dataset(2_000_000).in(lab);
            Process postgres = startPostgres();
            try {
                return measure(
                        lab,
                        topic,
                        Objects.requireNonNull(postgres.inputReader(UTF_8).readLine()),
                        writer);
            } finally {
                postgres.getOutputStream().close();
                postgres.waitFor();
            }
        };
    }

    private static Process startPostgres() throws Exception {
        URI classes = ExportWorkloads.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toURI();
        int port;
        try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        return new ProcessBuilder(
                        Path.of(classes).resolve("../../../scripts/postgres").toString(), "" + port)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    private static Figures measure(Lab lab, Filled topic, String place, Writer writer) throws Exception {
        Pace pace = lab.pace();
        return lab.measure(1024, () -> {
            WarmUp.run(
                    pace.warmUp(),
                    Usage::compileMillis,
                    () -> time(writer.start(topic, place), pace.warmUp().dividedBy(4)));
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
