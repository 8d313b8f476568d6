package dev.sluice.internal.coordinator;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.FetchPosition;
import dev.sluice.internal.engine.FetchedRange;
import dev.sluice.internal.engine.OwnedPartition;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Says which part of the engine a {@link Fetcher} works for. */
enum FetchRole {
    /** Fetches new messages. */
    LIVE("reader") {
        @Override
        @Nullable
        List<FetchPosition> plan(Engine engine) {
            return engine.newFetchPlan();
        }

        @Override
        long idleNanos(Engine engine) {
            // The fetcher is woken only once the inboxes are half empty, and receivers may be stuck short of that.
            return TimeUnit.MILLISECONDS.toNanos(100);
        }

        @Override
        void accept(Engine engine, FetchedRange range) {
            engine.offer(range);
        }

        @Override
        @Nullable
        String expire(Engine engine, OwnedPartition partition, long position, long logStart) {
            long lost = engine.expireUnread(partition, position, logStart);
            return lost == 0 ? null : lost + " unacked offsets";
        }
    },

    /** Fetches the messages of parked keys a second time. */
    CATCH_UP("catch-up") {
        @Override
        List<FetchPosition> plan(Engine engine) {
            return engine.catchUpPlan();
        }

        @Override
        long idleNanos(Engine engine) {
            // A lane that already needs a refill does not wake the fetcher again when room comes free.
            return TimeUnit.MILLISECONDS.toNanos(engine.needsCatchUp() ? 5 : 1_000);
        }

        @Override
        void accept(Engine engine, FetchedRange range) {
            engine.refill(range);
        }

        @Override
        @Nullable
        String expire(Engine engine, OwnedPartition partition, long position, long logStart) {
            int keys = engine.expireParked(partition, logStart);
            return keys == 0 ? null : "any unacked messages of " + keys + " parked keys";
        }
    };

    final String threadName;

    FetchRole(String threadName) {
        this.threadName = threadName;
    }

    /** Returns what to read, or null if that is as before. */
    abstract @Nullable List<FetchPosition> plan(Engine engine);

    /** Returns how long to wait when there is nothing to read. */
    abstract long idleNanos(Engine engine);

    abstract void accept(Engine engine, FetchedRange range);

    /** Retention has removed the partition's log below an offset. Returns what that cost, in words, or null. */
    abstract @Nullable String expire(Engine engine, OwnedPartition partition, long position, long logStart);
}
