package dev.sluice.cli.consume;

import dev.sluice.Delivery;
import dev.sluice.cli.terminal.CommandFailure;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Deals with commands whose messages a seek, a dead letter by hand or a rebalance has taken back. Such a command gets a little time to
 * finish, and its partition's next commands wait for it, so that two of one key never overlap. Thread-safe.
 */
final class RunningCommands {
    /** A command that was taken back is killed once it has run this long. */
    private static final Duration GRACE = Duration.ofSeconds(10);

    private static final long CHECK_INTERVAL_MS = 100;

    private final Map<Delivery<?, ?>, CountDownLatch> running = new ConcurrentHashMap<>();

    /** A process may start just as this closes. A refusal would then throw past the code that kills it. */
    private final ScheduledThreadPoolExecutor timer =
            new ScheduledThreadPoolExecutor(1, new ThreadPoolExecutor.DiscardPolicy());

    RunningCommands() {
        timer.setRemoveOnCancelPolicy(true);
    }

    /** Waits until the message's command may start, and throws if the message is taken back first. Always call {@link #leave}. */
    void enter(Delivery<?, ?> message) throws InterruptedException {
        running.put(message, new CountDownLatch(1));
        for (Map.Entry<Delivery<?, ?>, CountDownLatch> each : running.entrySet()) {
            Delivery<?, ?> other = each.getKey();
            // A message that is stale itself does not wait, so two can never wait for each other.
            if (other.partition() == message.partition()
                    && other.topic().equals(message.topic())
                    && other.isStale()
                    && !message.isStale()) {
                each.getValue().await();
            }
        }
        if (message.isStale()) {
            throw new CommandFailure("taken back before its command started");
        }
    }

    /** Runs the action once the message is taken back and its command's time is up, until the result is cancelled. */
    Future<?> whenOverdue(Delivery<?, ?> message, Runnable kill) {
        return timer.scheduleWithFixedDelay(
                () -> {
                    if (message.isStale()) {
                        kill.run();
                    }
                },
                GRACE.toMillis(),
                CHECK_INTERVAL_MS,
                TimeUnit.MILLISECONDS);
    }

    void leave(Delivery<?, ?> message) {
        Objects.requireNonNull(running.remove(message)).countDown();
    }

    void close() {
        timer.shutdownNow();
    }
}
