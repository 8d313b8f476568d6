package dev.sluice.internal.engine;

/** The limits of one receiver, which is a poller or the workers of a handler, and what it holds on lease. */
public final class FlowControl {
    int maxMessages;
    long maxBytes;
    long leaseNanos;

    /** The most messages of one key that go out together. */
    int perKey;

    /** The receiver handles messages in the order that it got them, so it may get more of a key while it holds some. */
    final boolean sequential;

    int outstanding;
    long outstandingBytes;

    /** When it began to have too little room for the next message or batch, or zero. */
    private long shortOfRoomSince;

    /** Its leases with a token below this are slow: they were waited for, and did not end. */
    private long slowBelow;

    int slow;
    private long slowBytes;

    /** Leases with this token or a later one were granted after its latest ack or nack. */
    private long answeredBelow;

    /** When a lease lapsed with no ack or nack in all its time, or zero if the receiver has answered since. */
    long silentSince;

    /** It has extended a lease during this silence, which earns it one probe at once. */
    private boolean extendedInSilence;

    boolean isOwedProbe;

    public FlowControl(int maxMessages, long maxBytes, long leaseNanos, int perKey, boolean sequential) {
        this.maxMessages = maxMessages;
        this.maxBytes = maxBytes;
        this.leaseNanos = leaseNanos;
        this.perKey = perKey;
        this.sequential = sequential;
    }

    public void setMaxMessages(int messages) {
        maxMessages = messages;
    }

    public void resize(int messages, long bytes, int ofOneKey) {
        maxMessages = messages;
        maxBytes = bytes;
        perKey = ofOneKey;
    }

    public void setLease(long nanos) {
        leaseNanos = nanos;
    }

    /** Says whether the receiver lets its leases lapse, so that others should be served first. */
    public boolean isSilent() {
        return silentSince > 0;
    }

    /** Returns how many more messages it may hold. */
    int room() {
        return outstandingBytes >= maxBytes ? 0 : Math.max(0, maxMessages - outstanding);
    }

    /** A message that is larger than the limit fits when it would be alone. */
    boolean fits(LaneEntry entry) {
        return outstanding == 0 || (outstanding < maxMessages && outstandingBytes + entry.bytes <= maxBytes);
    }

    /** Says whether a message of this size would fit once all but the slow leases have ended. */
    boolean fitsBesideSlow(int bytes) {
        return slow == 0 || slowBytes + bytes <= maxBytes;
    }

    /** Counts a lease that begins, with a sign of 1, or that ends, with -1. */
    void count(long token, int bytes, int sign) {
        outstanding += sign;
        outstandingBytes += (long) sign * bytes;
        if (sign > 0) {
            shortOfRoomSince = 0;
            isOwedProbe = false;
        } else if (token < slowBelow) {
            slow--;
            slowBytes -= bytes;
        }
    }

    void answered(long nextToken) {
        answeredBelow = nextToken;
        silentSince = 0;
        extendedInSilence = false;
        isOwedProbe = false;
    }

    /** After a refused extension, Google's Java client may sit on later messages until it gets a new one, even past their leases. */
    void extended() {
        if (isSilent() && !extendedInSilence) {
            extendedInSilence = true;
            isOwedProbe = true;
        }
    }

    void lapsed(long token, long now) {
        silentSince = token >= answeredBelow ? now : silentSince;
    }

    /** Call it while there is too little room. Once that has lasted so long, it counts the leases as slow and returns true. */
    boolean stopWaitingForRoom(long timeout, long nextToken, EngineClock clock) {
        shortOfRoomSince = shortOfRoomSince == 0 ? clock.now : shortOfRoomSince;
        if (clock.now < shortOfRoomSince + timeout) {
            clock.wakeBy(shortOfRoomSince + timeout);
            return false;
        }
        shortOfRoomSince = 0;
        slowBelow = nextToken;
        slow = outstanding;
        slowBytes = outstandingBytes;
        return true;
    }
}
