package dev.sluice.internal.dispatch;

import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Holds the jobs that wait for a worker, oldest first. Only the lock's holder adds to it. Any thread may take from it. */
final class JobQueue {
    static final int CAPACITY = 4096;

    private final @Nullable Job[] slots;
    private final AtomicLong taken = new AtomicLong();
    private final AtomicLong added = new AtomicLong();
    private long cleared;

    /** The capacity must be a power of two. */
    JobQueue(int capacity) {
        slots = new Job[capacity];
    }

    /** The queue must not be full. */
    void add(Job job) {
        long position = added.getPlain();
        if (position - cleared == slots.length) {
            clearTaken();
        }
        slots[slot(position)] = job;
        added.setRelease(position + 1);
    }

    /** Lets go of the jobs that were taken. A taker cannot do that itself, because its slot may be in use again by then. */
    void clearTaken() {
        for (long end = taken.get(); cleared < end; cleared++) {
            slots[slot(cleared)] = null;
        }
    }

    @Nullable
    Job poll() {
        for (long position = taken.get(); position < added.get(); position = taken.get()) {
            Job job = slots[slot(position)];
            if (taken.compareAndSet(position, position + 1)) {
                return job;
            }
        }
        return null;
    }

    /** Returns how many jobs have ever been taken. */
    long taken() {
        return taken.get();
    }

    long added() {
        return added.get();
    }

    private int slot(long position) {
        return (int) position & (slots.length - 1);
    }
}
