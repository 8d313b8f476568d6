package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Call;
import org.jspecify.annotations.Nullable;

/** One call of the application's handler. */
abstract class Job implements Call {
    /** For the {@link Relay}: the job that finished before this one, and whether to restock on taking this one. */
    @Nullable
    Job earlier;

    boolean cue;

    private @Nullable Thread thread;
    private boolean interrupted;

    /** Runs it on this thread, in such a way that an interrupt can neither miss it nor hit the thread's next job. */
    final void runHere() {
        synchronized (this) {
            thread = Thread.currentThread();
            if (interrupted) {
                thread.interrupt();
            }
        }
        run();
        synchronized (this) {
            thread = null;
        }
        Thread.interrupted();
    }

    final synchronized boolean wasInterrupted() {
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
    public synchronized void interrupt() {
        interrupted = true;
        if (thread != null) {
            thread.interrupt();
        }
    }
}
