package dev.sluice.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.concurrent.FutureTask;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** An example's main method on a thread of its own. An interrupt ends it, and so closes its subscriber. */
final class Program implements AutoCloseable {
    interface Main {
        void run(String[] args) throws Exception;
    }

    /** Programs run beside each other, so each test looks for lines that only its own can print. */
    private static final ByteArrayOutputStream PRINTED = new ByteArrayOutputStream();

    static {
        System.setOut(new PrintStream(PRINTED, true, UTF_8));
    }

    private final FutureTask<Void> run;
    private final Thread thread;

    Program(Main main, String... args) {
        run = new FutureTask<>(() -> {
            main.run(args);
            return null;
        });
        thread = new Thread(run);
        thread.start();
    }

    /** Waits for the assertion to hold, unless the program ends first. */
    void await(ThrowingRunnable assertion) {
        Awaitility.await()
                .dontCatchUncaughtExceptions()
                .atMost(ofMinutes(1))
                .failFast(() -> run.isDone() && run.get() == null)
                .untilAsserted(assertion);
    }

    void awaitLines(String... lines) {
        await(() -> assertThat(PRINTED.toString(UTF_8).lines()).containsSubsequence(lines));
    }

    @Override
    public void close() throws InterruptedException {
        thread.interrupt();
        thread.join();
    }
}
