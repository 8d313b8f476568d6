package dev.sluice.internal.history;

/** The guarantees, by their numbers. */
public enum Promise {
    P1_NOTHING_LOST,
    P2_KEY_ORDER,
    P3_ACKS_LAST,
    P4_ISOLATION,
    P5_BOUNDED,
    P6_DOUBT_MEANS_REDELIVERY,
    P7_EXACTLY_ONCE,
    P8_NO_ZOMBIES;

    /** What a checker throws. */
    public static final class Broken extends AssertionError {
        private static final long serialVersionUID = 1L;

        public final Promise promise;

        Broken(Promise promise, String how) {
            super(promise + ": " + how);
            this.promise = promise;
        }
    }

    /** The subject is turned into text only on failure. */
    public void require(boolean holds, String otherwise, Object subject) {
        if (!holds) {
            throw new Broken(this, otherwise + ": " + subject);
        }
    }
}
