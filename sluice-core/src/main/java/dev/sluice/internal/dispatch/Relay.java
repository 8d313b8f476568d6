package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.hub.Hub;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A small stock of jobs, leased ahead, that workers swap their finished ones for without the lock.
 *
 * <p>It is in use only while thousands of workers finish 100,000 calls a second. The lock's holder is then often preempted,
 * and every other worker would stop behind it. Only {@link #swap} and {@link #size} work without the lock.
 */
final class Relay {
    private static final int MOST_STOCK = 512;
    private static final int LEAST_STOCK = 100;
    private static final int JOBS_PER_RESTOCK = 64;

    /** The stock counts against the concurrency, so it is kept to a small part of it. */
    private static final int WORKERS_PER_JOB = 20;

    private static final long REVIEW = TimeUnit.MILLISECONDS.toNanos(10);

    /** The calls between reviews at which it comes into use. It goes when its stock no longer turns over between them. */
    private static final int BRISK = 1_000;

    private final Work work;
    private final Hub hub;
    private final Engine engine;
    private final Queue<Job> stock = new ConcurrentLinkedQueue<>();
    private final AtomicReference<@Nullable Job> finished = new AtomicReference<>();
    private volatile int size;

    /** Jobs in stock, and finished ones that were swapped for them and are not yet settled. */
    private int held;

    private int stocked;
    private long reviewedAt;
    private long deliveredThen;

    Relay(Work work) {
        this.work = work;
        hub = work.desk.hub;
        engine = hub.engine;
    }

    int size() {
        return size;
    }

    /** Returns null, and leaves the finished job with the caller, if the stock is empty. */
    @Nullable
    Job swap(Job done) {
        Job next = size == 0 ? null : stock.poll();
        if (next != null) {
            do {
                done.earlier = finished.get();
            } while (!finished.compareAndSet(done.earlier, done));
            // Whoever leaves the lock turns the relay, so if it is taken there is nothing to do.
            if (next.cue && hub.tryLock(hub.now())) {
                hub.unlock();
            }
        }
        return next;
    }

    /** Settles the finished jobs, and fills the stock up as far as there are free slots for it. */
    void turn(int slots) {
        if (held == 0 && size == 0) {
            return;
        }
        for (Job done = finished.getAndSet(null), earlier; done != null; done = earlier) {
            earlier = done.earlier;
            done.earlier = null;
            done.finish();
            held--;
        }
        for (Job job; held < Math.min(size, slots) && (job = work.take()) != null; held++) {
            job.cue = ++stocked % JOBS_PER_RESTOCK == 0;
            stock.add(job);
        }
        engine.wakeBy(reviewedAt + REVIEW);
    }

    /** A job that was still in stock when the relay went out of use. */
    @Nullable
    Job leftOver() {
        Job job = held > 0 && size == 0 ? stock.poll() : null;
        held -= job == null ? 0 : 1;
        return job;
    }

    /** Has the timer come by, if this many busy workers could make the relay worth using. */
    void watch(int busy) {
        if (busy >= LEAST_STOCK * WORKERS_PER_JOB) {
            engine.wakeBy(reviewedAt + REVIEW);
        }
    }

    /** Sizes the stock by the recent pace. Returns how many left-over jobs need a worker. */
    int review(int busy) {
        long elapsed = engine.now() - reviewedAt;
        if (elapsed >= REVIEW) {
            long pace = (engine.leases.delivered() - deliveredThen) * REVIEW / elapsed;
            int wanted = Math.min(MOST_STOCK, busy / WORKERS_PER_JOB);
            // It is kept through a dip in the pace, which is just when the workers would pile up at the lock.
            boolean inUse = size > 0 ? pace >= size && busy >= 2 * size : pace >= BRISK && wanted >= LEAST_STOCK;
            size = inUse ? Math.max(size, wanted) : 0;
            reviewedAt = engine.now();
            deliveredThen = engine.leases.delivered();
        }
        return size == 0 && held > 0 ? stock.size() : 0;
    }
}
