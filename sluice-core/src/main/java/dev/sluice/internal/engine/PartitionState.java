package dev.sluice.internal.engine;

/**
 * The life of a partition in one member of the group.
 *
 * <pre>
 * LOADING, RELOADING -> NOTIFYING         its checkpoint was read
 * LOADING, RELOADING -> HALTED            its checkpoint cannot be trusted, and duplicates are not acceptable
 * HALTED             -> STARTING          a seek gave it a new position
 * STARTING, ACTIVE   -> NOTIFYING         the partition listener is about to be told of it
 * NOTIFYING          -> STARTING, ACTIVE  the listener returned, before or after the first commit
 * STARTING           -> ACTIVE            its first commit was confirmed
 * in the engine      -> TRUNCATED         the log no longer holds what was read
 * in the engine      -> DRAINING          it is being revoked, or the subscriber is closing
 * in the engine      -> STARTING          a seek or a truncation replaced it with a new OwnedPartition
 * in the engine      -> RELOADING         the outcome of a transaction is unknown, or its topic is gone
 * in the engine      -> HALTED            its position is past the end of the log
 * DRAINING           -> RELEASED          its last checkpoint was taken, and is being committed
 * any                -> GONE              that commit ended, or the partition was lost
 * GONE               -> LOADING           the group assigned it
 * </pre>
 *
 * <p>The states from NOTIFYING to DRAINING are in the engine. Only ACTIVE delivers, and only while it is not paused.
 */
public enum PartitionState {
    LOADING,
    /** The member dropped the partition by its own choice, so loading it must not count as a crash. */
    RELOADING,
    HALTED,
    NOTIFYING,
    STARTING,
    ACTIVE,
    TRUNCATED,
    DRAINING,
    RELEASED,
    GONE;

    /** Says whether the list above has this transition. A state may also be entered again. */
    public boolean canBecome(PartitionState next) {
        return next == this
                || switch (next) {
                    case LOADING -> this == GONE;
                    case RELOADING, TRUNCATED, DRAINING -> isInEngine();
                    case HALTED -> isLoading() || isInEngine();
                    case NOTIFYING -> isLoading() || this == STARTING || this == ACTIVE;
                    case STARTING -> this == HALTED || isInEngine();
                    case ACTIVE -> this == STARTING || this == NOTIFYING;
                    case RELEASED -> this == DRAINING;
                    case GONE -> true;
                };
    }

    public boolean isInEngine() {
        return compareTo(NOTIFYING) >= 0 && compareTo(DRAINING) <= 0;
    }

    public boolean isLoading() {
        return this == LOADING || this == RELOADING;
    }
}
