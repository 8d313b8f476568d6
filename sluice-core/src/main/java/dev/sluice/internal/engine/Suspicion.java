package dev.sluice.internal.engine;

/** How far a message is suspected of killing the process. */
enum Suspicion {
    NONE,
    /** A commit names it, or is about to, so that it may go out beside others. */
    ANNOUNCED,
    /** It may have been running when a process died. */
    SUSPECT,
    /** It was running alone when a process died. */
    BLAMED;

    boolean needsTrial() {
        return this == SUSPECT || this == BLAMED;
    }
}
