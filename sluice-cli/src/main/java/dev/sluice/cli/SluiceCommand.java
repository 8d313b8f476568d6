package dev.sluice.cli;

import dev.sluice.cli.admin.DeadLettersCommand;
import dev.sluice.cli.admin.DoctorCommand;
import dev.sluice.cli.admin.SchemaCommand;
import dev.sluice.cli.admin.SubscriptionCommand;
import dev.sluice.cli.admin.TopicCommand;
import dev.sluice.cli.consume.ConsumeCommand;
import dev.sluice.cli.demo.DemoCommand;
import dev.sluice.cli.publish.PublishCommand;
import dev.sluice.cli.serve.ServeCommand;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.ExitStatus;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.cli.terminal.TerminalLogHandler;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point: parses the command line, runs a subcommand, and turns a failure into one line. */
@Command(
        name = "sluice",
        description = "Pub/Sub subscriptions for Apache Kafka topics.",
        synopsisSubcommandLabel = "COMMAND",
        footerHeading = "%nExample:%n",
        footer = {
            "  sluice serve &",
            "  sluice publish orders orders.jsonl --key customer",
            "  sluice consume orders --subscription billing --exec ./charge.sh"
        })
public final class SluiceCommand implements Terminal.Owner {
    private static final List<Class<?>> SUBCOMMANDS = List.of(
            DemoCommand.class,
            ServeCommand.class,
            PublishCommand.class,
            ConsumeCommand.class,
            TopicCommand.class,
            SubscriptionCommand.class,
            SchemaCommand.class,
            DoctorCommand.class,
            DeadLettersCommand.class,
            PrepareCommand.class,
            CompletionCommand.class);

    private final Terminal terminal;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(names = "--version", versionHelp = true, description = "Show the version.")
    boolean version;

    @Option(names = "--verbose", scope = ScopeType.INHERIT, description = "Show Kafka's log, and stack traces.")
    boolean verbose;

    private SluiceCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    /** Runs the command and exits with its status. */
    public static void main(String[] args) {
        Terminal terminal = Terminal.system();
        CompletableFuture<Integer> status = new CompletableFuture<>();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> terminal.stopAndExit(status), "sluice-stop"));
        try {
            status.complete(run(terminal, args));
        } finally {
            status.complete(ExitStatus.FAILED);
        }
        System.exit(status.join());
    }

    static int run(Terminal terminal, String... args) {
        SluiceCommand sluice = new SluiceCommand(terminal);
        CommandLine commandLine = withSubcommands(new CommandLine(sluice), List.of(args))
                .setOut(new PrintWriter(new OutputStreamWriter(terminal.out(), StandardCharsets.UTF_8), true))
                .setErr(new PrintWriter(new OutputStreamWriter(terminal.err(), StandardCharsets.UTF_8), true))
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setUsageHelpLongOptionsMaxWidth(26)
                .setExecutionStrategy(sluice::execute)
                .setParameterExceptionHandler((e, unused) -> sluice.reportMisuse(e))
                .setExecutionExceptionHandler((e, command, parsed) -> sluice.report(e));
        String release = SluiceCommand.class.getPackage().getImplementationVersion();
        commandLine.getCommandSpec().version("sluice " + Objects.requireNonNullElse(release, "(not packaged)"));
        int status = commandLine.execute(args.length == 0 ? new String[] {"--help"} : args);
        commandLine.getOut().flush();
        return status;
    }

    /**
     * Reading a subcommand's options is slow, so a subcommand that the arguments do not name is added only as a line of
     * help.
     */
    private static CommandLine withSubcommands(CommandLine root, List<String> args) {
        for (Class<?> type : SUBCOMMANDS) {
            Command command = type.getAnnotation(Command.class);
            if (args.contains(command.name()) || args.contains("completion")) {
                root.addSubcommand(type);
            } else {
                CommandSpec listed = CommandSpec.create();
                listed.usageMessage().description(command.description());
                root.addSubcommand(command.name(), listed);
            }
        }
        return root;
    }

    @Override
    public Terminal terminal() {
        return terminal;
    }

    private int execute(CommandLine.ParseResult parsed) {
        TerminalLogHandler.install(terminal, verbose);
        return new CommandLine.RunLast().execute(parsed);
    }

    private int reportMisuse(ParameterException e) {
        CommandLine command = e.getCommandLine();
        terminal.note("sluice: " + e.getMessage());
        UnmatchedArgumentException.printSuggestions(e, command.getErr());
        terminal.note("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
        return ExitStatus.MISUSED;
    }

    private int report(Exception e) {
        // An error may quote a key, or what a handler threw.
        terminal.note("sluice: " + CommandFailure.describe(e).replaceAll("[\\p{Cc}&&[^\\n]]", " "));
        if (verbose) {
            e.printStackTrace(terminal.err());
        }
        return e instanceof CommandFailure failure ? failure.exitStatus() : ExitStatus.FAILED;
    }
}
