package dev.sluice.internal.hub;

import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Wakes the one thread that waits on it. A ring while nobody waits ends the next wait at once. */
public final class Bell {
    private volatile boolean rung;
    private volatile @Nullable Thread waiter;

    public void ring() {
        if (!rung) {
            rung = true;
            LockSupport.unpark(waiter);
        }
    }

    /** It may return early, so callers check what they were waiting for. */
    public void await(long nanos) {
        waiter = Thread.currentThread();
        if (!rung) {
            LockSupport.parkNanos(this, nanos);
        }
        waiter = null;
        rung = false;
    }
}
