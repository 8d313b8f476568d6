package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Call;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/** One call of the application's handler. */
abstract class Job implements Call {
    private static final AtomicReferenceFieldUpdater<Job, @Nullable Thread> THREAD =
            AtomicReferenceFieldUpdater.newUpdater(Job.class, Thread.class, "thread");

    /** For the {@link Relay}: the job that finished before this one, and whether to restock on taking this one. */
    @Nullable
    Job earlier;

    boolean cue;

    /** The thread that runs it. An interrupter borrows it, and the job cannot end until it is put back. */
    private volatile @Nullable Thread thread;

    private volatile boolean interrupted;

    /**
     * Runs it on this thread, in such a way that an interrupt can neither miss it nor hit the thread's next job. A monitor
     * would do that too, at twice the atomic operations for each message.
     */
    @SuppressWarnings("ThreadPriorityCheck")
    final void runHere() {
        Thread self = Thread.currentThread();
        thread = self;
        if (interrupted) {
            self.interrupt();
        }
        run();
        while (!THREAD.compareAndSet(this, self, null)) {
            Thread.yield();
        }
        Thread.interrupted();
    }

    final boolean wasInterrupted() {
        return interrupted;
    }

    /** Without the lock. It throws nothing. */
    abstract void run();

    /** With the lock: tells the engine what came of it. */
    abstract void finish();

    int messages() {
        return 1;
    }

    @Override
    public void interrupt() {
        interrupted = true;
        Thread running = THREAD.getAndSet(this, null);
        if (running != null) {
            try {
                running.interrupt();
            } finally {
                thread = running;
            }
        }
    }
}
