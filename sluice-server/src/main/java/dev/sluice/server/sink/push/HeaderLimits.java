package dev.sluice.server.sink.push;

import java.time.Duration;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * How many bytes of a request's headers may come from its message. An endpoint does not say what its limit is, so each
 * attempt first sends everything, and less only on clear evidence that the size is what is refused. For one attempt.
 */
final class HeaderLimits {
    /** More than any message from Publish needs. Only a Kafka producer's headers can pass it. */
    static final int LARGEST = 1 << 20;

    /** With the other headers, the first fits the usual limit of 8 KiB, and the second one of 4 KiB. */
    private static final int[] SMALLER = {6656, 1536, 0};

    /** 494 is nginx's. */
    private static final Set<Integer> TOO_LARGE = Set.of(431, 494);
    /** Some servers answer 400 or just close the connection, but both have other causes too. */
    private static final Set<Integer> PERHAPS_TOO_LARGE = Set.of(400, Outcome.NO_STATUS);

    private static final int USUAL_LIMIT = 8 << 10;
    /** A colon, a space and the end of the line. */
    private static final int HEADER_FRAMING = 4;
    /** A later request could outlast the message's lease. A refusal of headers comes at once anyway. */
    private static final Duration LATEST = Duration.ofSeconds(5);

    private final boolean failedBefore;
    private int room = LARGEST;
    private OptionalInt suspected = OptionalInt.empty();

    HeaderLimits(int attempt) {
        failedBefore = attempt > 1;
    }

    /** For the attempt's next request. */
    int room() {
        return room;
    }

    /**
     * Whether to send a failed request again, with the {@link #room} that there is then. An answer that has other causes
     * counts only if the headers pass the usual limit, the message has failed before, and the same request gets it twice.
     *
     * @param elapsed since the attempt began
     */
    boolean sendsAgain(Outcome outcome, PushFormat.Headers sent, Duration elapsed) {
        OptionalInt smaller =
                IntStream.of(SMALLER).filter(size -> size < sent.bytes()).findFirst();
        if (smaller.isEmpty() || elapsed.compareTo(LATEST) >= 0) {
            return false;
        }
        if (!TOO_LARGE.contains(outcome.status())) {
            if (!isSuspect(outcome, sent)) {
                return false;
            } else if (suspected.isEmpty()) {
                suspected = OptionalInt.of(outcome.status());
                return true;
            } else if (suspected.getAsInt() != outcome.status()) {
                return false;
            }
        }
        room = smaller.getAsInt();
        return true;
    }

    private boolean isSuspect(Outcome outcome, PushFormat.Headers sent) {
        return failedBefore
                && PERHAPS_TOO_LARGE.contains(outcome.status())
                && outcome.kind() != Outcome.Kind.UNREACHABLE
                && sent.all().entries().stream()
                                .mapToLong(header -> header.getKey().length()
                                        + header.getValue().length()
                                        + HEADER_FRAMING)
                                .sum()
                        > USUAL_LIMIT;
    }
}
