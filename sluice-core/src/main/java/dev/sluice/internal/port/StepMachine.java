package dev.sluice.internal.port;

/** A background activity that does a little at a time. It leaves all waiting between steps to its {@link Scheduler}. */
public interface StepMachine {
    /** As the result of a step, it ends the machine. */
    long DONE = -1;

    long UNTIL_WOKEN = Long.MAX_VALUE;

    /** Returns the nanoseconds to wait before the next step. That may come sooner, and does if the machine is woken. */
    long step();

    /** Says whether the next step may wait for Kafka or the application, so that it must not take a thread that many machines share. */
    default boolean mayBlock() {
        return false;
    }

    /** Is called after the last step, however that ended. */
    default void close() {}
}
