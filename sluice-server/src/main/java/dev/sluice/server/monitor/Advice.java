package dev.sluice.server.monitor;

import dev.sluice.Diagnosis;
import java.util.Optional;

/** What to do about a finding, in the terms of a pull, a push or an export subscription. The library's advice speaks of handlers. */
final class Advice {
    private Advice() {}

    /** Empty where the library's own advice fits. */
    static Optional<String> of(Diagnosis.Kind finding, TargetSubscription target) {
        boolean hasDeadLetters = target.entry()
                .filter(entry -> entry.settings().hasDeadLetterPolicy())
                .isPresent();
        return switch (target.kind()) {
            case PULL -> forPull(finding).or(() -> forAny(finding, "the client", hasDeadLetters));
            case PUSH -> forPush(finding).or(() -> forAny(finding, "the endpoint", hasDeadLetters));
            case EXPORT -> forExport(finding).or(() -> forAny(finding, "the table or the bucket", hasDeadLetters));
            default -> Optional.empty();
        };
    }

    private static Optional<String> forPull(Diagnosis.Kind finding) {
        return Optional.ofNullable(
                switch (finding) {
                    case RETENTION ->
                        "Lengthen its message retention now. Then clear what holds the backlog up, or add clients.";
                    case UNHEALTHY ->
                        "Check that the clients are running and ack what they get. The server's log has the details.";
                    case FAILURES ->
                        "Look at the clients' errors and at what they depend on. If that is overloaded, lower their flow"
                                + " control, and give the subscription a retry policy with a longer backoff.";
                    case HOT_KEY ->
                        "A key's messages go to one client at a time, so more clients will not help. Publish with finer"
                                + " ordering keys, or use a subscription without message ordering.";
                    default -> null;
                });
    }

    private static Optional<String> forPush(Diagnosis.Kind finding) {
        return Optional.ofNullable(
                switch (finding) {
                    case OVERLOAD -> "Make the endpoint answer sooner, or lengthen the subscription's ack deadline.";
                    case OUTAGE, FAILURES, UNHEALTHY ->
                        "Look at the endpoint's log, and check that the server can reach it. Delivery goes on by itself once it answers with success.";
                    default -> null;
                });
    }

    private static Optional<String> forExport(Diagnosis.Kind finding) {
        return Optional.ofNullable(
                switch (finding) {
                    case OVERLOAD, OUTAGE, FAILURES, UNHEALTHY ->
                        "Check that the table or the bucket exists, fits the messages and can be written. The export goes on by itself once it can.";
                    default -> null;
                });
    }

    private static Optional<String> forAny(Diagnosis.Kind finding, String receiver, boolean hasDeadLetters) {
        return Optional.ofNullable(
                switch (finding) {
                    case RETENTION -> "Lengthen its message retention now. Then clear what holds the backlog up.";
                    case POISON, STUCK_KEY ->
                        "Fix " + receiver + " so that it takes this message, or "
                                + (hasDeadLetters
                                        ? "dead-letter the message by hand."
                                        : "give the subscription a dead-letter policy, so that the message is put aside and its key moves on.");
                    case HOT_KEY ->
                        "A key's messages go in order. Publish with finer ordering keys, or use a subscription without message ordering.";
                    case ACKS_WAITING -> "Find out why " + receiver + " has not answered for that message.";
                    case CRASH_LOOP ->
                        "Find out from the servers' logs why they died. If no message was the cause, the search ends by itself.";
                    default -> null;
                });
    }
}
