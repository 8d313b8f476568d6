package dev.sluice.internal.dispatch;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Holds the queues of waiting jobs, finished jobs and resting workers, and the counts that enforce the concurrency. Workers use
 * all of it without the lock.
 */
final class WorkerPoolState {
    final JobQueue queue = new JobQueue(JobQueue.CAPACITY);
    final FinishedJobs finished = new FinishedJobs();

    /** The workers that have found no job since the last step. */
    final Queue<Worker> resting = new ConcurrentLinkedQueue<>();

    final Queue<Worker> freeDedicated = new ConcurrentLinkedQueue<>();

    /** Counts the workers that are not resting, including those that are being woken. No more calls than that can be running. */
    final AtomicInteger awake = new AtomicInteger();

    /** Counts those of them that were woken and have not looked for a job yet. */
    final AtomicInteger waking = new AtomicInteger();

    /** While calls are quick, this is the one worker that takes jobs. */
    final AtomicReference<@Nullable Worker> soleTaker = new AtomicReference<>();

    volatile boolean callsAreQuick;

    /** It is zero once the pool is closed. */
    volatile int concurrency;

    /** A worker that takes the job with this number, or a later one, asks for a refill. */
    volatile long refillAt;

    /** A worker has asked for jobs. Other steps lease none ahead, so that this work stays on the workers' processors. */
    volatile boolean refillWanted;

    boolean mayTakeJob(Worker worker) {
        return awake.get() <= concurrency
                && (!callsAreQuick || soleTaker.get() == worker || soleTaker.compareAndSet(null, worker));
    }
}
