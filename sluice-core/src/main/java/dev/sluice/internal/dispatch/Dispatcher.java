package dev.sluice.internal.dispatch;

/** One way of getting messages to the application. Every method is called with the lock held. */
public interface Dispatcher {
    /** Hands out what has become ready. It runs at the end of every step, so it must be quick when nothing has. */
    void dispatch();

    void concurrency(int calls);

    /** Comes a few times a second. */
    default void tick() {}

    /** Nothing more will become ready. */
    void close();
}
