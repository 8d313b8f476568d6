package dev.sluice.internal.engine;

import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** One unacked message in memory. */
public final class Entry {
    /** The heap that an entry, its lane and its record take beyond the payload. */
    static final int OVERHEAD = 400;

    private static final int HEADER_OVERHEAD = 100;
    private static final int REGION = 1 << 20;

    /**
     * <pre>
     * WAITING -> LEASED   granted to a taker
     * LEASED  -> WAITING  nacked, lapsed, or recalled because an earlier message of the key failed
     * LEASED  -> ACKED    acked; it can still be recalled
     * ACKED   -> GONE     all before it are acked, so the ack counts
     * WAITING -> ACKED    dead-lettered, or acked late by receipt
     * any     -> GONE     parked, or its partition left
     * </pre>
     */
    enum State {
        WAITING,
        LEASED,
        ACKED,
        GONE
    }

    public final ConsumerRecord<byte[], byte[]> record;
    public final long hash;

    /** The filter or the ordering function threw on this record, so each attempt must try them again. */
    public final boolean unruly;

    final long offset;

    /** The payload, for flow control. */
    final int bytes;

    /** The heap, for the read-ahead budget. */
    final int cost;

    @Nullable
    Entry next;

    @SuppressWarnings("NullAway.Init") // Set on admission, before anything reads it.
    Lane lane;

    long admittedAt;
    State state = State.WAITING;
    int attempts;
    Suspicion suspicion = Suspicion.NONE;

    /** It is a member of the current {@link Trial}. */
    boolean onTrial;

    /** It was the only member of its trial, so a death of the process may be charged to it. */
    boolean alone;

    /** Leased as one of a batch, so a lapse is not known to be its fault. */
    boolean inCompany;

    /** Its batch lapsed, so it goes alone next time. */
    boolean solo;

    /** Acked messages of its key may follow it, so no parked range may begin at it. */
    boolean revived;

    /** Only while a checkpoint is made that is to count it as acked. */
    boolean asAcked;

    /** Its call is waiting for something that another message's call holds, so a lapse is not its fault. */
    private volatile boolean waitsForOther;

    long token;
    long deadline;

    @Nullable
    Taker taker;

    /** Waits for an ack that has overtaken an earlier message. */
    @Nullable
    CompletableFuture<Long> durable;

    Entry(ConsumerRecord<byte[], byte[]> record, long hash, boolean unruly) {
        this.record = record;
        this.offset = record.offset();
        this.hash = hash;
        this.unruly = unruly;
        int payload = length(record.key()) + length(record.value());
        int overhead = OVERHEAD;
        // Reading a header also makes it let go of the whole fetch response, which it would otherwise keep alive.
        for (Header header : record.headers().toArray()) {
            payload += header.key().length() + length(header.value());
            overhead += HEADER_OVERHEAD;
        }
        this.bytes = payload;
        this.cost = payload + overhead + paddingOf(length(record.value()));
    }

    /** Java's default collector gives an array of half a region or more whole regions, which are at least 1 MiB. */
    private static int paddingOf(int arrayBytes) {
        return arrayBytes < REGION / 2 ? 0 : -arrayBytes & (REGION - 1);
    }

    static int length(byte @Nullable [] bytes) {
        return bytes == null ? 0 : bytes.length;
    }

    /** Tells the current lease from earlier ones. */
    public long token() {
        return token;
    }

    public int failedAttempts() {
        return attempts;
    }

    /** May be called without the lock. */
    public void waitsForOther(boolean waits) {
        waitsForOther = waits;
    }

    boolean waitsForOther() {
        return waitsForOther;
    }

    public Partition partition() {
        return lane.partition;
    }

    public boolean isLeasedAs(long lease) {
        return state == State.LEASED && token == lease;
    }
}
