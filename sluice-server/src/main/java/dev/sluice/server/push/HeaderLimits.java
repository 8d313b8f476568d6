package dev.sluice.server.push;

import java.time.Duration;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * How many bytes of a request's headers may come from its message. An endpoint does not say what its limit is, so each
 * attempt first sends everything, and then less for as long as the headers seem to be what is refused.
 */
final class HeaderLimits {
    /** More than any message from Publish needs. Only a Kafka producer's headers can pass it. */
    static final int LARGEST = 1 << 20;

    /** With the other headers, the first fits the usual limit of 8 KiB, and the second one of 4 KiB. */
    private static final int[] SMALLER = {6656, 1536, 0};

    private static final int TOO_LARGE = 431;
    /** What servers that do not use 431 answer. Some just close the connection. */
    private static final Set<Integer> PERHAPS_TOO_LARGE = Set.of(400, 413, 494, Outcome.NO_STATUS);

    private static final int SUSPECT_BYTES = 4096;
    /** A later request could outlast the message's lease. A refusal of headers comes at once anyway. */
    private static final Duration LATEST = Duration.ofSeconds(5);

    private HeaderLimits() {}

    /**
     * The room with which to send a failed request again, if its headers are to blame. An answer that has other causes too
     * counts only for large headers, and only once the message has failed before.
     *
     * @param bytes what the message took of the failed request's headers
     * @param elapsed since the attempt began
     */
    static OptionalInt after(Outcome outcome, int bytes, int attempt, Duration elapsed) {
        boolean suspect = PERHAPS_TOO_LARGE.contains(outcome.status())
                && outcome.kind() != Outcome.Kind.UNREACHABLE
                && bytes > SUSPECT_BYTES
                && attempt > 1;
        return (outcome.status() == TOO_LARGE || suspect) && elapsed.compareTo(LATEST) < 0
                ? IntStream.of(SMALLER).filter(room -> room < bytes).findFirst()
                : OptionalInt.empty();
    }
}
