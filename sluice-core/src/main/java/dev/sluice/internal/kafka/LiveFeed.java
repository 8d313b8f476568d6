package dev.sluice.internal.kafka;

import dev.sluice.internal.engine.Fetched;
import dev.sluice.internal.engine.Intake;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.engine.Want;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The stream of new messages. */
final class LiveFeed implements Feed {
    private final Intake intake;
    private int planVersion = -1;

    LiveFeed(Intake intake) {
        this.intake = intake;
    }

    @Override
    public @Nullable List<Want> plan() {
        if (planVersion == intake.planVersion()) {
            return null;
        }
        planVersion = intake.planVersion();
        return intake.plan();
    }

    @Override
    public boolean hasRoom() {
        return intake.hasRoom();
    }

    @Override
    public long idleNanos() {
        // The bell rings only once the inbox is half empty, and takers may be stuck short of that.
        return TimeUnit.MILLISECONDS.toNanos(100);
    }

    @Override
    public void accept(Fetched stretch) {
        intake.offer(stretch);
    }

    @Override
    public @Nullable String expire(Partition partition, long position, long logStart) {
        long lost = intake.expire(partition, position, logStart);
        return lost == 0 ? null : lost + " unacked offsets";
    }
}
