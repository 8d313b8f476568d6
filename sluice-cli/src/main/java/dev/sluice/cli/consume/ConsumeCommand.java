package dev.sluice.cli.consume;

import dev.sluice.Ordering;
import dev.sluice.PollingSubscriber;
import dev.sluice.Subscription;
import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.terminal.Converters;
import dev.sluice.cli.terminal.PositiveIntConverter;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.cli.terminal.TerminalLogHandler;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "consume",
        description = {
            "Print a topic's messages, or run a command for each.",
            "A message is acked once it is written out, or once its command exits with 0."
        },
        customSynopsis = "sluice consume TOPIC... --subscription NAME [OPTIONS]",
        sortOptions = false,
        footerHeading = "%nExamples:%n",
        footer = {
            "  sluice consume orders --subscription audit --until-empty > orders.jsonl",
            "  sluice consume orders --subscription billing --exec ./charge.sh \\",
            "      --concurrency 20 --dead-letter orders.dead --max-attempts 5",
            "  sluice consume orders --no-subscription --from 2h --count 10 --json"
        })
public final class ConsumeCommand implements Callable<Integer> {
    private static final int DEFAULT_ATTEMPTS = 5;
    private static final long COMMAND_BYTES = 100 << 20;

    @Spec
    CommandSpec spec;

    @Mixin
    SourceOptions source;

    @Option(names = "--until-empty", description = "Stop once the messages that were there at the start are settled.")
    boolean untilEmpty;

    @Option(
            names = "--count",
            paramLabel = "N",
            converter = PositiveIntConverter.class,
            description = "Stop after N acks.")
    @Nullable
    Integer count;

    @Option(names = "--json", description = "Write JSON with the key, headers, partition, offset and attempt.")
    boolean json;

    @Option(
            names = "--delay",
            paramLabel = "TIME",
            converter = Converters.ToDuration.class,
            description = "Take each message no sooner than this long after its timestamp.")
    Duration delay = Duration.ZERO;

    @Option(
            names = "--exec",
            paramLabel = "COMMAND",
            description =
                    "Run this shell command for each message, with the value on standard input and the key in"
                            + " SLUICE_KEY. Status 0 acks it, 75 means later, 65 means never, and any other has it tried again.")
    @Nullable
    String exec;

    @Option(
            names = "--concurrency",
            paramLabel = "N",
            converter = PositiveIntConverter.class,
            description = "Commands that may run at once (default: ${DEFAULT-VALUE}).")
    int concurrency = 64;

    @Option(
            names = "--ordering",
            paramLabel = "BY",
            converter = Converters.ToOrdering.class,
            description =
                    "Which messages go one after another: key, partition, header:NAME or none (default: key with --exec, or else partition).")
    @Nullable
    Ordering ordering;

    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            defaultValue = "1h",
            converter = Converters.ToDuration.class,
            description = "Kill a command that runs longer, as a failed attempt (default: ${DEFAULT-VALUE}).")
    Duration timeout;

    @Option(
            names = "--backoff",
            paramLabel = "TIME",
            defaultValue = "1s",
            converter = Converters.ToDuration.class,
            description =
                    "The wait after a first failure. It doubles, up to 60 times this (default: ${DEFAULT-VALUE}).")
    Duration backoff;

    @Option(
            names = "--defer",
            paramLabel = "TIME",
            defaultValue = "30s",
            converter = Converters.ToDuration.class,
            description = "The wait after exit status 75, which uses no attempt (default: ${DEFAULT-VALUE}).")
    Duration deferral;

    @Option(
            names = "--outage-limit",
            paramLabel = "TIME",
            defaultValue = "1h",
            converter = Converters.ToDuration.class,
            description = "How long failures use no attempts once 20 keys have failed in a row. With 0s they always do"
                    + " (default: ${DEFAULT-VALUE}).")
    Duration outageLimit;

    @Option(
            names = "--dead-letter",
            paramLabel = "TOPIC",
            description =
                    "Move a message here when its attempts are used up, or on exit status 65 (default: retry for ever).")
    @Nullable
    String deadLetter;

    @Option(
            names = "--max-attempts",
            paramLabel = "N",
            converter = PositiveIntConverter.class,
            description = "Attempts before a message goes to --dead-letter (default: " + DEFAULT_ATTEMPTS + ").")
    @Nullable
    Integer maxAttempts;

    @Mixin
    KafkaOptions kafka;

    @Override
    public Integer call() {
        source.check();
        source.require(maxAttempts == null || deadLetter != null, "--max-attempts needs --dead-letter");
        source.require(exec == null || !exec.isBlank(), "--exec is empty, and would ack every message unseen");
        source.require(!deferral.isZero(), "--defer must be above zero, or a deferred command would run without pause");
        Terminal terminal = Terminal.of(spec);
        var subscription = subscription(terminal);
        source.seekIfAsked(subscription);
        var subscriber = subscription.startPolling();
        var run = new ConsumeRun(subscriber, sink(subscriber, terminal), terminal);
        // Output that reaches the screen, directly or through a pipe, would garble the progress bar. The output of
        // --exec does not, because it is relayed through the Terminal.
        boolean bar = terminal.outTarget() == Terminal.Target.FILE
                || (exec != null && terminal.outTarget() == Terminal.Target.SCREEN);
        return run.until(count == null ? Long.MAX_VALUE : count, untilEmpty, bar);
    }

    private Subscription<byte[], byte[]> subscription(Terminal terminal) {
        Map<String, Object> settings = kafka.settings();
        if (!"consumer".equalsIgnoreCase(String.valueOf(settings.get("group.protocol")))) {
            // After a kill -9 the next run waits this long for its partitions.
            settings.putIfAbsent("session.timeout.ms", "10000");
        }
        // This is the name by which 'subscription describe' tells members apart.
        settings.putIfAbsent(
                "client.id", "sluice-consume-" + ProcessHandle.current().pid());
        var subscription = source.subscription(settings, terminal)
                .retry(backoff, backoff.multipliedBy(60))
                .delay(delay)
                .outageLimit(outageLimit)
                .handledElsewhere();
        subscription.ordering(ordering == null ? defaultOrdering(subscription) : ordering);
        return deadLetter == null
                ? subscription
                : subscription.deadLetter(deadLetter, Objects.requireNonNullElse(maxAttempts, DEFAULT_ATTEMPTS));
    }

    // People expect lines in offset order, but a change of ordering must not repeat messages that commands have acked.
    private Ordering defaultOrdering(Subscription<?, ?> subscription) {
        boolean byKey =
                exec != null || (source.resumes() && subscription.snapshot().dependsOnOrdering());
        return byKey ? Ordering.KEY : Ordering.PARTITION;
    }

    private MessageSink sink(PollingSubscriber<byte[], byte[]> subscriber, Terminal terminal) {
        MessageFormatter format = json ? MessageJson::write : MessageFormatter.VALUE;
        // Leases never lapse: a slow reader is no failure, and --timeout limits a command.
        Duration lease = ConsumeRun.FOR_EVER;
        if (exec == null) {
            var poller = subscriber.newPoller(PrintSink.BATCH, PrintSink.BATCH_BYTES, lease, PrintSink.BATCH);
            return new PrintSink(poller, format, terminal.out());
        }
        TerminalLogHandler.omitFailures();
        var poller = subscriber.newPoller(concurrency, COMMAND_BYTES, lease, 1);
        return new ExecSink(
                poller,
                new ShellCommand(exec, format, timeout, terminal),
                new ExecFailures(deferral, deadLetter != null, new OutageNotice(subscriber, terminal), terminal));
    }
}
