package dev.sluice.server.subscriber;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.memory.MemoryBudget.Reservation;
import io.grpc.Status.Code;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Says how many subscriptions the heap has room for, and divides the memory for messages among those that run. Thread-safe.
 *
 * <p>A subscriber that holds no message needs little, so among many the memory goes to the busy ones. The shares may add up to more
 * than there is for a second, and the server's budget still bounds what is taken.
 */
final class SubscriberBudget {
    /** A server takes one subscription for each so much of its heap, which is 10,000 in a gigabyte. */
    private static final long HEAP_PER_SUBSCRIPTION = 100 << 10;

    /** The heap of a subscriber that holds no message. */
    private static final long SUBSCRIBER_BYTES = 16 << 10;

    /** Up to this many subscribers, each has an equal share, busy or not. */
    private static final int FEW = 16;

    /** A share that is smaller than this part of the memory would slow a subscription down in the second in which it wakes. */
    private static final int SMALLEST_IDLE_PART = 256;

    private final MemoryBudget memory;
    private final long messageMemory;
    private final AtomicInteger running = new AtomicInteger();
    private volatile int busy;

    SubscriberBudget(MemoryBudget memory, long messageMemory) {
        this.memory = memory;
        this.messageMemory = messageMemory;
    }

    /** Throws RESOURCE_EXHAUSTED unless so many servers like this one could run more than these subscriptions. */
    void requireRoom(int subscriptions, int servers) {
        long most = memory.heap() / HEAP_PER_SUBSCRIPTION * Math.max(1, servers);
        if (subscriptions >= most) {
            throw new ApiException(
                    Code.RESOURCE_EXHAUSTED,
                    "There is room for " + most + " subscriptions: one for each " + (HEAP_PER_SUBSCRIPTION >> 10)
                            + " KiB of each server's heap. Delete some, raise the heap, or add a server.");
        }
    }

    /** Counts one more running subscriber, and returns what to run once it has ended. */
    Runnable admit() {
        Reservation fixedCost = memory.open(MemoryBudget.Use.STANDING);
        if (!fixedCost.tryResize(SUBSCRIBER_BYTES)) {
            throw ApiException.unavailable("The server runs as many subscriptions as its heap has room for.");
        }
        running.incrementAndGet();
        return () -> {
            fixedCost.close();
            running.decrementAndGet();
        };
    }

    /** So many subscribers have held messages lately. */
    void countBusy(int count) {
        busy = count;
    }

    boolean sharesEqually() {
        return running.get() <= FEW;
    }

    /** Returns the bytes of messages that one subscriber may hold. */
    long share(boolean isBusy) {
        int all = running.get();
        int parts = isBusy ? Math.max(busy, Math.min(all, FEW)) : Math.min(all, SMALLEST_IDLE_PART);
        return messageMemory / Math.max(1, parts);
    }
}
