package dev.sluice.internal.engine;

import org.jspecify.annotations.Nullable;

/** What keeps the {@link Intake} from admitting messages that it has: too many stuck keys, an outage, or no memory. */
final class AdmissionLimits {
    /** In an outage, one chunk is let in this often to find out whether other keys fare better. */
    private static final long PROBE_INTERVAL = 20 * Engine.MILLISECOND;

    private final Engine engine;
    private long probeAt;

    AdmissionLimits(Engine engine) {
        this.engine = engine;
    }

    /** Whether a chunk may be admitted now. It parks keys if that makes the room. */
    boolean allowChunk() {
        return !isCrowded() && !isProbing() && engine.shedding.makeRoom(engine.intake.laneBudget);
    }

    void admitted() {
        probeAt = engine.now + PROBE_INTERVAL;
    }

    private boolean isCrowded() {
        int waiting = engine.lanes.count - engine.leases.outstanding;
        int limit = engine.rules.sizes().maxStuckKeys();
        return waiting >= limit && waiting - keysAwaitingRedrives() >= limit;
    }

    /** They cannot move until the redriven messages are admitted, so counting them could keep those out for ever. */
    private int keysAwaitingRedrives() {
        return engine.partitions.values().stream()
                .filter(Partition::isReviving)
                .mapToInt(partition -> partition.inheritedKeys)
                .sum();
    }

    private boolean isOutage() {
        return engine.tally.firstFailuresInARow >= engine.rules.sizes().outage();
    }

    private boolean isProbing() {
        if (isOutage() && engine.now < probeAt) {
            engine.wakeBy(probeAt);
            return true;
        }
        return false;
    }

    /** Which of them is reached, or null. */
    @Nullable
    String whyPaused() {
        if (isCrowded()) {
            return engine.rules.sizes().maxStuckKeys() + " keys are stuck, which is the limit";
        }
        if (isOutage()) {
            return "every message is failing, so only a few new ones are tried; the last error: "
                    + engine.tally.lastError;
        }
        return engine.intake.isFull() ? "the read-ahead budget is full" : null;
    }
}
