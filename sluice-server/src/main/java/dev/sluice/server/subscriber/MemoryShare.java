package dev.sluice.server.subscriber;

import com.google.common.primitives.Ints;

/** One subscription's part of the server's memory, divided so that no one key or client can fill it and hold up the rest. */
record MemoryShare(long bytes) {
    static final int MAX_RESPONSE_MESSAGES = 1000;

    /** Of records. Their encoding is larger, and is bounded when the response is made. */
    private static final long MAX_RESPONSE_BYTES = 2 << 20;

    /** Reading further ahead gains nothing. */
    private static final long MOST_READ_AHEAD = 32 << 20;

    /** About what a leased message takes beside its own bytes. */
    private static final int MESSAGE_OVERHEAD = 512;

    /** Each part is allowed twice: once for the messages' bytes, and once for their overhead. */
    private static final int RESPONSE_PART = 16;

    private static final int STREAM_PART = 4;

    /** Smaller responses cost more to send than their messages do, so a small share is divided into fewer parts. */
    private static final long SMALL_RESPONSE_BYTES = 64 << 10;

    /** For the same reason, a stream may hold and be sent this many small messages at once, if they fit in half of {@link #leased}. */
    private static final int EFFICIENT_MESSAGES = 500;

    long readAhead() {
        return Math.max(1, Math.min(bytes / 2, MOST_READ_AHEAD));
    }

    long leased() {
        return Math.max(1, bytes - readAhead());
    }

    /** A key has at most one response out, so this bounds a key too. */
    long responseBytes() {
        return Math.min(responseRoom(), MAX_RESPONSE_BYTES);
    }

    int responseMessages() {
        return Math.min(messagesIn(responseRoom()), MAX_RESPONSE_MESSAGES);
    }

    private long responseRoom() {
        return Math.max(part(RESPONSE_PART), Math.min(part(2 * STREAM_PART), SMALL_RESPONSE_BYTES));
    }

    long streamBytes() {
        return part(STREAM_PART);
    }

    int streamMessages() {
        return Math.max(messagesIn(part(STREAM_PART)), efficientMessages());
    }

    /** It may exceed {@link #responseMessages}, because a stream has a separate limit on the messages of one key. */
    int streamResponseMessages() {
        return Math.max(responseMessages(), efficientMessages());
    }

    private int efficientMessages() {
        return Math.min(messagesIn(part(2)), EFFICIENT_MESSAGES);
    }

    private long part(int parts) {
        return Math.max(1, leased() / parts);
    }

    private static int messagesIn(long room) {
        return Math.max(1, Ints.saturatedCast(room / MESSAGE_OVERHEAD));
    }
}
