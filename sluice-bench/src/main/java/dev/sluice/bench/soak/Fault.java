package dev.sluice.bench.soak;

import java.time.Duration;

/**
 * One thing done to one process of a fleet, and undone again.
 *
 * @param delayMillis the wait before it
 * @param downMillis how long the process stays away, beyond what the kind needs
 */
record Fault(Kind kind, int victim, int delayMillis, int downMillis) {
    /** Longer than the sessions of both subscribers and brokers. */
    private static final int FREEZE_MILLIS = Math.max(Group.SESSION_MILLIS, Node.SESSION_MILLIS) + 700;

    private static final Duration CLEAN_STOP = Duration.ofSeconds(60);

    enum Kind {
        /** {@code kill -9}. */
        KILL,
        /** SIGSTOP past the session timeout, then SIGCONT. */
        FREEZE,
        /** A clean stop. */
        RESTART,
        /** The other servers cannot reach this one, though it reaches them. In the end their connections are reset. */
        CUT,
        /** The same, but in the end all that they sent arrives late. */
        DELAY;

        /** Whether it is done to the network, and not to the process. */
        boolean isCut() {
            return this == CUT || this == DELAY;
        }
    }

    /** Only for the kinds that are done to the process. */
    void inflict(Fleet fleet) throws Exception {
        var process = fleet.get(victim);
        if (kind == Kind.FREEZE) {
            process.signal("STOP");
            Thread.sleep(FREEZE_MILLIS + downMillis);
            process.signal("CONT");
            return;
        }
        if (kind == Kind.RESTART) {
            process.askToStop();
            process.awaitExit(CLEAN_STOP);
        }
        process.close();
        Thread.sleep(downMillis);

        fleet.start(victim);
    }
}
