package dev.sluice.internal.kafka;

import dev.sluice.internal.engine.Fetched;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.engine.Want;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The part of the engine that a {@link Reader} works for. Every method is called with the lock held. */
interface Feed {
    /** What to read, or null if that is as before. */
    @Nullable
    List<Want> plan();

    boolean hasRoom();

    /** How long to wait for the bell when there is nothing to read. */
    long idleNanos();

    void accept(Fetched stretch);

    /** Retention has removed the partition's log below an offset. Returns what that cost, for the log, or null. */
    @Nullable
    String expire(Partition partition, long position, long logStart);
}
