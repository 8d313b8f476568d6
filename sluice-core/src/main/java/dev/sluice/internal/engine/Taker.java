package dev.sluice.internal.engine;

/** Something that takes messages, with its flow control and its lease time. */
public final class Taker {
    public int maxMessages;
    public final long maxBytes;
    public long leaseNanos;

    /** The most messages of one key that go out together. */
    final int perKey;

    /** It handles messages in the order that it got them, so it may get more of a key while it holds some. */
    public boolean sequential;

    int outstanding;
    long outstandingBytes;

    /** Since when it has had too little room for what comes next, or 0. */
    long crampedSince;

    /** Its leases with a token below this are slow: they were waited for, and did not end. */
    long slowBelow;

    int slow;
    long slowBytes;

    /** Leases with this token or a later one were granted after its latest ack or nack. */
    long answeredBelow;

    /** When a lease lapsed with no ack or nack from it in all that time, or zero if it has answered since. */
    long silentSince;

    public Taker(int maxMessages, long maxBytes, long leaseNanos, int perKey) {
        this.maxMessages = maxMessages;
        this.maxBytes = maxBytes;
        this.leaseNanos = leaseNanos;
        this.perKey = perKey;
    }

    /** It lets its leases lapse, so other takers should come first. */
    public boolean isSilent() {
        return silentSince > 0;
    }

    /** How many more messages it may hold. */
    public int room() {
        return outstandingBytes >= maxBytes ? 0 : Math.max(0, maxMessages - outstanding);
    }

    /** A message larger than the limit fits when it would be alone. */
    boolean fits(Entry entry) {
        return outstanding == 0 || (outstanding < maxMessages && outstandingBytes + entry.bytes <= maxBytes);
    }

    /** Whether a message of this size would fit once all but the slow leases have ended. */
    boolean fitsBesideSlow(int bytes) {
        return slow == 0 || slowBytes + bytes <= maxBytes;
    }
}
