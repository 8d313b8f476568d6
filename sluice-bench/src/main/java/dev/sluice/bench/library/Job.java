package dev.sluice.bench.library;

import java.io.Serializable;

/**
 * What the handler does, and for how long it is measured.
 *
 * @param seconds the longest that a pass is measured; it ends sooner when the topic does
 * @param rampSeconds how long the contender runs before the clock starts
 */
public record Job(int sleepMillis, Marked marked, int failPercent, double seconds, double rampSeconds)
        implements Serializable {
    public static final Job NO_OP = new Job(0, Marked.ORDINARY, 0, 4, 0);

    /** What becomes of the messages of marked keys. */
    public enum Marked {
        ORDINARY,
        /** Their calls do not return. */
        HANG,
        /** Their calls throw. */
        FAIL,
        /** The contender filters out all others. */
        ALONE
    }

    static Job sleeping(int millis) {
        return new Job(millis, Marked.ORDINARY, 0, 4, 0.5);
    }

    Job marked(Marked treatment) {
        return new Job(sleepMillis, treatment, failPercent, seconds, rampSeconds);
    }

    Job failing(int percent) {
        return new Job(sleepMillis, marked, percent, seconds, rampSeconds);
    }

    /** Measures from the first message on, for up to this long. */
    Job first(double longest) {
        return new Job(sleepMillis, marked, failPercent, longest, 0);
    }

    /** Lets the contender run for the ramp, and then measures for up to this long. */
    Job after(double ramp, double longest) {
        return new Job(sleepMillis, marked, failPercent, longest, ramp);
    }

    boolean isStuck() {
        return marked == Marked.HANG || marked == Marked.FAIL;
    }

    /** How many of the topic's messages can get done. */
    int goal(Dataset.Filled topic) {
        return marked == Marked.ALONE ? topic.marked() : topic.messages() - (isStuck() ? topic.marked() : 0);
    }
}
