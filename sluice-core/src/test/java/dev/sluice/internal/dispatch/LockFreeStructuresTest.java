package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.internal.runtime.Signal;
import dev.sluice.internal.runtime.TestLocks;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jetbrains.lincheck.Lincheck;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** Has Lincheck try the interleavings of what workers share without the lock. */
@Isolated("Lincheck instruments the classes of the whole JVM")
class LockFreeStructuresTest {
    private static final int INTERLEAVINGS = 1_000;

    private static final class IdleJob extends Job {
        @Override
        boolean prepare(long now) {
            return true;
        }

        @Override
        void call() {}

        @Override
        LaneEntry firstEntry() {
            throw new UnsupportedOperationException();
        }

        @Override
        void settle(Engine engine) {}
    }

    private static void together(Runnable... actions) {
        Thread[] threads = new Thread[actions.length];
        for (int i = 0; i < actions.length; i++) {
            threads[i] = new Thread(actions[i]);
            threads[i].start();
        }
        try {
            for (Thread thread : threads) {
                thread.join();
            }
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    private static void check(boolean holds, String otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise);
        }
    }

    @Test
    void eachQueuedJobIsTakenOnceWhileItsSlotIsUsedAgain() {
        Lincheck.runConcurrentTest(INTERLEAVINGS, () -> {
            JobQueue queue = new JobQueue(2);
            Job[] jobs = {new IdleJob(), new IdleJob(), new IdleJob()};
            Job[] taken = new Job[5];
            queue.add(jobs[0]);
            queue.add(jobs[1]);
            together(() -> taken[0] = queue.poll(), () -> taken[1] = queue.poll(), () -> {
                taken[2] = queue.poll();
                queue.clearTaken();
                queue.add(jobs[2]);
            });
            taken[3] = queue.poll();
            taken[4] = queue.poll();
            for (Job job : jobs) {
                check(Collections.frequency(Arrays.asList(taken), job) == 1, "a job was lost or taken twice");
            }
        });
    }

    @Test
    void eachFinishedJobIsSettledOnceAndEachWorkersInOrder() {
        Lincheck.runConcurrentTest(INTERLEAVINGS, () -> {
            FinishedJobs finished = new FinishedJobs();
            Job first = new IdleJob();
            Job second = new IdleJob();
            Job other = new IdleJob();
            List<Job> settled = new ArrayList<>();
            together(
                    () -> {
                        finished.add(first);
                        finished.add(second);
                    },
                    () -> finished.add(other),
                    () -> finished.drain(settled, List::add));
            finished.drain(settled, List::add);
            check(
                    settled.size() == 3 && settled.remove(other) && settled.equals(List.of(first, second)),
                    "a job was lost, repeated or overtaken");
        });
    }

    @Test
    void anInterruptKeepsAJobFromStartingOrReachesItAndNeverComesAfterIt() {
        Lincheck.runConcurrentTest(INTERLEAVINGS, () -> {
            Job job = new IdleJob();
            AtomicBoolean detached = new AtomicBoolean();
            AtomicBoolean delivered = new AtomicBoolean();
            AtomicBoolean sent = new AtomicBoolean();
            boolean[] wrong = new boolean[2];
            Scheduler.Task worker = new Scheduler.Task() {
                @Override
                public void wake() {}

                @Override
                public void interrupt() {
                    delivered.set(true);
                    wrong[0] = detached.get();
                }
            };
            together(
                    () -> {
                        wrong[1] = job.attach(worker) && sent.get() && !delivered.get();
                        job.detach(0);
                        detached.set(true);
                    },
                    () -> {
                        job.interrupt();
                        sent.set(true);
                    });
            check(!wrong[0], "the interrupt hit the worker's next job");
            check(!wrong[1], "the job ran on although it was interrupted");
        });
    }

    @Test
    void workThatAsksForAStepIsSeenByOneEvenIfTheLockIsTaken() {
        Lincheck.runConcurrentTest(INTERLEAVINGS, () -> {
            AtomicInteger handedIn = new AtomicInteger();
            AtomicInteger seen = new AtomicInteger();
            AtomicInteger timerWakes = new AtomicInteger();
            EngineLock lock = TestLocks.withoutThreads(timerWakes::incrementAndGet, engine -> seen.set(handedIn.get()));
            timerWakes.set(0);
            Runnable worker = () -> {
                handedIn.incrementAndGet();
                lock.requestStep();
            };
            together(worker, worker);
            check(seen.get() == 2 || timerWakes.get() > 0, "a request was left with nobody to serve it");
        });
    }

    @Test
    void aSignalBetweenTheLookAndTheWaitEndsTheWait() {
        Lincheck.runConcurrentTest(INTERLEAVINGS, () -> {
            Signal signal = new Signal();
            AtomicInteger work = new AtomicInteger();
            Runnable giver = () -> {
                work.incrementAndGet();
                signal.raise();
            };
            // Lincheck reports a waiter that is left parked as a deadlock.
            together(
                    giver,
                    giver,
                    () -> signal.runToEnd(() -> work.get() == 2 ? StepMachine.DONE : StepMachine.UNTIL_WOKEN));
        });
    }
}
