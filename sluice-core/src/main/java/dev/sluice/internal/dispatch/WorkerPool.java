package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.runtime.Dispatcher;
import dev.sluice.internal.runtime.EngineLock;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Function;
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
public final class WorkerPool implements Dispatcher {
    /** When a job has waited this long, those in the queue go back to the engine, so that their leases do not run. */
    private static final long CANCEL = TimeUnit.MILLISECONDS.toNanos(20);

    private static final long RETIRE = TimeUnit.MINUTES.toNanos(1);
    private static final int DEDICATED_WORKERS = 4;
    private static final int JOBS_PER_YIELD = 1 << 13;

    private final EngineLock lock;
    private final JobFactory jobs;

    // Workers use these without the lock.
    private final JobQueue queue = new JobQueue(JobQueue.CAPACITY);
    private final FinishedJobs finished = new FinishedJobs();
    private final Queue<Worker> resting = new ConcurrentLinkedQueue<>();
    private final Queue<Worker> freeDedicated = new ConcurrentLinkedQueue<>();
    private final AtomicInteger awake = new AtomicInteger();
    private final AtomicInteger waking = new AtomicInteger();

    /** While calls are quick, this is the one worker that takes jobs. */
    private final AtomicReference<@Nullable Worker> taker = new AtomicReference<>();

    private volatile boolean quick;
    private volatile int concurrency;

    /** A worker that takes the job with this number, or a later one, asks for a step. */
    private volatile long refillAt;

    /** A worker has asked for jobs. Other steps lease none ahead, so that the work stays on the workers' processors. */
    private volatile boolean refillWanted;

    // These need the lock.
    private final WorkerPolicy policy = new WorkerPolicy();
    private final BiConsumer<Engine, Job> settle = this::settle;

    /** The most recently used worker is first, so that spare ones grow old and retire. */
    private final ArrayDeque<Worker> idle = new ArrayDeque<>();

    private int unsettled;
    private int prefetch;
    private long lastTaken;
    private long movedAt;
    private long stalledAt;

    /** So many jobs had been added at this time, which tells how long the oldest in the queue has waited. */
    private long markedJobs;

    private long markedAt;

    public WorkerPool(JobFactory jobs, int concurrency) {
        this.jobs = jobs;
        this.concurrency = concurrency;
        lock = jobs.context.lock;
        jobs.setConcurrency(concurrency);
        for (int i = 0; i < DEDICATED_WORKERS; i++) {
            freeDedicated.add(new Worker(true));
        }
    }

    @Override
    public void setConcurrency(Engine engine, int calls) {
        if (concurrency > 0) {
            concurrency = calls;
            jobs.setConcurrency(calls);
            cancelQueued(engine);
        }
    }

    @Override
    public void close(Engine engine) {
        concurrency = 0;
        for (Worker worker = freeDedicated.poll(); worker != null; worker = freeDedicated.poll()) {
            lock.later(worker.now == 0 ? () -> {} : worker.wake);
        }
        cancelQueued(engine);
    }

    @Override
    public void beforeStep(Engine engine) {
        finished.drain(engine, settle);
    }

    private void settle(Engine engine, Job job) {
        job.settle(engine);
        unsettled--;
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
        int onTheirWay = waking.get();
        int busy = Math.max(0, awake.get() - onTheirWay);
        noticeStall(engine, onTheirWay, busy);
        if (quick != policy.areCallsQuick(now)) {
            quick = policy.areCallsQuick(now);
        }
        prefetch = Math.min(policy.prefetch(now, busy), jobs.maxPrefetch());
        int mayWake = policy.mayWake(now, concurrency, busy, onTheirWay, taker.get() != null);
        // One job waits even for busy workers, if there is a slot for it. That is how a stall is noticed.
        int queued = fill(engine, Math.max(1, (refillWanted ? prefetch : 0) + onTheirWay + mayWake));
        refillWanted = false;
        for (; mayWake > 0 && onTheirWay < queued; mayWake--, onTheirWay++) {
            wakeWorker();
        }
        if (queued > onTheirWay) {
            engine.wakeBy(Math.max(movedAt, stalledAt) + policy.stallTimeout(now));
        }
    }

    /** Returns how many jobs the queue then has. */
    private int fill(Engine engine, int wanted) {
        queue.clearTaken();
        long taken = queue.taken();
        int queued = (int) (queue.added() - taken);
        for (Job job; queued < wanted && (job = lease(engine, hasRoom())) != null; queued++) {
            queue.add(job);
        }
        if (queued > 0) {
            refillAt = taken + (queued + 1) / 2;
        }
        return queued;
    }

    private boolean hasRoom() {
        return concurrency > 0 && unsettled - concurrency < (jobs.endsWithItsWorker() ? prefetch : 0);
    }

    private @Nullable Job lease(Engine engine, boolean hasRoom) {
        Job job = hasRoom && engine.mayHaveWork() ? jobs.lease(engine) : null;
        if (job != null) {
            unsettled++;
            job.critical = !quick && jobs.endsWithItsWorker() && policy.isCritical(job.firstEntry().keyBacklog(), awake.get());
        }
        return job;
    }

