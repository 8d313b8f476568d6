package dev.sluice.internal.sim;

/** The takers of one process. */
interface Application {
    /** Runs at the end of every step, as the real dispatcher does, and at no other time. */
    void dispatch();
}
