package dev.sluice.internal.config;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Lets other threads notice and interrupt a call of the application's code that keeps every key waiting. One thread at
 * a time makes the calls. That thread reads no clock, so a call is timed from when a watcher first sees it.
 */
public final class CallWatchdog {
    public static final int LIMIT_SECONDS = 5;

    /** The number of the running call, negated once it is interrupted, or 0. */
    private final AtomicLong running = new AtomicLong();

    private long calls;
    private @Nullable Thread thread;

    @GuardedBy("this")
    private long seen;

    @GuardedBy("this")
    private long seenAt;

    public void begin() {
        // Storing a reference costs the collector more than comparing it does.
        if (thread != Thread.currentThread()) {
            thread = Thread.currentThread();
        }
        running.setRelease(++calls);
    }

    /** Returns whether a watcher interrupted the call. The thread is then no longer interrupted. */
    public boolean end() {
        if (running.getAndSet(0) >= 0) {
            return false;
        }
        // The watcher holds the monitor until its interrupt has arrived.
        synchronized (this) {
            Thread.interrupted();
        }
        return true;
    }

    /** Whether the call has run on for a second past the time at which it is interrupted. */
    public boolean isStuck() {
        return hasLasted(LIMIT_SECONDS + 1);
    }

    /** Interrupts a call at most once. Returns whether it did so now. */
    public synchronized boolean interruptIfOverdue() {
        if (!hasLasted(LIMIT_SECONDS) || !running.compareAndSet(seen, -seen) || thread == null) {
            return false;
        }
        thread.interrupt();
        return true;
    }

    private synchronized boolean hasLasted(int seconds) {
        long call = Math.abs(running.get());
        long now = System.nanoTime();
        if (call != seen) {
            seen = call;
            seenAt = now;
        }
        return call != 0 && now - seenAt >= TimeUnit.SECONDS.toNanos(seconds);
    }
}
