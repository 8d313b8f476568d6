package dev.sluice.bench.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.Serializable;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** The process that started this one, as a {@link Task} sees it. */
public final class Parent {
    private final CountDownLatch stop = new CountDownLatch(1);

    private Parent() {}

    /** Runs the task that arrives on standard input. */
    public static void main(String[] args) throws Exception {
        var in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        var task = (Task) Wire.decode(in.readLine());
        var parent = new Parent();
        new Thread(() -> parent.listen(in), "parent").start();
        try {
            task.run(parent);
        } catch (Throwable e) {
            e.printStackTrace();
            parent.send(new Failure(e.toString()));
            System.exit(1);
        }
        System.exit(0);
    }

    /** Answers a {@link Child#receive}. */
    public void send(Serializable message) {
        // One write, so that the JVM's own log cannot come between the message and the end of its line.
        System.out.writeBytes((Wire.encode(message) + "\n").getBytes(UTF_8));
        System.out.flush();
    }

    /** Waits for {@link Child#askToStop}. */
    public void awaitStop() throws InterruptedException {
        stop.await();
    }

    /** As {@link #awaitStop()}, and false if the time runs out. */
    public boolean awaitStop(Duration patience) throws InterruptedException {
        return stop.await(patience.toMillis(), TimeUnit.MILLISECONDS);
    }

    void stop() {
        stop.countDown();
    }

    // The pipe closes however the parent dies, so no child outlives it.
    private void listen(BufferedReader in) {
        try {
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                ((Task) Wire.decode(line)).run(this);
            }
        } catch (Exception e) {
            send(new Failure(e.toString()));
        } finally {
            Runtime.getRuntime().halt(1);
        }
    }

    record Failure(String reason) implements Serializable {}
}
