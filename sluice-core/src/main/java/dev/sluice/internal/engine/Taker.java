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

    public Taker(int maxMessages, long maxBytes, long leaseNanos, int perKey) {
        this.maxMessages = maxMessages;
        this.maxBytes = maxBytes;
        this.leaseNanos = leaseNanos;
        this.perKey = perKey;
    }

    /** How many more messages it may hold. */
    public int room() {
        return outstandingBytes >= maxBytes ? 0 : Math.max(0, maxMessages - outstanding);
    }

    /** A message larger than the limit fits when it would be alone. */
    boolean fits(Entry entry) {
        return outstanding == 0 || (outstanding < maxMessages && outstandingBytes + entry.bytes <= maxBytes);
    }
}
