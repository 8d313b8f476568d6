package dev.sluice.bench.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A JVM that runs a {@link Task}. Closing it is {@code kill -9}. */
public final class Child implements AutoCloseable {
    private final Process process;
    private final PrintStream input;
    private final BlockingQueue<String> messages = new LinkedBlockingQueue<>();

    Child(Process process, Task task) {
        this.process = process;
        input = new PrintStream(process.getOutputStream(), true, UTF_8);
        tell(task);
        var reader = new Thread(this::read, "child-" + process.pid());
        reader.setDaemon(true);
        reader.start();
    }

    /**
     * Waits for the task's next {@link Parent#send}.
     *
     * @throws IllegalStateException if the task failed, ended or stayed silent
     */
    public <T> T receive(Class<T> type, Duration patience) throws Exception {
        String line = messages.poll(patience.toMillis(), TimeUnit.MILLISECONDS);
        if (line == null) {
            throw new IllegalStateException("no answer in " + patience.toSeconds() + " s");
        }
        Object message = Wire.decode(line);
        if (message instanceof Parent.Failure failure) {
            throw new IllegalStateException(failure.reason());
        }
        return type.cast(message);
    }

    /** Ends the task's {@link Parent#awaitStop}. */
    public void askToStop() {
        tell(Parent::stop);
    }

    /** Runs a short task beside the main one. */
    public void tell(Task task) {
        input.println(Wire.encode(task));
    }

    /** Waits for the JVM to end by itself, and fails unless it did so cleanly. */
    public void awaitExit(Duration patience) throws InterruptedException {
        if (!process.waitFor(patience.toMillis(), TimeUnit.MILLISECONDS)) {
            throw new IllegalStateException("still running after " + patience.toSeconds() + " s");
        }
        if (process.exitValue() != 0) {
            throw new IllegalStateException(exitReason());
        }
    }

    /** Makes the JVM exit whatever its task is doing, and waits up to this long for its shutdown hooks. */
    public void exit(Duration timeout) throws InterruptedException {
        tell(parent -> System.exit(0));
        process.waitFor(timeout.toMillis(), TimeUnit.MILLISECONDS);
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    public long pid() {
        return process.pid();
    }

    /** Sends a signal such as {@code STOP} or {@code CONT}. */
    public void signal(String name) throws IOException, InterruptedException {
        if (new ProcessBuilder("sh", "-c", "kill -s \"$0\" \"$1\"", name, "" + process.pid())
                        .start()
                        .waitFor()
                != 0) {
            throw new IllegalStateException("cannot send SIG" + name + " to process " + process.pid());
        }
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }

    private void read() {
        try (var output = process.inputReader(UTF_8)) {
            output.lines().forEach(line -> {
                // A message may follow a line that the JVM or an agent has not finished.
                int mark = line.indexOf(Wire.MARK);
                if (mark != 0) {
                    System.err.println(mark < 0 ? line : line.substring(0, mark));
                }
                if (mark >= 0) {
                    messages.add(line.substring(mark));
                }
            });
        } catch (IOException | UncheckedIOException e) {
            // Killing the process closes the pipe under the reader. The exit is reported below.
        }
        process.onExit().join();
        messages.add(Wire.encode(new Parent.Failure(exitReason())));
    }

    private String exitReason() {
        int status = process.exitValue();
        return status == Jvm.OUT_OF_MEMORY ? "out of memory" : "the JVM ended with status " + status;
    }
}
