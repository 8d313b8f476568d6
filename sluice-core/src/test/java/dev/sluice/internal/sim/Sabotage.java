package dev.sluice.internal.sim;

import dev.sluice.internal.history.Promise;

/** Deliberate faults in the fakes and around the engine, each with the promise whose checker must notice. */
enum Sabotage {
    READER_DROPS_RECORDS(Promise.P1_NOTHING_LOST),
    RETENTION_GOES_UNREPORTED(Promise.P1_NOTHING_LOST),
    READER_IGNORES_KEYS(Promise.P2_KEY_ORDER),
    CALLS_ARE_NOT_DECLARED(Promise.P2_KEY_ORDER),
    LOADER_IGNORES_METADATA(Promise.P3_ACKS_LAST),
    LOADER_FORGETS_COMMANDS(Promise.P3_ACKS_LAST),
    ALL_KEYS_SHARE_A_LANE(Promise.P4_ISOLATION),
    BUDGET_IS_IGNORED(Promise.P5_BOUNDED),
    SHORTENING_DROPS_UNACKED(Promise.P6_DOUBT_MEANS_REDELIVERY),
    LOADER_DROPS_THE_HORIZON(Promise.P7_EXACTLY_ONCE),
    UNKNOWN_TRANSACTION_IS_RETRIED(Promise.P7_EXACTLY_ONCE),
    /** A member that wakes from a freeze takes up an assignment from before it, and repeats transactional output. */
    COORDINATOR_IS_NOT_ASKED(Promise.P7_EXACTLY_ONCE),
    OUTAGES_USE_ATTEMPTS(Promise.P1_NOTHING_LOST),
    LOADER_DROPS_THE_WAITS(Promise.P5_BOUNDED),
    TIMER_NEVER_RINGS(Promise.P8_NO_ZOMBIES);

    final Promise breaks;

    Sabotage(Promise breaks) {
        this.breaks = breaks;
    }
}
