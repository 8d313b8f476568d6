package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Taker;
import org.jspecify.annotations.Nullable;

/** Makes jobs of ready messages, for one kind of handler. Every method is called with the lock held. */
public abstract class Work {
    final Desk desk;
    final Taker taker;

    Work(Desk desk, int perCall, boolean settledByHandle) {
        this.desk = desk;
        taker = new Taker(1, desk.settings.maxBytes, desk.settings.leaseNanos(settledByHandle), perCall);
    }

    /** The flow control's messages at this concurrency. */
    int outstandingFor(int calls) {
        return desk.settings.outstandingFor(calls, 1);
    }

    /** Calls that count towards the concurrency though no worker is in them. */
    int callsWithoutWorkers() {
        return 0;
    }

    /** Whether {@link #take} would give a job. */
    boolean isReady() {
        return desk.leases.hasWork(taker);
    }

    /** About how many jobs are ready, given that one is. */
    int jobsReady() {
        return Math.max(1, Math.min(desk.leases.readyLanes(), taker.room()));
    }

    abstract @Nullable Job take();
}
