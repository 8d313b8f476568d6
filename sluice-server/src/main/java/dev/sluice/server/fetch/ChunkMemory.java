package dev.sluice.server.fetch;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.memory.MemoryBudget.Reservation;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Charges the chunks of all partitions to the budget, and drops the least recently used when they take too much or others need the room. Thread-safe. */
final class ChunkMemory {
    private static final long MOST = 256 << 20;

    private final MemoryBudget budget;
    private final Reservation reservation;
    private final long limit;

    @GuardedBy("this")
    private final Map<Chunk, PartitionCache> byLastUse = new LinkedHashMap<>(16, 0.75f, true);

    private volatile long bytes;

    /** The part that no cursor has begun. The rest is only kept in case it is wanted again. */
    private final AtomicLong unreadBytes = new AtomicLong();

    ChunkMemory(MemoryBudget budget) {
        this.budget = budget;
        reservation = budget.open(MemoryBudget.Use.MESSAGES);
        limit = Math.min(MOST, budget.heap() / 8);
    }

    boolean mayReadAhead() {
        return unreadBytes.get() < limit / 4 && !budget.isShort();
    }

    void countUnread(long change) {
        unreadBytes.addAndGet(change);
    }

    synchronized void add(Chunk chunk, PartitionCache cache) {
        byLastUse.put(chunk, cache);
        bytes = bytes + chunk.bytes();
    }

    /** The map is in order of access, so a look-up makes the chunk the last to be dropped. */
    synchronized void touch(Chunk chunk) {
        var unused = byLastUse.get(chunk);
    }

    synchronized void remove(Chunk chunk) {
        if (byLastUse.remove(chunk) != null) {
            bytes = bytes - chunk.bytes();
        }
    }

    /** Call it with no cache's lock held. */
    void trim() {
        for (var oldest = excess(); oldest != null; oldest = excess()) {
            oldest.getValue().drop(oldest.getKey());
        }
        reservation.resize(bytes);
    }

    private synchronized Map.@Nullable Entry<Chunk, PartitionCache> excess() {
        if (bytes <= (budget.isShort() ? limit / 16 : limit)) {
            return null;
        }
        var oldest = byLastUse.entrySet().iterator().next();
        return Map.entry(oldest.getKey(), oldest.getValue());
    }
}
