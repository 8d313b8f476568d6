package dev.sluice.internal.engine;

/** What the engine asks of its surroundings. These are called in the middle of a step, and must not call the engine. */
public interface Effects {
    /** The work that the engine can ask for. */
    enum Need {
        /** The fetch plan has changed, so a fetch that is waiting for Kafka should be cut short. */
        NEW_FETCH_PLAN,
        /** The inboxes have room again. */
        FETCH,
        /** A parked lane needs its messages read again. */
        CATCH_UP,
        /** Something waits for a commit, so the next one should come at once. */
        COMMIT,
        /** A draining partition has nothing outstanding any more. */
        HAND_OVER,
        DEAD_LETTERS
    }

    void need(Need need);

    /** Logs an event. */
    void warn(String text);

    /** Runs code that may be the application's, once the step is over. */
    void later(Runnable action);
}
