package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.runtime.Dispatcher;
import dev.sluice.internal.runtime.EngineLock;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs handler calls on as few workers as will keep up, without making them wait for the lock.
 *
 * <p>Whoever holds the lock settles the finished jobs, leases new ones into a queue, and wakes workers for them. A worker hands
 * in its job and takes the next from the queue. When the queue runs low it asks for a step, which it runs itself if the lock is
 * free. A job checks just before its call that its partition may still deliver, so a job that was leased before a pause, a seek
 * or the loss of its partition is never begun.
 *
 * <p>A key's messages go one at a time, so the key with the longest backlog decides when the last message is done. Among
 * thousands of workers, each of its calls would wait for a processor behind all the others. A worker that takes such a critical
 * job therefore hands it to a dedicated worker, whose platform thread the operating system runs as soon as it can go on. That
 * worker alone waits for the lock, to lease the key's next message.
 */
public final class WorkerPool implements Dispatcher, Worker.Leasing {
    /** When a job has waited this long, those in the queue go back to the engine, so that their leases do not run. */
    private static final long CANCEL = TimeUnit.MILLISECONDS.toNanos(20);

    private static final long RETIRE = TimeUnit.MINUTES.toNanos(1);
    private static final int DEDICATED_WORKERS = 4;

    private final EngineLock lock;
    private final JobFactory jobs;
    private final WorkerBoard board = new WorkerBoard();
    private final JobQueue queue = board.queue;

    // These are used only in steps of the engine.
    private final WorkerPolicy policy = new WorkerPolicy();
    private final BiConsumer<Engine, Job> settle = this::settle;

    /** The most recently used worker is first, so that spare ones grow old and retire. */
    private final ArrayDeque<Worker> idle = new ArrayDeque<>();

    private int unsettled;
    private int prefetch;
    private boolean inWorkersStep;
    private boolean workWaits;
    private long settled;
    private long lastProgress;
    private long movedAt;

    /** So many jobs had been added at this time, which tells how long the oldest in the queue has waited. */
    private long markedJobs;

    private long markedAt;

    public WorkerPool(JobFactory jobs, int concurrency) {
        this.jobs = jobs;
        board.concurrency = concurrency;
        lock = jobs.context.lock;
        jobs.setConcurrency(concurrency);
        for (int i = 0; i < DEDICATED_WORKERS; i++) {
            board.freeDedicated.add(new Worker(lock, board, this, true));
        }
    }

    @Override
    public void setConcurrency(Engine engine, int calls) {
        if (board.concurrency > 0) {
            board.concurrency = calls;
            jobs.setConcurrency(calls);
            cancelQueued(engine);
        }
    }

    @Override
    public void close(Engine engine) {
        board.concurrency = 0;
        for (Worker worker = board.freeDedicated.poll(); worker != null; worker = board.freeDedicated.poll()) {
            worker.retire();
        }
        cancelQueued(engine);
    }

    @Override
    public void beforeStep(Engine engine) {
        board.finished.drain(engine, settle);
    }

    private void settle(Engine engine, Job job) {
        job.settle(engine);
        unsettled--;
        settled++;
        if (job.hasStarted()) {
            policy.finished(job.messages() == 1 ? job.nanos : job.nanos / job.messages());
        }
    }

    private void cancelQueued(Engine engine) {
        for (Job job = queue.poll(); job != null; job = queue.poll()) {
            settle(engine, job);
        }
    }

