package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Call;
import org.jspecify.annotations.Nullable;

/** One call of the application's handler. */
abstract class Job implements Call {
    /** The worker that runs it. Set and cleared with the lock held, so an interrupt cannot hit its next job. */
    @Nullable
    Thread thread;

    /** Without the lock. It throws nothing. */
    abstract void run();

    /** With the lock: tells the engine what came of it. */
    abstract void finish();

    int messages() {
        return 1;
    }

    @Override
    public void interrupt() {
        if (thread != null) {
            thread.interrupt();
        }
    }
}
