package dev.sluice.internal.engine;

/** The engine's answer to a request to dead-letter one message by hand. */
public sealed interface DeadLetterRequest {
    /** Returns the error of a letter that was asked for, given that of the message's last attempt, which may be empty. */
    static String byHand(String lastError) {
        return "it was dead-lettered by hand" + (lastError.isEmpty() ? "" : "; before that: " + lastError);
    }

    /** The message will be dead-lettered. It is in the lane with this hash. */
    record Accepted(long lane) implements DeadLetterRequest {}

    enum Refused implements DeadLetterRequest {
        /** The message is not in memory yet, so it is worth asking again. */
        UNREAD,
        /** It is not the first unacked message of any key, though it may be a later one. */
        NOT_FIRST
    }
}
