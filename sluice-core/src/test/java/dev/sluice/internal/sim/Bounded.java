package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P5_BOUNDED;

import dev.sluice.Status;
import dev.sluice.internal.engine.Taker;
import dev.sluice.internal.sim.Deliveries.Lease;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** P5: one process keeps to its flow control, its budget, its pauses and its rate, and says why intake has stopped. */
final class Bounded {
    private static final long MAX_BYTES = 300;
    private static final long USUAL_COST = 430;

    private final Node node;
    private final World world;
    private final Set<Integer> paused = new HashSet<>();
    private int permits;
    private double rate = Double.POSITIVE_INFINITY;
    private long rateSince;
    private long grantsAtRate;

    Bounded(Node node) {
        this.node = node;
        world = node.world;
    }

    Taker taker(int messages, long lease, int perKey) {
        permits += messages;
        return new Taker(
                messages, world.scenario.has(Scenario.Feature.BYTE_LIMIT) ? MAX_BYTES : Long.MAX_VALUE, lease, perKey);
    }

    void pause(Log log) {
        world.reach(Path.PAUSE);
        if (world.chance(0.7)) {
            paused.add(log.id.partition());
            node.engine.setPaused(List.of(log.id), true);
        } else {
            world.logs.forEach(each -> paused.add(each.id.partition()));
            node.engine.pause();
        }
    }

    void resume() {
        paused.clear();
        node.engine.resume();
    }

    void limitRate(double perSecond) {
        node.engine.rateLimit(perSecond);
        rate = perSecond;
        rateSince = world.now;
        grantsAtRate = 0;
    }

    void checkGrant(List<Lease> granted, Taker taker) {
        int messages = 0;
        long bytes = 0;
        for (Lease lease : node.deliveries.out.values()) {
            messages += lease.taker == taker ? 1 : 0;
            bytes += lease.taker == taker ? lease.entry.record.value().length : 0;
        }
        P5_BOUNDED.require(messages <= taker.maxMessages, "too many messages are outstanding", messages);
        P5_BOUNDED.require(messages == 1 || bytes <= taker.maxBytes, "too many bytes are outstanding", bytes);
        world.reachIf(bytes > taker.maxBytes, Path.OVERSIZE_ALONE);
        for (Lease lease : granted) {
            P5_BOUNDED.require(!paused.contains(lease.message.sent.partition), "it came in a pause", lease.message);
        }
        if (Double.isFinite(rate)) {
            world.reach(Path.RATE_LIMIT);
            // A late timer is made up for, and a batch is not broken up.
            double allowed = rate * (world.now - rateSince + 10 * World.MS) / World.SECOND + 1;
            int whole = world.scenario.way == Scenario.Way.BATCH ? 1 : granted.size();
            P5_BOUNDED.require(grantsAtRate + whole <= allowed + 1e-6, "the rate was exceeded", rate);
            grantsAtRate += granted.size();
        }
    }

    /** Over the budget there may be one fetch of each reader, and what takers have handed back. */
    void checkMemory() {
        Scenario scenario = world.scenario;
        Status status = node.status();
        long over = 2L * scenario.partitions * scenario.fetchSize + permits + 1;
        P5_BOUNDED.require(
                status.bufferedBytes() <= scenario.readAhead + over * USUAL_COST + 8L * Log.LARGEST_VALUE,
                "the read-ahead budget is exceeded",
                status);
        P5_BOUNDED.require(status.outstanding() == node.deliveries.out.size(), "leases are miscounted", status);
        boolean full = !node.engine.intake.hasRoom();
        P5_BOUNDED.require(!full || status.intakePaused().isPresent(), "intake has paused in silence", status);
        String why = status.intakePaused().orElse("");
        world.reachIf(full, Path.INBOX_FULL);
        world.reachIf(why.startsWith("every message is failing"), Path.OUTAGE);
        world.reachIf(why.endsWith("which is the limit"), Path.TOO_MANY_STUCK_KEYS);
        world.reachIf(why.endsWith("of other keys pass"), Path.LARGE_SET_ASIDE);
        world.reachIf(why.contains(" suspects while") && !why.contains("runs 1 of"), Path.SUSPECTS_TRIED_TOGETHER);
        world.reachIf(status.parkedKeys() > 0, Path.KEY_PARKED);
    }
}
