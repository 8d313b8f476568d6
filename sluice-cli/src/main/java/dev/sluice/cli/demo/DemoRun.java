package dev.sluice.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.Message;
import dev.sluice.Sluice;
import dev.sluice.Status;
import dev.sluice.Subscriber;
import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.publish.InvalidLineException;
import dev.sluice.cli.publish.LineProducer;
import dev.sluice.cli.terminal.BackgroundTasks;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.ExitStatus;
import dev.sluice.cli.terminal.Progress;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.embedded.EmbeddedKafka;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * One run of {@code sluice demo}. It handles payments of many accounts from one partition with a slow handler, and one
 * account fails for a while.
 */
final class DemoRun {
    private static final String TOPIC = "payments";
    private static final int ACCOUNTS = 2_000;
    private static final int CONCURRENCY = 1_000;
    private static final Duration WORK = Duration.ofMillis(100);
    private static final String FAILING_ACCOUNT = "account-13";
    private static final int FAILURES = 4;

    private final LongAdder handlerNanos = new LongAdder();
    private final int paymentsEach;
    private final long total;
    private final DemoAudit audit;
    private final Terminal terminal;
    private final PrintWriter out;
    private volatile long handledDuringOutage;

    DemoRun(int paymentsEach, Terminal terminal, PrintWriter out) {
        this.paymentsEach = paymentsEach;
        this.total = (long) ACCOUNTS * paymentsEach;
        this.audit = new DemoAudit(total);
        this.terminal = terminal;
        this.out = out;
    }

    /** Returns the exit status. */
    int run() throws InvalidLineException {
        CompletableFuture<Void> stop = terminal.stopRequest();
        terminal.note("Starting Kafka...");
        terminal.kafkaErrorLog().watchBroker(Path.of(System.getProperty("java.io.tmpdir")));
        try (var kafka = EmbeddedKafka.start()) {
            publish(kafka, stop);
            if (stop.isDone()) {
                return ExitStatus.INTERRUPTED;
            }
            terminal.note(
                    text("Handling them: each takes %d ms, and %s fails at first.", WORK.toMillis(), FAILING_ACCOUNT));
            long start = System.nanoTime();
            try (var subscriber = subscribe(kafka);
                    var unused = Progress.show(terminal, Duration.ofSeconds(1), () -> progress(subscriber.status()))) {
                Duration patience = WORK.multipliedBy(paymentsEach * 10L).plusMinutes(1);
                var emptied = BackgroundTasks.call("sluice-empty", () -> subscriber.awaitEmpty(patience));
                BackgroundTasks.awaitAny(emptied, stop);
                if (stop.isDone()) {
                    return ExitStatus.INTERRUPTED;
                }
                emptied.join();
            }
            return report(Duration.ofNanos(System.nanoTime() - start));
        }
    }

    private void publish(EmbeddedKafka kafka, CompletableFuture<Void> stop) throws InvalidLineException {
        terminal.note(text("Publishing %,d payments of %,d accounts to one partition...", total, ACCOUNTS));
        kafka.createTopic(TOPIC, 1);
        try (var publisher =
                new LineProducer(Map.of(KafkaOptions.SERVERS, kafka.bootstrapServers()), TOPIC, 1, 1 << 20)) {
            for (long i = 0; i < total && !stop.isDone(); i++) {
                byte[] account = ("account-" + i % ACCOUNTS).getBytes(UTF_8);
                publisher.send(i + 1, account, String.valueOf(i / ACCOUNTS).getBytes(UTF_8), List.of());
            }
        }
    }

    private Subscriber subscribe(EmbeddedKafka kafka) {
        return Sluice.subscription("billing")
                .kafka(kafka.bootstrapServers())
                .topics(TOPIC)
                .deserializers(new StringDeserializer(), new StringDeserializer())
                .concurrency(CONCURRENCY)
                .retry(Duration.ofMillis(200), Duration.ofSeconds(1))
                .start(this::charge);
    }

    private void charge(Message<String, String> message) throws InterruptedException {
        String account = Objects.requireNonNull(message.key());
        int payment = Integer.parseInt(Objects.requireNonNull(message.value()));
        boolean troubled = account.equals(FAILING_ACCOUNT) && payment == 0;
        boolean success = !troubled || message.attempt() > FAILURES;
        audit.begin(account, payment);
        long start = System.nanoTime();
        Thread.sleep(WORK.toMillis());
        handlerNanos.add(System.nanoTime() - start);
        audit.end(account, payment, success);
        if (!success) {
            terminal.note(text(
                    "  %s: attempt %d failed. Its later payments wait, and all others go on.",
                    account, message.attempt()));
            throw new CommandFailure("the bank did not answer");
        }
        if (troubled) {
            handledDuringOutage = audit.handled() - 1;
            terminal.note(text("  %s: attempt %d went through.", account, message.attempt()));
        }
    }

    private Progress.State progress(Status status) {
        long handled = audit.handled();
        return new Progress.State(
                handled, total, text("%,d of %,d handled, %,d in flight", handled, total, status.outstanding()));
    }

    private int report(Duration took) {
        DemoAudit.Faults faults = audit.faults();
        Duration oneByOne = Duration.ofNanos(handlerNanos.sum());
        out.println();
        out.println(text(
                "Complete: %s  %,d of %,d payments handled, %,d missing, %,d repeated",
                verdict(faults.missing() + faults.repeated()),
                audit.handled(),
                total,
                faults.missing(),
                faults.repeated()));
        out.println(text(
                "In order: %s  %,d ahead of their turn, %,d beside another of their account",
                verdict(faults.outOfOrder() + faults.overlapping()), faults.outOfOrder(), faults.overlapping()));
        out.println(
                text("While %s was failing, %,d other payments were handled.", FAILING_ACCOUNT, handledDuringOutage));
        out.println();
        out.println(text(
                "Sluice took %.1f s. One at a time, the same handler calls would have taken", took.toMillis() / 1e3));
        out.println(text(
                "%d h %d min, which is %,d times as long.",
                oneByOne.toHours(), oneByOne.toMinutesPart(), oneByOne.dividedBy(took)));
        return faults.equals(DemoAudit.Faults.NONE) ? ExitStatus.OK : ExitStatus.FAILED;
    }

    private static String verdict(long faults) {
        return faults == 0 ? "yes" : "NO ";
    }

    private static String text(String format, Object... values) {
        return String.format(Locale.ROOT, format, values);
    }
}
