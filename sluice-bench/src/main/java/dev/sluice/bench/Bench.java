package dev.sluice.bench;

import dev.sluice.bench.harness.Contest;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Workload;
import dev.sluice.bench.process.Jdks;
import dev.sluice.bench.process.Jvm;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command behind {@code scripts/bench}. */
@Command(
        name = "scripts/bench",
        description = "Measures Sluice beside its ceilings and peers, and prints Markdown tables.",
        sortOptions = false,
        footer = {
            "%nExample: scripts/bench noop --only sluice,loop --keep /tmp/bench-data",
            "The exit status is 1 if a run or a check failed. A missed target does not change it."
        })
public final class Bench implements Callable<Integer> {
    private static final int JDK = 25;

    @Parameters(paramLabel = "WORKLOAD", description = "Default: all but the group '" + Workloads.OPT_IN + "'.")
    List<String> names = new ArrayList<>();

    @Option(names = "--group", split = ",", paramLabel = "GROUP", description = "Adds these groups of workloads.")
    List<String> groups = new ArrayList<>();

    @Option(names = "--only", split = ",", paramLabel = "CONTENDER", description = "Runs only these contenders.")
    List<String> only = new ArrayList<>();

    @Option(names = "--runs", paramLabel = "N", description = "Reports the medians of N rounds. Default: 3.")
    int runs = 3;

    @Option(names = "--keep", paramLabel = "DIR", description = "Keeps the filled topics here, and uses them again.")
    @Nullable
    Path keep;

    @Option(names = "--scale", paramLabel = "FACTOR", description = "Multiplies message counts and measured times.")
    double scale = 1;

    @Option(
            names = "--warm-up",
            paramLabel = "SECONDS",
            description = "The longest warm-up. Default: 10, times the scale if below 1.")
    @Nullable
    Double warmUp;

    @Option(names = "--jdk", paramLabel = "RELEASE", description = "The contenders' JDK. Default: " + JDK + ".")
    int jdk = JDK;

    @Option(names = "--jvm", paramLabel = "OPTION", description = "One more option for the JVMs that are measured.")
    List<String> jvmOptions = new ArrayList<>();

    @Option(names = "--list", description = "Lists the groups, workloads and contenders.")
    boolean list;

    @Option(names = "--help", usageHelp = true, description = "Shows this text.")
    boolean help;

    public static void main(String[] args) {
        System.exit(new CommandLine(new Bench())
                .setExecutionExceptionHandler((error, command, parsed) -> {
                    System.err.println(error.getMessage());
                    return 1;
                })
                .execute(args));
    }

    @Override
    public Integer call() throws Exception {
        Map<String, List<Workload>> all = Workloads.byGroup();
        if (list) {
            all.forEach(Bench::list);
            return 0;
        }
        if (runs < 1 || scale <= 0) {
            throw new IllegalArgumentException("--runs and --scale must be positive");
        }
        var contest = new Contest(choose(all), contender -> only.isEmpty() || only.contains(contender));
        double warmUpSeconds = warmUp == null ? 10 * Math.min(1, scale) : warmUp;
        var pace = new Pace(scale, Duration.ofMillis(Math.round(warmUpSeconds * 1000)));
        try (var lab = new Lab(Jvm.of(Jdks.find(JDK)), Jvm.of(Jdks.find(jdk)), jvmOptions, pace, keep)) {
            for (int round = 0; round < runs; round++) {
                contest.round(lab);
            }
        } finally {
            System.out.printf(
                    "JDK %d, %d cores, scale %s, runs %d%n%n",
                    jdk, Runtime.getRuntime().availableProcessors(), scale, runs);
            contest.report(System.out);
        }
        return contest.anyFailed() ? 1 : 0;
    }

    private List<Workload> choose(Map<String, List<Workload>> all) {
        requireKnown("group", groups, all.keySet());
        requireKnown(
                "workload",
                names,
                all.values().stream().flatMap(List::stream).map(Workload::name).toList());
        boolean usual = names.isEmpty() && groups.isEmpty();
        List<Workload> chosen = new ArrayList<>();
        all.forEach((group, workloads) -> {
            boolean whole = usual ? !group.equals(Workloads.OPT_IN) : groups.contains(group);
            workloads.stream()
                    .filter(each -> whole || names.contains(each.name()))
                    .forEach(chosen::add);
        });
        requireKnown(
                "contender",
                only,
                chosen.stream()
                        .flatMap(each -> each.contenders().stream())
                        .distinct()
                        .toList());
        return chosen;
    }

    private static void requireKnown(String kind, List<String> given, Collection<String> known) {
        for (String name : given) {
            if (!known.contains(name)) {
                throw new IllegalArgumentException("There is no " + kind + " '" + name + "'. Choose from " + known);
            }
        }
    }

    private static void list(String group, List<Workload> workloads) {
        System.out.println(group);
        workloads.forEach(
                each -> System.out.printf("  %-18s %s %s%n", each.name(), each.description(), each.contenders()));
    }
}
