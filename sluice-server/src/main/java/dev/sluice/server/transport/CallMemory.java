package dev.sluice.server.transport;

import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.memory.MemoryBudget.Reservation;
import dev.sluice.server.memory.MemoryBudget.Use;
import io.netty.util.AttributeKey;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** What one call has reserved of the memory budget, for its requests and its responses. For the call's event loop. */
final class CallMemory {
    /** A body is held as it arrived, as a parsed message, as Kafka's records and in the producer. A response is similar. */
    private static final int COPIES = 4;

    /** What the objects of one parsed value take beside its bytes. */
    private static final int VALUE_OVERHEAD = 100;

    /** What a call takes beside its request and its response. */
    private static final int CALL_OVERHEAD = 12 << 10;

    /** A response of this size is never refused, because it may confirm something that has been done. */
    private static final int SMALL_RESPONSE = 32 << 10;

    /** A stream with this many unfinished requests is about to stop reading, and its connection then buffers a window. */
    private static final int BACKED_UP = 30;

    private static final int CONNECTION_WINDOW = 1 << 20;

    private static final long SLOWEST_BYTES_PER_SECOND = 128 << 10;
    private static final long STALL_GRACE = TimeUnit.SECONDS.toNanos(2);
    private static final AttributeKey<CallMemory> KEY = AttributeKey.valueOf(CallMemory.class, "KEY");

    private final Reservation standing;
    private final Reservation requests;
    private final Reservation response;

    /** What each request holds that has been parsed and not finished, oldest first. */
    private final Queue<Long> parsed = new ArrayDeque<>(1);

    private CompletableFuture<?> work = CompletableFuture.completedFuture(true);
    private boolean isArriving;
    private long arrivingSince;
    private long arrivedBytes;
    private long sendingBytes;
    private long sendingSince;

    CallMemory(MemoryBudget budget, ServiceRequestContext context) {
        standing = budget.open(Use.STANDING);
        requests = budget.open(Use.CALLS);
        response = budget.open(Use.CALLS);
        context.setAttr(KEY, this);
    }

    static CallMemory of(ServiceRequestContext context) {
        return Objects.requireNonNull(context.attr(KEY));
    }

    static long costOf(long bytes) {
        return bytes * COPIES;
    }

    static ApiException refusal() {
        return ApiException.unavailable("The server's memory is taken by other calls. Try again.");
    }

    /** Reserves what any call takes. */
    void begin() {
        grow(CALL_OVERHEAD);
    }

    /** For a call that stays open while it waits for messages. Such calls have a lower ceiling, so that acks still get in. */
    void stayOpen() {
        if (!standing.tryResize(CALL_OVERHEAD)) {
            throw ApiException.unavailable("The server has as many open streams and pulls as its heap has room for.");
        }
        requests.resize(requests.bytes() - CALL_OVERHEAD);
    }

    /** Reserves room for bytes of a request, before they are read. Returns what that costs. */
    long expect(long bytes) {
        return grow(costOf(bytes));
    }

    /** Reserves room for the objects of a request's values, before they are made. Returns what that costs. */
    long expectValues(int count) {
        return grow((long) count * VALUE_OVERHEAD);
    }

    /** Notes progress of the request that is being read. */
    void arrived(long bytes, boolean isComplete) {
        if (!isArriving && !isComplete) {
            arrivingSince = System.nanoTime();
            arrivedBytes = 0;
        }
        arrivedBytes += bytes;
        isArriving = !isComplete;
    }

    /** A stream's request has been parsed, and holds this much until {@link #finishRequests}. */
    void parsed(long cost) {
        parsed.add(cost);
        if (parsed.size() == BACKED_UP) {
            grow(CONNECTION_WINDOW);
        }
    }

    /** Frees a stream's oldest requests. */
    void finishRequests(int count) {
        long cost = 0;
        for (int i = 0; i < count && !parsed.isEmpty(); i++) {
            cost += (parsed.size() == BACKED_UP ? CONNECTION_WINDOW : 0) + parsed.remove();
        }
        requests.resize(requests.bytes() - cost);
    }

    /** Whether the request is large enough that it must stay counted for as long as anything refers to it. */
    boolean hasLargeRequest() {
        return requests.bytes() > 4 * CALL_OVERHEAD;
    }

    /** Keeps the request's memory until this work ends, even if the caller leaves sooner. */
    void holdUntil(CompletableFuture<?> handling) {
        work = handling;
    }

    /** Reserves room to build a response of this size. False if there is none now. */
    boolean reserveResponse(long bytes) {
        long cost = sendingBytes + costOf(bytes);
        if (cost > response.bytes() && bytes <= SMALL_RESPONSE) {
            response.resize(cost);
        }
        return cost <= response.bytes() || response.tryResize(cost);
    }

    /** The response has been handed to the network, which holds it until the client has read it. */
    void sending(long bytes, boolean isStreamed) {
        sendingSince = sendingBytes == 0 ? System.nanoTime() : sendingSince;
        sendingBytes += bytes;
        if (isStreamed) {
            response.resize(sendingBytes);
        }
    }

    /** One of a stream's responses has left. */
    void sent(long bytes) {
        sendingBytes -= bytes;
        sendingSince = System.nanoTime();
        response.resize(sendingBytes);
    }

    boolean isRequestStalled() {
        return isArriving && isSlow(arrivedBytes, arrivingSince);
    }

    boolean isResponseStalled() {
        return sendingBytes > SMALL_RESPONSE && isSlow(sendingBytes, sendingSince);
    }

    void close() {
        standing.close();
        response.close();
        Futures.whenDone(work, Runnable::run, result -> requests.close(), failure -> requests.close());
    }

    private static boolean isSlow(long bytes, long since) {
        return System.nanoTime() - since > STALL_GRACE + TimeUnit.SECONDS.toNanos(bytes) / SLOWEST_BYTES_PER_SECOND;
    }

    private long grow(long cost) {
        if (!requests.tryResize(requests.bytes() + cost)) {
            throw refusal();
        }
        return cost;
    }
}
