package dev.sluice.server.fetch;

import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.memory.MemoryBudget.Reservation;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongUnaryOperator;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.memory.MemoryPool;
import org.jspecify.annotations.Nullable;

/**
 * The memory of one source: the responses that are arriving, those that are buffered, and the records being decoded from
 * them. For the source's thread.
 *
 * <p>Kafka's network layer takes its receive buffers from here. When one is refused it stops reading that connection, so the
 * response waits in the socket until the budget has room.
 */
final class FetchMemory implements MemoryPool {
    /** Kafka's answers to all but fetches are mostly smaller, and must not wait behind messages. */
    private static final int ALWAYS_GRANTED_BYTES = 4 << 10;

    /**
     * Java reads into a heap buffer by way of a native one of the same size, which the thread then keeps for good. So a
     * larger response goes straight into a native buffer, which is freed with the response.
     */
    private static final int LARGE_BYTES = 512 << 10;

    private static final long IDLE = Duration.ofSeconds(1).toNanos();

    /** How long a grant is kept for the fetch that it was asked for. */
    private static final long GRANT_LASTS = Duration.ofSeconds(5).toNanos();

    private static final Duration LONG_WAIT = Duration.ofSeconds(15);

    /** A fetch response that Kafka's client holds. */
    record Response(Set<TopicPartition> partitions, long bytes, long decodedBytes) {}

    private final MemoryBudget budget;
    private final Reservation reservation;
    private final LongUnaryOperator withCopies;
    private final List<Response> buffered = new ArrayList<>();
    private Runnable onGrant = () -> {};
    private long arriving;
    private long awaited;
    private long waitingSince;
    private long usedAt = System.nanoTime();
    private int oversizeResponse;

    /** @param withCopies gives what decoded records of some size will cost their subscriber */
    FetchMemory(MemoryBudget budget, Reservation reservation, LongUnaryOperator withCopies) {
        this.budget = budget;
        this.reservation = reservation;
        this.withCopies = withCopies;
    }

    void onGrant(Runnable wake) {
        onGrant = wake;
    }

    /** The most that one record may take once it is decoded. The largest publish always fits. */
    long maxRecordBytes() {
        return Math.max(budget.heap() / 16, 12 << 20);
    }

    @Override
    public @Nullable ByteBuffer tryAllocate(int size) {
        if (size > 2 * maxRecordBytes()) {
            oversizeResponse = size;
            return null;
        }
        // Room for its records is taken at once, or many sources could each hold a response that none can decode.
        if (size > ALWAYS_GRANTED_BYTES && !reserve(size, size)) {
            return null;
        }
        arriving += size;
        return size < LARGE_BYTES ? ByteBuffer.allocate(size) : ByteBuffer.allocateDirect(size);
    }

    /** Reserves room for one more response beside those that are held, or else begins to wait for it. */
    boolean reserve(long bytes, long decodedBytes) {
        long decoded = decodedBytes
                + buffered.stream().mapToLong(Response::decodedBytes).sum();
        long needed = held() + bytes + withCopies.applyAsLong(decoded);
        if (needed <= reservation.bytes() || reservation.tryResize(needed)) {
            if (needed >= awaited && reservation.isWaiting()) {
                giveUpGrant();
            }
            return true;
        }
        if (!reservation.isWaiting()) {
            awaited = needed;
            waitingSince = System.nanoTime();
            reservation.await(needed, onGrant);
        }
        return false;
    }

    boolean reserveToDecode() {
        return buffered.isEmpty() || reserve(0, 0);
    }

    /** Says how many bytes of responses have been allocated but not handed over yet. */
    void arriving(long bytes) {
        arriving = bytes;
    }

    boolean isReceiving() {
        return arriving > ALWAYS_GRANTED_BYTES;
    }

    /** Kafka's client fetches a partition only when it has none of it buffered. */
    void add(Response response) {
        buffered.forEach(older -> older.partitions().removeAll(response.partitions()));
        buffered.removeIf(older -> older.partitions().isEmpty());
        buffered.add(response);
        usedAt = System.nanoTime();
    }

    /** Forgets what is buffered of all other partitions. */
    void retain(Set<TopicPartition> partitions) {
        buffered.forEach(response -> response.partitions().retainAll(partitions));
        buffered.removeIf(response -> response.partitions().isEmpty());
    }

    Set<TopicPartition> partitions() {
        Set<TopicPartition> partitions = new HashSet<>();
        buffered.forEach(response -> partitions.addAll(response.partitions()));
        return partitions;
    }

    /** Records were handed out, so whatever was waited for has served its purpose. */
    void delivered() {
        usedAt = System.nanoTime();
        awaited = reservation.isWaiting() ? awaited : 0;
    }

    /** Frees what is reserved beyond the responses that are held, except for a grant that is still to be used. */
    void settle() {
        if (reservation.isWaiting()) {
            reservation.shrinkWhileWaiting(held());
        } else if (awaited == 0 || reservation.sinceGrant() > GRANT_LASTS) {
            awaited = 0;
            reservation.resize(held());
        }
    }

    /** Whether others need the memory that this source holds and has not used for a while. */
    boolean shouldYield() {
        return (reservation.bytes() > ALWAYS_GRANTED_BYTES || awaited > 0)
                && System.nanoTime() - usedAt > IDLE
                && (awaited == 0 || reservation.isWaiting() || reservation.sinceGrant() > IDLE)
                && budget.isShort();
    }

    /** Gives up its place in the queue, and a grant that it has not used. */
    void giveUpGrant() {
        reservation.stopWaiting();
        awaited = 0;
    }

    /** What keeps this source from reading, if an operator should hear of it. */
    Optional<String> trouble() {
        if (oversizeResponse > 0) {
            return Optional.of(
                    "the next batch of a partition has " + oversizeResponse + " bytes, and this heap has room for "
                            + 2 * maxRecordBytes() + ". Give the server a larger heap, or seek past the batch");
        }
        return reservation.isWaiting() && System.nanoTime() - waitingSince > LONG_WAIT.toNanos()
                ? Optional.of("the server's memory is full of unacked messages, and a read of " + awaited
                        + " bytes has waited for over " + LONG_WAIT.toSeconds() + " s")
                : Optional.empty();
    }

    /** Returns whether a response was refused for good, so that its connection must be dropped. */
    boolean forgetOversizeResponse() {
        boolean refused = oversizeResponse > 0;
        oversizeResponse = 0;
        return refused;
    }

    void close() {
        reservation.close();
    }

    long bufferedBytes() {
        return buffered.stream()
                .mapToLong(response -> response.bytes() + response.decodedBytes())
                .sum();
    }

    private long held() {
        return arriving + buffered.stream().mapToLong(Response::bytes).sum();
    }

    @Override
    public boolean isOutOfMemory() {
        return oversizeResponse > 0 || reservation.isWaiting();
    }

    /** Kafka's clients never call this, because their records point into the buffer. */
    @Override
    public void release(ByteBuffer buffer) {}

    @Override
    public long size() {
        return Long.MAX_VALUE;
    }

    @Override
    public long availableMemory() {
        return Long.MAX_VALUE;
    }
}
