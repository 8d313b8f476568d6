package dev.sluice.internal.coordinator;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.runtime.EngineLock;
import java.util.OptionalLong;

/**
 * Keeps renewing a short deadline, past which no call begins. It lapses when the group may have moved on without this member:
 * after the process was frozen, or after a session's length with no commit. Otherwise a member that wakes from a long pause would
 * deliver what it had buffered, beside the new owner.
 */
final class OwnershipGuard {
    private final EngineLock lock;
    private final GroupClient group;
    private final boolean inGroup;
    private final long session;

    /** If the timer has not ticked for this long, the whole process was frozen. */
    private final long freeze;

    private volatile boolean inDoubt;

    // These are read and written only in steps of the engine.
    private long confirmedAt;
    private long renewedAt;

    OwnershipGuard(EngineLock lock, CoordinatorContext context, GroupClient group) {
        this.group = group;
        this.lock = lock;
        inGroup = !context.settings.standalone;
        session = context.config.sessionTimeout.toNanos();
        freeze = Math.min(session, 4 * EngineLock.TICK);
        renewedAt = -freeze;
    }

    boolean isInDoubt() {
        return inDoubt;
    }

    /** Call it at each tick. Returns whether ownership is in doubt, which only a commit of all partitions can end. */
    boolean renewOrDoubt(Engine engine) {
        OptionalLong owned = group.ownedFor();
        if (owned.isPresent()) {
            engine.setOwnedUntil(engine.now() + Math.max(-1, owned.getAsLong()));
        } else if (inGroup && !engine.isOwner()) {
            inDoubt = true;
        } else if (inGroup && engine.now() - renewedAt >= freeze / 100) {
            renewedAt = engine.now();
            engine.setOwnedUntil(Math.min(confirmedAt + session, engine.now() + freeze));
        }
        return inDoubt;
    }

    /** The group has accepted a commit that began at this time. */
    void confirmed(long began) {
        if (inGroup) {
            lock.run(engine -> {
                confirmedAt = began;
                // An answer that took long may have been on its way since before a freeze.
                inDoubt = engine.now() - began > freeze && (inDoubt || !engine.isOwner());
                if (!inDoubt) {
                    engine.setOwnedUntil(engine.now() + freeze);
                }
            });
        }
    }

    /** A rebalance has refused a commit that began at this time. That is no reason for doubt, but it cannot end one. */
    void stillInGroup(long began) {
        lock.run(engine -> confirmedAt = began);
    }
}
