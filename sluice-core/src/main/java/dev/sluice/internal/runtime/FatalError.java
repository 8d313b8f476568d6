package dev.sluice.internal.runtime;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Holds the first {@link Error} that struck Sluice's own code. It may have left a step of the engine half done, so nothing is
 * committed after it and the subscriber ends as in a crash. Nothing here needs memory, because the heap may be full.
 * Thread-safe.
 */
public final class FatalError {
    private static final long LONGEST_WAIT = TimeUnit.SECONDS.toNanos(10);
    private static final long PAUSE = TimeUnit.MILLISECONDS.toNanos(100);
    private static final int ROOM = 256 << 10;

    @SuppressWarnings("UnusedVariable") // Storing the array keeps the compiler from leaving its allocation out.
    private static volatile byte @Nullable [] probe;

    private volatile @Nullable Error cause;

    /** The thread that is in {@link #interruptibly}. */
    @GuardedBy("this")
    private @Nullable Thread waiter;

    @GuardedBy("this")
    private boolean waiterInterrupted;

    /** Any thread may call it, with or without the lock. The member's thread then ends the subscriber. */
    public void record(Error error) {
        if (cause == null) {
            cause = error;
        }
        interruptWaiter();
    }

    private synchronized void interruptWaiter() {
        if (waiter != null && waiter != Thread.currentThread()) {
            waiterInterrupted = true;
            waiter.interrupt();
        }
    }

    /**
     * Runs a task that waits for Kafka clients, which never answer once their own thread has died. A fatal error interrupts the
     * task, and is thrown in place of its outcome. For one thread at a time.
     */
    public void interruptibly(Runnable task) {
        setWaiter(Thread.currentThread());
        try {
            rethrow();
            task.run();
        } catch (RuntimeException e) {
            rethrow();
            throw e;
        } finally {
            setWaiter(null);
        }
        rethrow();
    }

    private synchronized void setWaiter(@Nullable Thread thread) {
        waiter = thread;
        if (waiterInterrupted) {
            waiterInterrupted = false;
            Thread.interrupted();
        }
    }

    public @Nullable Error cause() {
        return cause;
    }

    public void rethrow() {
        Error error = cause;
        if (error != null) {
            throw error;
        }
    }

    /** Waits a while for a full heap to be freed. A Kafka client whose closing runs out of memory stays open for good. */
    public void awaitMemory() {
        long began = System.nanoTime();
        while (cause != null && System.nanoTime() - began < LONGEST_WAIT) {
            try {
                probe = new byte[ROOM];
                probe = null;
                return;
            } catch (OutOfMemoryError stillFull) {
                Thread.interrupted();
                LockSupport.parkNanos(PAUSE);
            }
        }
    }
}
