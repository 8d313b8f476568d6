package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.runtime.EngineLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Takes jobs and calls the handler. Each step ends one job, if there is one, and prepares the next. */
final class Worker implements StepMachine {
    private static final int JOBS_PER_YIELD = 1 << 13;

    /** What a worker may do in a step of the engine that it runs itself. */
    interface Leasing {
        /** Returns null if no job is ready, or there is no room for one. */
        @Nullable
        Job nextJob(Engine engine);

        /** Settles a dedicated worker's job. Returns the next job if that is critical too, and otherwise null. */
        @Nullable
        Job leaseCriticalAfter(Engine engine, Job done);
    }

    /** The job whose handler the next step calls. */
    @Nullable
    Job job;

    // Written by WorkerPool.
    long idleSince;

    private final EngineLock lock;
    private final WorkerBoard board;
    private final Leasing leasing;
    private final Scheduler.Task task;
    private final Runnable wake;
    private final Function<Engine, @Nullable Job> leaseOrRest = this::leaseOrRest;

    /** It runs only critical jobs, on a platform thread. */
    private final boolean dedicated;

    private volatile @Nullable Job handedOver;
    private volatile boolean everCalled;
    private volatile boolean called;
    private volatile boolean retired;
    private boolean resting = true;
    private int jobsDone;
    private long now;

    Worker(EngineLock lock, WorkerBoard board, Leasing leasing, boolean dedicated) {
        this.lock = lock;
        this.board = board;
        this.leasing = leasing;
        this.dedicated = dedicated;
        task = lock.scheduler.worker(this, dedicated);
        wake = task::wake;
    }

    /** Has a resting worker look for a job. The caller must run the result, but not with the lock held. */
    Runnable call() {
        everCalled = true;
        called = true;
        return wake;
    }

    /** Has a resting worker end. Call it during a step. */
    void retire() {
        retired = true;
        if (everCalled) {
            lock.later(wake);
        }
    }

    @Override
    public long step() {
        if (job != null) {
            job.call();
            job = after(job);
        } else if (called) {
            job = arrive();
        }
        while (job != null && !(job.attach(task) && job.prepare(now))) {
            job = after(job);
        }
        return job != null ? 0 : mayEnd() ? DONE : UNTIL_WOKEN;
    }

    /** After closing there may be no further step to retire it, so it ends by itself unless somebody is about to call it. */
    private boolean mayEnd() {
        return retired || (board.concurrency == 0 && (dedicated ? board.freeDedicated.remove(this) : !called));
    }

    private @Nullable Job arrive() {
        called = false;
        resting = false;
        now = lock.now();
        if (dedicated) {
            Job first = handedOver;
            handedOver = null;
            return first;
        }
        // The last worker to arrive has the next ones woken, in case its own call blocks.
        return next(board.waking.decrementAndGet() == 0 && !board.callsAreQuick);
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private @Nullable Job after(Job done) {
        long began = now;
        now = lock.now();
        done.detach(now - began);
        if (dedicated) {
            Job next = lock.call(engine -> restUnless(leasing.leaseCriticalAfter(engine, done)));
            now = lock.now();
            return next;
        }
        done.handIn(board.finished);
        // A virtual thread that never blocks would keep its carrier from the application's own virtual threads.
        if (++jobsDone % JOBS_PER_YIELD == 0) {
            Thread.yield();
            now = lock.now();
        }
        return next(false);
    }

    private @Nullable Job next(boolean needsStep) {
        Job next = null;
        if (board.mayTakeJob(this)) {
            next = board.queue.poll();
            if (next == null) {
                next = lock.tryCall(now, leaseOrRest);
                now = lock.now();
            } else if (needsStep || board.queue.taken() >= board.refillAt) {
                requestRefill();
                now = lock.now();
            }
        }
        Worker other = next != null && next.critical ? board.freeDedicated.poll() : null;
        if (other != null) {
            // The other takes this worker's place among those that are awake.
            other.handedOver = next;
            other.call().run();
            rest();
            requestRefill();
            return null;
        }
        if (next == null && !resting) {
            restUnless(null);
            requestRefill();
        }
        return next;
    }

    /** The step has just settled this worker's last job, so that key's next message can go straight to it. */
    private @Nullable Job leaseOrRest(Engine engine) {
        return restUnless(leasing.nextJob(engine));
    }

    private void requestRefill() {
        board.refillWanted = true;
        lock.requestStep();
    }

    private @Nullable Job restUnless(@Nullable Job next) {
        if (next == null) {
            board.awake.decrementAndGet();
            rest();
        }
        return next;
    }

    private void rest() {
        resting = true;
        board.soleTaker.compareAndSet(this, null);
        (dedicated ? board.freeDedicated : board.resting).add(this);
    }
}
