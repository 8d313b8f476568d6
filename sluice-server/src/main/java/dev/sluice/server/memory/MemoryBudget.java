package dev.sluice.server.memory;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Counts the heap that the server's work takes, and grants more only while it fits. Thread-safe, and never blocks.
 *
 * <p>Two rules keep one kind of work from starving another. Each {@link Use} has a ceiling, so messages that nobody acks
 * cannot take the room that calls need. And a reservation may grow only if as much stays free as its owner then holds, up to
 * a thirty-second of the heap, so large requests and messages always leave room for small ones.
 *
 * <p>Memory that comes free goes to the reservations that wait, in the order in which they came.
 */
public final class MemoryBudget {
    private static final long SHORTAGE_LASTS = Duration.ofSeconds(1).toNanos();
    private static final Use[] USES = Use.values();

    /** What memory is for. Each ceiling bounds its own use together with all those listed before it. */
    public enum Use {
        /** The fixed cost of running subscribers, open streams and waiting pulls. */
        STANDING(0, 2),
        /** Messages that are cached, that wait, or that are leased. */
        MESSAGES(1, 4),
        /** Requests and responses on their way, Kafka's answers to shared fetches among them. */
        CALLS(2, 5);

        private final int level;
        private final int eighthsOfHeap;

        Use(int level, int eighthsOfHeap) {
            this.level = level;
            this.eighthsOfHeap = eighthsOfHeap;
        }
    }

    private final long heap;
    private final LongSupplier nanoTime;
    private final long[] used = new long[USES.length];
    private final Set<Reservation> waiting = new LinkedHashSet<>();

    /** For each use, the least free room that any of its waiting reservations needs. It saves looking at them all. */
    private final long[] leastAwaited = new long[USES.length];

    private volatile boolean anyWaiting;
    private volatile long refusedAt;

    public MemoryBudget(long heap, LongSupplier nanoTime) {
        this.heap = heap;
        this.nanoTime = nanoTime;
        refusedAt = nanoTime.getAsLong() - SHORTAGE_LASTS;
    }

    public long heap() {
        return heap;
    }

    /** An empty reservation. */
    public Reservation open(Use use) {
        return new Reservation(use, null);
    }

    /** Whether a reservation waits, or was refused a moment ago. Those that hold memory idly should then give it up. */
    public boolean isShort() {
        return anyWaiting || nanoTime.getAsLong() - refusedAt < SHORTAGE_LASTS;
    }

    /** The bytes that are reserved for this use and for those listed before it. */
    public synchronized long used(Use use) {
        return used[use.level];
    }

    private boolean fits(Reservation reservation, long bytes) {
        long growth = reservation.growthTo(bytes);
        long ofOwner = bytes + (reservation.owner == null ? 0 : reservation.owner.bytes);
        return growth <= 0 || growth + spareFor(ofOwner) <= room(reservation.use);
    }

    private long spareFor(long bytes) {
        return Math.min(bytes, heap / 32);
    }

    private long room(Use use) {
        long room = Long.MAX_VALUE;
        for (int i = use.level; i < USES.length; i++) {
            room = Math.min(room, ceiling(USES[i], use) - used[i]);
        }
        return room;
    }

    /** When messages fill their ceiling, new streams get a little more, since only they can take those messages away. Any more would keep out the largest publish. */
    private long ceiling(Use of, Use asking) {
        long extra = of == Use.MESSAGES && asking == Use.STANDING ? heap / 100 : 0;
        return heap / 8 * of.eighthsOfHeap + extra;
    }

    /** It leaves the owner's memory out, which may shrink at any time. */
    private void noteAwaited(Reservation reservation) {
        long growth = reservation.growthTo(reservation.wanted);
        long needed = growth <= 0 ? Long.MIN_VALUE : growth + spareFor(reservation.wanted);
        leastAwaited[reservation.use.level] = Math.min(leastAwaited[reservation.use.level], needed);
    }

    private void count(Reservation reservation, long bytes) {
        for (int i = reservation.use.level; i < USES.length; i++) {
            used[i] += reservation.growthTo(bytes);
        }
        reservation.bytes = bytes;
        if (reservation.wanted > 0) {
            noteAwaited(reservation);
        }
    }

