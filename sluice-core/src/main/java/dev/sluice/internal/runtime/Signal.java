package dev.sluice.internal.runtime;

import dev.sluice.internal.port.StepMachine;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Wakes the one thread that waits on it. A signal that comes while the thread is not waiting ends its next wait at once. */
public final class Signal {
    private volatile boolean raised;
    private volatile @Nullable Thread waiter;

    public void raise() {
        if (!raised) {
            raised = true;
            LockSupport.unpark(waiter);
        }
    }

    /** Runs the machine on the calling thread, with this signal to end its waits. */
    public void runToEnd(StepMachine machine) {
        for (long wait = machine.step(); wait != StepMachine.DONE; wait = machine.step()) {
            if (wait > 0) {
                await(wait);
            }
        }
    }

    /** It may return early, so the caller must check what it was waiting for. */
    public void await(long nanos) {
        waiter = Thread.currentThread();
        if (!raised && nanos == Long.MAX_VALUE) {
            LockSupport.park(this);
        } else if (!raised) {
            LockSupport.parkNanos(this, nanos);
        }
        waiter = null;
        raised = false;
    }
}
