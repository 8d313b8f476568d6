package dev.sluice.internal.kafka;

import dev.sluice.internal.engine.Fetched;
import dev.sluice.internal.engine.Parking;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.engine.Want;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The messages of parked keys, read a second time. */
final class CatchUpFeed implements Feed {
    private final Parking parking;

    CatchUpFeed(Parking parking) {
        this.parking = parking;
    }

    @Override
    public List<Want> plan() {
        return parking.plan();
    }

    @Override
    public boolean hasRoom() {
        return true;
    }

    @Override
    public long idleNanos() {
        // A lane that is already hungry rings no bell when room comes free.
        return TimeUnit.MILLISECONDS.toNanos(parking.isHungry() ? 5 : 1_000);
    }

    @Override
    public void accept(Fetched stretch) {
        parking.refill(stretch);
    }

    @Override
    public @Nullable String expire(Partition partition, long position, long logStart) {
        int keys = parking.expire(partition, logStart);
        return keys == 0 ? null : "any unacked messages of " + keys + " parked keys";
    }
}