    private void requestRefill() {
        refillWanted = true;
        lock.requestStep();
    }

    private void noticeStall(Engine engine, int onTheirWay, int busy) {
        long now = engine.now();
        long taken = queue.taken();
        if (taken != lastTaken || queue.added() - taken <= onTheirWay) {
            lastTaken = taken;
            movedAt = now;
        } else if (now - Math.max(movedAt, stalledAt) >= policy.stallTimeout(now)) {
            stalledAt = now;
            taker.set(null);
            policy.stalled(now, busy);
        }
        if (taken >= markedJobs || queue.added() - taken <= onTheirWay) {
            markedJobs = queue.added();
            markedAt = now;
        } else if (now - markedAt >= CANCEL) {
            cancelQueued(engine);
        }
    }

    private void collectIdleWorkers(long now) {
        for (Worker worker = resting.poll(); worker != null; worker = resting.poll()) {
            worker.idleSince = now;
            idle.addFirst(worker);
        }
        while (!idle.isEmpty() && (concurrency == 0 || now - idle.getLast().idleSince > RETIRE)) {
            Worker worker = idle.removeLast();
            worker.retired = true;
            lock.later(worker.wake);
        }
    }

    private void wakeWorker() {
        Worker worker = idle.isEmpty() ? new Worker(false) : idle.removeFirst();
        waking.incrementAndGet();
        awake.incrementAndGet();
        worker.called = true;
        lock.later(worker.wake);
    }

    /** Each step ends one job, if there is one, and prepares the next. */
    final class Worker implements StepMachine {
        private final Scheduler.Task task;
        private final Runnable wake;
        private final Function<Engine, @Nullable Job> leaseOrRest = this::leaseOrRest;
        private final boolean dedicated;
        private volatile @Nullable Job handedOver;
        private volatile boolean called;
        private volatile boolean retired;
        private long idleSince;
        private boolean atRest = true;
        private int jobsDone;
        private long now;

        /** The job whose handler the next step calls. */
        @Nullable
        Job job;

        Worker(boolean dedicated) {
            this.dedicated = dedicated;
            task = lock.scheduler.worker(this, dedicated);
            wake = task::wake;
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
            return job != null ? 0 : (retired || concurrency == 0) && !called ? DONE : UNTIL_WOKEN;
        }

        private @Nullable Job arrive() {
            called = false;
            atRest = false;
            now = lock.now();
            if (dedicated) {
                Job first = handedOver;
                handedOver = null;
                return first;
            }
            // The last worker to arrive has the next ones woken, in case its own call blocks.
            return next(waking.decrementAndGet() == 0 && !quick);
        }

        @SuppressWarnings("ThreadPriorityCheck")
        private @Nullable Job after(Job done) {
            long began = now;
            now = lock.now();
            done.detach(now - began);
            if (dedicated) {
                Job next = lock.call(engine -> leaseCriticalOrRest(engine, done));
                now = lock.now();
                return next;
            }
            done.handIn(finished);
            // A virtual thread that never blocks would keep its carrier from the application's own virtual threads.
            if (++jobsDone % JOBS_PER_YIELD == 0) {
                Thread.yield();
                now = lock.now();
            }
            return next(false);
        }

        private @Nullable Job next(boolean needsStep) {
            Job next = null;
            if (awake.get() <= concurrency && (!quick || taker.get() == this || taker.compareAndSet(null, this))) {
                next = queue.poll();
                if (next == null) {
                    next = lock.tryCall(now, leaseOrRest);
                    now = lock.now();
                } else if (needsStep || queue.taken() >= refillAt) {
                    requestRefill();
                    now = lock.now();
                }
            }
            if (next != null && next.critical && handOver(next)) {
                return null;
            }
            if (next == null && !atRest) {
                rest();
                requestRefill();
            }
            return next;
        }

        /** The step has just settled this worker's last job, so that key's next message can go straight to it. */
        private @Nullable Job leaseOrRest(Engine engine) {
            refillWanted = true;
            Job next = queue.poll();
            next = next == null ? lease(engine, hasRoom()) : next;
            if (next == null) {
                rest();
            }
            return next;
        }

        /** Gives the job to a dedicated worker, if one is free, and with it this worker's place among those awake. */
        private boolean handOver(Job critical) {
            Worker other = freeDedicated.poll();
            if (other != null) {
                other.handedOver = critical;
                other.called = true;
                other.task.wake();
                atRest = true;
                taker.compareAndSet(this, null);
                resting.add(this);
                requestRefill();
            }
            return other != null;
        }

        private @Nullable Job leaseCriticalOrRest(Engine engine, Job done) {
            settle(engine, done);
            engine.putFirst(done.firstEntry());
            Job next = awake.get() <= concurrency ? lease(engine, true) : null;
            if (next != null && next.critical) {
                return next;
            }
            if (next != null) {
                queue.add(next);
            }
            rest();
            return null;
        }

        private void rest() {
            atRest = true;
            taker.compareAndSet(this, null);
            awake.decrementAndGet();
            (dedicated ? freeDedicated : resting).add(this);
        }
    }
}
