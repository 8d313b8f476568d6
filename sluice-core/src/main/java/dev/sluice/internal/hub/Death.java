package dev.sluice.internal.hub;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The first {@link Error} that struck Sluice's own code. It may have left a step of the engine half done, so nothing is
 * committed after it and the subscriber ends as in a crash. Nothing here needs memory, because the heap may be full.
 * Thread-safe.
 */
public final class Death {
    private static final long LONGEST_WAIT = TimeUnit.SECONDS.toNanos(10);
    private static final long PAUSE = TimeUnit.MILLISECONDS.toNanos(100);
    private static final int ROOM = 256 << 10;

    @SuppressWarnings("UnusedVariable") // Storing the array keeps the compiler from leaving its allocation out.
    private static volatile byte @Nullable [] probe;

    private final Bell member;
    private volatile @Nullable Error cause;

    Death(Bell member) {
        this.member = member;
    }

    /** From any thread, with or without the lock. The member's thread then ends the subscriber. */
    public void record(Error error) {
        if (cause == null) {
            cause = error;
        }
        member.ring();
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
