package dev.sluice.internal.engine;

/** What the engine asks of its surroundings. A call comes in the middle of a step, and must not call the engine back. */
public interface Effects {
    /** {@link Intake#plan} has changed. */
    void replan();

    /** The inbox has room again. */
    void room();

    /** {@link Parking#plan} may have something to read. */
    void refill();

    /** Something waits for a commit, so the next should come at once. */
    void commit();

    /** {@link Burials#take} has something to write. */
    void bury();

    /** A draining partition has nothing outstanding any more. */
    void drained();

    /** Something has happened that belongs in the log. */
    void warn(String text);

    /** Runs code that may be the application's, once the step is over. */
    void later(Runnable action);
}