    @Override
    public void afterStep(Engine engine) {
        long now = engine.now();
        collectIdleWorkers(now);
        int onTheirWay = board.waking.get();
        int busy = Math.max(0, board.awake.get() - onTheirWay);
        noticeStall(now, busy);
        cancelOldJobs(engine, onTheirWay);
        if (board.callsAreQuick != policy.areCallsQuick(now)) {
            board.callsAreQuick = policy.areCallsQuick(now);
        }
        prefetch = Math.min(policy.prefetch(now, busy), jobs.maxPrefetch());
        int mayWake = policy.mayWake(now, board.concurrency, busy, onTheirWay, board.soleTaker.get() != null);
        int queued = fill(engine, onTheirWay + mayWake);
        boolean leftToTheTaker = mayWake + onTheirWay == 0 && busy < board.concurrency && engine.mayHaveWork();
        for (; mayWake > 0 && onTheirWay < queued; mayWake--, onTheirWay++) {
            wakeWorker();
        }
        workWaits = queued > onTheirWay || leftToTheTaker;
        if (workWaits) {
            engine.wakeBy(movedAt + policy.stallTimeout(now));
        }
    }

    /** Leases a job for each of so many workers, and more ahead if a worker has asked. Returns how many are then queued. */
    private int fill(Engine engine, int workers) {
        if (board.refillWanted) {
            board.refillWanted = false;
            inWorkersStep = true;
        }
        int wanted = workers + (inWorkersStep ? prefetch : 0);
        inWorkersStep = false;
        queue.clearTaken();
        long taken = queue.taken();
        int queued = (int) (queue.added() - taken);
        for (Job job; queued < wanted && hasRoom() && (job = lease(engine, queued >= workers)) != null; queued++) {
            queue.add(job);
        }
        if (queued > 0) {
            board.refillAt = taken + (queued + 1) / 2;
        }
        return queued;
    }

    private boolean hasRoom() {
        return unsettled - board.concurrency < (jobs.endsWithItsWorker() ? prefetch : 0);
    }

    @Override
    public @Nullable Job nextJob(Engine engine) {
        inWorkersStep = true;
        Job queued = queue.poll();
        return queued == null && hasRoom() ? lease(engine, false) : queued;
    }

    @Override
    public @Nullable Job leaseCriticalAfter(Engine engine, Job done) {
        settle(engine, done);
        engine.putFirst(done.firstEntry());
        Job next = board.awake.get() <= board.concurrency ? lease(engine, false) : null;
        if (next != null && !next.critical) {
            queue.add(next);
            return null;
        }
        return next;
    }

    private @Nullable Job lease(Engine engine, boolean ahead) {
        Job job = board.concurrency > 0 && engine.mayHaveWork() ? jobs.lease(engine, ahead) : null;
        if (job != null) {
            unsettled++;
            job.critical = !board.callsAreQuick
                    && jobs.endsWithItsWorker()
                    && policy.isCritical(job.firstEntry().keyBacklog(), board.awake.get());
        }
        return job;
    }

    /** Replaces the sole taker if work has waited for a while, with no job taken or finished. */
    private void noticeStall(long now, int busy) {
        long progress = queue.taken() + settled;
        if (progress != lastProgress || !workWaits) {
            lastProgress = progress;
            movedAt = now;
        } else if (now - movedAt >= policy.stallTimeout(now)) {
            movedAt = now;
            board.soleTaker.set(null);
            policy.stalled(now, busy);
        }
    }

    private void cancelOldJobs(Engine engine, int onTheirWay) {
        long now = engine.now();
        long taken = queue.taken();
        if (taken >= markedJobs || queue.added() - taken <= onTheirWay) {
            markedJobs = queue.added();
            markedAt = now;
        } else if (now - markedAt >= CANCEL) {
            cancelQueued(engine);
        }
    }

    private void collectIdleWorkers(long now) {
        for (Worker worker = board.resting.poll(); worker != null; worker = board.resting.poll()) {
            worker.idleSince = now;
            idle.addFirst(worker);
        }
        while (!idle.isEmpty() && (board.concurrency == 0 || now - idle.getLast().idleSince > RETIRE)) {
            idle.removeLast().retire();
        }
    }

    private void wakeWorker() {
        Worker worker = idle.isEmpty() ? new Worker(lock, board, this, false) : idle.removeFirst();
        board.waking.incrementAndGet();
        board.awake.incrementAndGet();
        lock.later(worker.call());
    }
}
