package dev.sluice.internal.dispatch;

import dev.sluice.internal.hub.Hub;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Runs handler calls on as few threads as will keep up.
 *
 * <p>A worker that finishes takes its next job in the same step. While calls are slow, more workers are summoned as long as
 * work is ready, up to the concurrency. While calls are so quick that a second thread would only fight for the lock, one
 * worker, the driver, does them all, and one more looks in every millisecond in case the driver has got stuck.
 */
public final class Workers implements Dispatcher {
    private static final long QUICK = 2_000;
    private static final long STUCK = 200_000;
    private static final long LOOK_IN = 1_000_000;
    private static final long LONGEST_SAMPLE = 10_000_000;
    private static final long RETIRE = TimeUnit.MINUTES.toNanos(1);
    private static final int SUMMONS_PER_STEP = 4;
    private static final long UNTIMED = 0;

    /** A virtual thread that never blocks would keep its carrier from the application's own threads. */
    private static final int JOBS_PER_YIELD = 1 << 13;

    private final Hub hub;
    private final Work work;
    private final Relay relay;
    private final Headroom headroom;

    /** Most recently used first, so that the spare ones grow old and retire. */
    private final ArrayDeque<Worker> idle = new ArrayDeque<>();

    private int concurrency;
    private int busy;
    private int summoned;
    private boolean closed;
    private @Nullable Worker driver;
    private @Nullable Worker lookout;

    /** A moving average of the nanoseconds that a message takes, times 256. */
    private long slowness = 256 * STUCK;

    public Workers(Work work, int concurrency) {
        this.work = work;
        hub = work.desk.hub;
        relay = new Relay(work);
        headroom = new Headroom(hub.engine);
        concurrency(concurrency);
    }

    @Override
    public void concurrency(int calls) {
        concurrency = calls;
        work.taker.maxMessages = work.outstandingFor(calls);
    }

    /** How many more workers may be at work. */
    private int room() {
        return slots() - relay.size();
    }

    /** How many more calls may run, whether by more workers or from the relay's stock. */
    private int slots() {
        return closed ? 0 : Math.min(concurrency - work.callsWithoutWorkers(), headroom.limit()) - busy;
    }

    private void lock(long now) {
        if (relay.size() > 0) {
            hub.lockInCrowd(now);
        } else {
            hub.lock(now);
        }
    }

    private void measure(Job job, long nanos) {
        long took = job.messages() == 1 ? nanos : nanos / job.messages();
        slowness += Math.max(0, Math.min(took, LONGEST_SAMPLE)) - (slowness >> 8);
    }

    private boolean areCallsQuick() {
        return slowness < 256 * QUICK;
    }

    private boolean isDriverCoping() {
        return areCallsQuick() && driver != null && hub.engine.now() - driver.startedAt < STUCK;
    }

    @Override
    public void dispatch() {
        relay.turn(slots());
        if (room() <= 0 || !work.desk.leases.mayHaveWork()) {
            return;
        }
        if (isDriverCoping()) {
            if (summoned == 0) {
                summon();
            }
            return;
        }
        if (lookout != null && work.isReady()) {
            hub.later(lookout.wake);
            lookout = null;
        }
        // At most as many on their way as are at work: quick calls then start few threads, and slow ones double them.
        int most = Math.min(Math.max(1, busy), room());
        if (summoned < most && work.isReady()) {
            most = Math.min(Math.min(most, summoned + SUMMONS_PER_STEP), work.jobsReady());
            while (summoned < most) {
                summon();
            }
        }
    }

    private void summon() {
        Worker worker = idle.pollFirst();
        if (worker == null) {
            worker = new Worker();
            hub.later(worker.thread::start);
        } else {
            hub.later(worker.wake);
        }
        worker.called = true;
        summoned++;
    }

    @Override
    public void tick() {
        headroom.review(busy);
        for (int stranded = relay.review(closed ? 0 : Math.min(busy, concurrency)); stranded > summoned; ) {
            summon();
        }
        while (!idle.isEmpty() && (closed || hub.engine.now() - idle.getLast().startedAt > RETIRE)) {
            Worker worker = idle.removeLast();
            worker.dismissed = true;
            hub.later(worker.wake);
        }
    }

    @Override
    public void close() {
        closed = true;
        tick();
    }

    private final class Worker {
        final Thread thread = hub.threads.worker(this::live);
        final Runnable wake = () -> LockSupport.unpark(thread);
        volatile boolean called;
        volatile boolean dismissed;

        /** When its current job, or its idleness, began. */
        long startedAt;

        /** Whether to read the clock again before the job, to leave the time in the lock out of the measure. */
        private boolean timeClosely;

        private void live() {
            while (!dismissed) {
                if (called) {
                    int jobs = 0;
                    for (Job job = answer(); job != null; job = perform(job)) {
                        if (++jobs % JOBS_PER_YIELD == 0) {
                            giveWay();
                        }
                    }
                } else {
                    LockSupport.park(this);
                    Thread.interrupted();
                }
            }
        }

        @SuppressWarnings("ThreadPriorityCheck")
        private void giveWay() {
            Thread.yield();
        }

        /** Comes when summoned, but stands by for as long as the driver copes. */
        private @Nullable Job answer() {
            while (true) {
                lock(hub.now());
                try {
                    lookout = lookout == this ? null : lookout;
                    if (!isDriverCoping() || summoned > 1 || closed || !work.desk.leases.mayHaveWork()) {
                        summoned--;
                        return join();
                    }
                    lookout = this;
                } catch (Error e) {
                    hub.death.record(e);
                    throw e;
                } finally {
                    hub.unlock();
                }
                LockSupport.parkNanos(this, LOOK_IN);
            }
        }

        private @Nullable Job join() {
            if (isDriverCoping()) {
                return rest();
            }
            boolean takingOver = driver != null && areCallsQuick();
            Job job = next();
            if (job != null) {
                driver = this;
                relay.watch(busy);
                // One stuck call may be the first of many, and their lengths will not be known until they end.
                slowness += takingOver ? 256 * QUICK : 0;
            }
            return job;
        }

        private @Nullable Job perform(Job job) {
            long began = timeClosely ? hub.now() : startedAt;
            job.runHere();
            Job relayed = relay.swap(job);
            if (relayed != null) {
                startedAt = UNTIMED;
                timeClosely = false;
                return relayed;
            }
            long ended = hub.now();
            lock(ended);
            try {
                job.finish();
                busy--;
                if (began != UNTIMED) {
                    measure(job, ended - began);
                }
                if (driver != this && isDriverCoping()) {
                    return rest();
                }
                if (driver != this) {
                    driver = this;
                }
                return next();
            } catch (Error e) {
                hub.death.record(e);
                throw e;
            } finally {
                hub.unlock();
            }
        }

        private @Nullable Job next() {
            Job job = relay.leftOver();
            job = job == null && room() > 0 ? work.take() : job;
            if (job == null) {
                return rest();
            }
            busy++;
            startedAt = hub.engine.now();
            timeClosely = !areCallsQuick() || job.messages() > 1;
            return job;
        }

        private @Nullable Job rest() {
            driver = driver == this ? null : driver;
            called = false;
            dismissed = closed;
            startedAt = hub.engine.now();
            if (!closed) {
                idle.addFirst(this);
            }
            return null;
        }
    }
}