    /** Returns the callbacks of those that got their memory, to be run without the lock. */
    private List<Runnable> serveWaiting() {
        if (waiting.isEmpty() || Arrays.stream(USES).allMatch(use -> room(use) < leastAwaited[use.level])) {
            return List.of();
        }
        Arrays.fill(leastAwaited, Long.MAX_VALUE);
        List<Runnable> granted = new ArrayList<>();
        for (Iterator<Reservation> queue = waiting.iterator(); queue.hasNext(); ) {
            Reservation next = queue.next();
            if (fits(next, next.wanted)) {
                long size = Math.max(next.bytes, next.wanted);
                next.grantedAt = nanoTime.getAsLong();
                count(next, size);
                next.wanted = 0;
                granted.add(next.onGrant);
                queue.remove();
            } else {
                noteAwaited(next);
            }
        }
        anyWaiting = !waiting.isEmpty();
        return granted;
    }

    /** Some of the budget, in one holder's hands. */
    public final class Reservation implements AutoCloseable {
        private final Use use;
        private final @Nullable Reservation owner;
        private volatile long bytes;
        private volatile long wanted;
        private volatile long grantedAt;
        private Runnable onGrant = () -> {};
        private boolean closed;

        private Reservation(Use use, @Nullable Reservation owner) {
            this.use = use;
            this.owner = owner;
        }

        /** Another reservation of the same holder. It must leave as much free as the two hold together. */
        public Reservation openBeside() {
            return new Reservation(use, this);
        }

        public long bytes() {
            return bytes;
        }

        /** Changes the size if the budget has room. Shrinking always succeeds. */
        public boolean tryResize(long size) {
            if (size <= bytes) {
                resize(size);
                return true;
            }
            synchronized (MemoryBudget.this) {
                long asked = attainable(size);
                if (closed || !fits(this, asked)) {
                    refusedAt = closed ? refusedAt : nanoTime.getAsLong();
                    return false;
                }
                count(this, size);
                return true;
            }
        }

        /** Changes the size whether or not it fits, for memory that is in use already. */
        public void resize(long size) {
            if (size == bytes) {
                return;
            }
            List<Runnable> granted;
            synchronized (MemoryBudget.this) {
                boolean shrinks = size < bytes;
                count(this, closed ? 0 : size);
                granted = shrinks ? serveWaiting() : List.of();
            }
            granted.forEach(Runnable::run);
        }

        /** Joins the queue for this size. The callback runs on any thread once it is granted, and must not block. */
        public void await(long size, Runnable callback) {
            List<Runnable> granted;
            synchronized (MemoryBudget.this) {
                wanted = attainable(size);
                onGrant = callback;
                waiting.add(this);
                anyWaiting = true;
                noteAwaited(this);
                granted = serveWaiting();
            }
            granted.forEach(Runnable::run);
        }

        /** Frees what is beyond this size, unless the wait has just ended in a grant. */
        public void shrinkWhileWaiting(long size) {
            List<Runnable> granted = List.of();
            synchronized (MemoryBudget.this) {
                if (wanted > 0 && size < bytes) {
                    count(this, size);
                    granted = serveWaiting();
                }
            }
            granted.forEach(Runnable::run);
        }

        public boolean isWaiting() {
            return wanted > 0;
        }

        /** Nanoseconds since the latest wait ended in a grant. */
        public long sinceGrant() {
            return nanoTime.getAsLong() - grantedAt;
        }

        public void stopWaiting() {
            synchronized (MemoryBudget.this) {
                wanted = 0;
                waiting.remove(this);
                anyWaiting = !waiting.isEmpty();
            }
        }

        /** Frees all of it, for good. */
        @Override
        public void close() {
            synchronized (MemoryBudget.this) {
                closed = true;
                stopWaiting();
            }
            resize(0);
        }

        private long growthTo(long size) {
            return counted(size) - counted(bytes);
        }

        /** One call counts as no more than messages always leave free, so that they cannot keep the largest call out. */
        private long counted(long size) {
            return use == Use.CALLS ? Math.min(size, heap / 10) : size;
        }

        /** A size that could never fit would wait for ever, so it is granted as soon as a sixth of the heap is free. */
        private long attainable(long size) {
            return Math.min(size, heap / 6);
        }
    }
}
