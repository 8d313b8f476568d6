package dev.sluice.cli.publish;

import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.kafka.KafkaQueries;
import dev.sluice.cli.terminal.BackgroundTasks;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.ExitStatus;
import dev.sluice.cli.terminal.PositiveIntConverter;
import dev.sluice.cli.terminal.Progress;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.spi.KafkaAdmin;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "publish",
        description = {
            "Send each line of a text file to a topic as one message.",
            "The topic is made if it is missing. Blank lines are left out; all other bytes arrive unchanged."
        },
        sortOptions = false,
        footerHeading = "%nExamples:%n",
        footer = {
            "  sluice publish orders orders.jsonl --key customer",
            "  tail -f app.log | sluice publish logs",
            "  echo 'ann:paid' | sluice publish orders -K : -H source=manual",
            "  sluice publish orders-copy saved.jsonl --json"
        })
public final class PublishCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Parameters(index = "0", paramLabel = "TOPIC", description = "The topic to write to.")
    String topic;

    @Parameters(index = "1", arity = "0..1", paramLabel = "FILE", description = "The file (default: standard input).")
    Path file = Path.of("-");

    @Mixin
    FormatOptions formatOptions;

    @Option(names = "--skip-bad-lines", description = "Name each bad line and go on, instead of stopping at the first.")
    boolean skipBadLines;

    @Option(names = "--raw", description = "Send lines that are not UTF-8 text too.")
    boolean raw;

    @Option(
            names = "--partitions",
            paramLabel = "N",
            converter = PositiveIntConverter.class,
            description = "Partitions of the topic, if it has to be made (default: the broker's).")
    @Nullable
    Integer partitions;

    @Mixin
    KafkaOptions kafka;

    private final AtomicLong skipped = new AtomicLong();

    @Override
    public Integer call() {
        Terminal terminal = Terminal.of(spec);
        LineFormat format = formatOptions.format();

        if (Files.isDirectory(file) && !readsStandardInput()) {
            throw new CommandFailure("Cannot read " + file + ": it is a folder");
        }
        try (FileChannel opened = readsStandardInput() ? null : FileChannel.open(file)) {
            InputStream in = opened == null ? terminal.in() : Channels.newInputStream(opened);
            FileChannel channel = in instanceof FileInputStream redirected ? redirected.getChannel() : opened;
            long size = channel == null ? 0 : remaining(channel);
            if (channel != null && size > 0 && !raw) {
                long start = channel.position();
                new LineReader(in, format, LineProducer.MAX_REQUEST, false).checkRest();
                channel.position(start);
            }
            return publish(terminal, in, size, format);
        } catch (IOException e) {
            throw cannotRead(e);
        }
    }

    /** The bytes that are left to read. It is zero unless the input is a regular file, which can be read twice. */
    private static long remaining(FileChannel channel) {
        try {
            return Math.max(0, channel.size() - channel.position());
        } catch (IOException pipe) {
            return 0;
        }
    }

    private CommandFailure cannotRead(IOException e) {
        return CommandFailure.cannotRead(readsStandardInput() ? "standard input" : file, e);
    }

    private int publish(Terminal terminal, InputStream in, long size, LineFormat format) {
        LineProducer producer = connect(terminal);
        LineReader lines = new LineReader(in, format, producer.maxMessage(), raw);
        var reading = BackgroundTasks.call("sluice-input", () -> sendAll(terminal, lines, format, producer));
        boolean interrupted;
        try (var unused = Progress.show(
                        terminal,
                        Duration.ofSeconds(10),
                        () -> new Progress.State(lines.bytesRead(), size, progress(producer)));
                producer) {
            BackgroundTasks.awaitAny(reading, producer.failure(), terminal.stopRequest());
            interrupted = !reading.isDone();
        }
        boolean failed = producer.failure().isDone();
        boolean complete = !interrupted && !reading.isCompletedExceptionally() && reading.join();
        terminal.note(summary(producer, complete));
        if (failed) {
            throw new CommandFailure("Kafka did not confirm these lines: " + producer.unconfirmedLines() + ". "
                    + CommandFailure.describe(producer.failure().join()));
        }
        if (interrupted) {
            return ExitStatus.INTERRUPTED;
        }
        return reading.join() && skipped.get() == 0 ? ExitStatus.OK : ExitStatus.FAILED;
    }

    private LineProducer connect(Terminal terminal) {
        Map<String, Object> settings = kafka.settings();
        return KafkaQueries.run(settings, terminal, admin -> {
            int count = KafkaQueries.partitions(admin, topic)
                    .orElseGet(() -> KafkaQueries.createTopic(admin, topic, partitions, terminal));
            if (partitions != null && partitions != count) {
                terminal.note("Topic " + topic + " exists, and keeps its " + Progress.count(count, "partition") + ".");
            }
            return new LineProducer(settings, topic, count, KafkaAdmin.maxMessageBytes(admin.settings(topic)));
        });
    }

    /** Returns whether it came to the end of the input. */
    private boolean sendAll(Terminal terminal, LineReader lines, LineFormat format, LineProducer producer) {
        while (true) {
            try {
                byte[] line = lines.next();
                if (line == null) {
                    return true;
                }
                LineFormat.Content content = format.read(line);

                if (!producer.send(lines.number(), content.key(), content.value(), content.headers())) {
                    return false;
                }
            } catch (InvalidLineException e) {
                terminal.note("sluice: line " + lines.number() + " " + Terminal.plain(String.valueOf(e.getMessage())));
                if (!skipBadLines) {
                    return false;
                }
                skipped.incrementAndGet();
            } catch (IOException e) {
                throw cannotRead(e);
            }
        }
    }

    private static String progress(LineProducer producer) {
        long pending = producer.pending();
        return Progress.count(producer.confirmed(), "message") + " sent"
                + (pending == 0 ? "" : ", " + Progress.count(pending, "line") + " waiting for Kafka");
    }

    private String summary(LineProducer producer, boolean complete) {
        String summary = "Published " + Progress.count(producer.confirmed(), "message") + " to " + topic + ".";
        if (skipped.get() > 0) {
            summary += " Skipped " + Progress.count(skipped.get(), "bad line") + ".";
        }
        if (!complete && producer.lastLine() > 0) {
            summary += " Nothing after line " + producer.lastLine() + " was sent.";
        }
        return summary;
    }

    private boolean readsStandardInput() {
        return file.toString().equals("-");
    }
}
