package dev.sluice.internal.kafka;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.hub.Hub;

/**
 * Stops deliveries when the group may have moved on without this member: after a freeze, or a session's length with no
 * commit. Otherwise a member that wakes from a long pause would deliver what it had buffered beside the new owner.
 */
final class Ownership {
    private final Hub hub;
    private final boolean inGroup;
    private final long session;

    /** If the timer has not ticked for this long, the whole process was frozen. */
    private final long freeze;

    private long confirmedAt;
    private volatile boolean inDoubt;

    Ownership(Hub hub, Connection kafka) {
        this.hub = hub;
        inGroup = !kafka.settings.standalone;
        session = kafka.config.sessionTimeout.toNanos();
        freeze = Math.min(session, 4 * Hub.TICK);
    }

    boolean isInDoubt() {
        return inDoubt;
    }

    /** With the lock held, on each tick of the timer. */
    void tick() {
        Engine engine = hub.engine;
        if (inGroup && engine.isOwner()) {
            engine.ownedUntil(Math.min(confirmedAt + session, engine.now() + freeze));
        } else if (inGroup) {
            inDoubt = true;
            hub.committer.ring();
        }
    }

    /** The group accepted a commit that began at this time. */
    void confirmed(long began) {
        if (inGroup) {
            hub.run(() -> {
                confirmedAt = began;
                // An answer that took long may have been on its way since before a freeze.
                inDoubt = hub.engine.now() - began > freeze && (inDoubt || !hub.engine.isOwner());
                if (!inDoubt) {
                    hub.engine.ownedUntil(hub.engine.now() + freeze);
                }
            });
        }
    }

    /** A rebalance refuses commits. That is no reason for doubt, but cannot end one. */
    void stillInGroup(long at) {
        hub.run(() -> confirmedAt = at);
    }
}
