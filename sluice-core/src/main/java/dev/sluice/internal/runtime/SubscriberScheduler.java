package dev.sluice.internal.runtime;

import dev.sluice.internal.port.Scheduler;
import java.util.function.Consumer;

/** A {@link Scheduler} as the life cycle of its subscriber needs it. */
public interface SubscriberScheduler extends Scheduler {
    /** The action hears of each exception that a step machine or a callback lets escape. */
    void onFailure(Consumer<Throwable> action);

    /** Says whether the thread does this subscriber's work, and so must not wait for its end. */
    boolean isOwn(Thread thread);

    /** Returns whether all work had ended by this value of {@link System#nanoTime}. */
    boolean awaitEnd(long deadline) throws InterruptedException;

    void interruptAll();

    void shutDown();
}
