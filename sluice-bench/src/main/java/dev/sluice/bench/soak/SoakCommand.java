package dev.sluice.bench.soak;

import dev.sluice.bench.soak.Group.Protocol;
import dev.sluice.bench.soak.Referee.Outcome;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.kafka.common.utils.Utils;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The command behind {@code scripts/soak}. */
@Command(
        name = "scripts/soak",
        description = "Runs three subscriber processes and three brokers under faults, and checks their history.",
        sortOptions = false,
        footer = "%nExample: scripts/soak --faults 20 --protocols consumer --seed 7")
public final class SoakCommand implements Callable<Integer> {
    private static final int HIGHEST_RATE = 10_000;

    @Option(names = "--servers", description = "Strikes three servers instead, which deliver by pull, push and export.")
    boolean servers;

    @Option(
            names = "--faults",
            paramLabel = "N",
            description = "Rounded up to whole rounds. Default: 200, or 100 with --servers.")
    Optional<Integer> faults = Optional.empty();

    @Option(names = "--seed", paramLabel = "N", description = "Fixes the faults and the keys. Default: a random one.")
    long seed = ThreadLocalRandom.current().nextInt(1_000_000);

    @Option(
            names = "--protocols",
            split = ",",
            paramLabel = "NAME",
            description = "Default: eager,cooperative,consumer.")
    List<Protocol> protocols = List.of(Protocol.values());

    @Option(names = "--rate", paramLabel = "N", description = "Messages a second. Default: 200.")
    int rate = 200;

    @Option(names = "--keep-logs", description = "Keeps the history and the logs of a run that passed, too.")
    boolean keepLogs;

    @Option(names = "--help", usageHelp = true, description = "Shows this text.")
    boolean help;

    public static void main(String[] args) {
        System.exit(new CommandLine(new SoakCommand())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(args));
    }

    @Override
    public Integer call() throws Exception {
        if (rate < 1 || rate > HIGHEST_RATE) {
            System.err.println("--rate must be between 1 and " + HIGHEST_RATE);
            return 2;
        }
        Path logs = Files.createTempDirectory("sluice-soak-logs-");
        System.err.println("Seed " + seed + ". The history and the logs are in " + logs);
        if (servers) {
            try (var soak = new ServerSoak(logs)) {
                return judge(
                        () -> soak.run(Round.forServers(faults.orElse(100), seed), rate, seed), soak::outcome, logs);
            }
        }
        try (var soak = new Soak(Group.under(protocols), logs)) {
            return judge(() -> soak.run(Round.plan(faults.orElse(200), seed), rate, seed), soak::outcome, logs);
        }
    }

    private int judge(Callable<Outcome> run, Callable<Outcome> soFar, Path logs) throws Exception {
        Outcome outcome;
        try {
            outcome = run.call();
        } catch (IllegalStateException | ExecutionException e) {
            report(soFar.call());
            System.out.println("CUT SHORT, so messages under way count as lost: " + e.getMessage());
            return 1;
        }
        report(outcome);
        System.out.println(outcome.passed() ? "PASSED" : "FAILED");
        if (outcome.passed() && !keepLogs) {
            Utils.delete(logs.toFile());
        }
        return outcome.passed() ? 0 : 1;
    }

    private void report(Outcome outcome) {
        System.out.println(
                "| Subscription | Messages | Lost | Misordered | Stalls | Repeated output or rows | After a confirmed ack"
                        + " | Breakdowns | Repeated calls |");
        System.out.println("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
        for (var each : outcome.verdicts()) {
            System.out.printf(
                    "| %s | %,d | %,d | %,d | %,d | %,d | %,d | %,d | %,d |%n",
                    each.subscription(),
                    each.sent(),
                    each.lost(),
                    each.misordered(),
                    each.stalls(),
                    each.outputRepeats(),
                    each.afterAck(),
                    each.breakdowns(),
                    each.repeats());
        }
        System.out.printf("%nSeed %d. Faults: %s.%n", seed, outcome.faults());
        System.out.printf(
                "Longest time to catch up: %.1f s.%n", outcome.longestCalm().toMillis() / 1e3);
        System.out.printf("Commands: %d.%n", outcome.commands());
        if (servers) {
            outcome.silences()
                    .forEach((fault, longest) -> System.out.printf(
                            "Longest pause in delivery after a %s: %.1f s, on %s.%n",
                            fault, longest.millis() / 1e3, longest.subscription()));
        }
        for (var each : outcome.verdicts()) {
            each.evidence().forEach(line -> System.out.println(each.subscription() + ": " + line));
        }
    }
}
