package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P5_BOUNDED;

import dev.sluice.Status;
import dev.sluice.internal.engine.FlowControl;
import dev.sluice.internal.sim.Deliveries.Lease;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** P5: one process keeps to its flow control, its budget, its pauses and its rate, and says why intake has stopped. */
final class Bounded {
    private static final long USUAL_COST = 430;

    /** What a receiver was promised. */
    record Limits(int messages, long lease, boolean sequential) {}

    private final Node node;
    private final World world;
    private final Set<Integer> paused = new HashSet<>();
    private final Map<FlowControl, Limits> pollers = new HashMap<>();
    private double rate = Double.POSITIVE_INFINITY;
    private long rateSince;
    private long grantsAtRate;

    Bounded(Node node) {
        this.node = node;
        world = node.world;
    }

    FlowControl newFlowControl(long lease, int perKey, boolean sequential) {
        FlowControl flow = new FlowControl(
                world.scenario.concurrency, world.scenario.settings.maxBytes, lease, perKey, sequential);
        pollers.put(flow, new Limits(world.scenario.concurrency, lease, sequential));
        return flow;
    }

    Limits limitsOf(FlowControl flow) {
        return pollers.getOrDefault(flow, new Limits(world.scenario.settings.maxMessages, world.scenario.lease, false));
    }

    /** Says whether a call may begin with this message now. */
    boolean mayBegin(Lease lease) {
        boolean owner = node.engine.speaksFor(lease.owned) || world.sabotage == Sabotage.COORDINATOR_IS_NOT_ASKED;
        return owner
                && !node.engine.isHeld(lease.message.sent.partition)
                && !paused.contains(lease.message.sent.partition);
    }

    void pause(Log log) {
        world.reach(Coverage.PAUSE);
        if (world.chance(0.7)) {
            paused.add(log.id.partition());
            node.lock.run(engine -> engine.setPaused(List.of(log.id), true));
        } else {
            world.logs.forEach(each -> paused.add(each.id.partition()));
            node.lock.run(engine -> engine.setPaused(true));
        }
    }

    void resume() {
        paused.clear();
        node.lock.run(engine -> engine.setPaused(false));
    }

    void limitRate(double perSecond) {
        node.lock.run(engine -> {
            engine.setRateLimit(perSecond);
            rate = perSecond;
            rateSince = world.now;
            grantsAtRate = 0;
        });
    }

    /** A lease that nobody saw does not count towards the rate. */
    void refund() {
        grantsAtRate--;
    }

    void checkGrant(List<Lease> granted, FlowControl flow) {
        int messages = 0;
        long bytes = 0;
        for (Lease lease : node.deliveries.out.values()) {
            messages += lease.flow == flow ? 1 : 0;
            bytes += lease.flow == flow ? lease.entry.record.value().length : 0;
        }
        P5_BOUNDED.require(messages <= limitsOf(flow).messages(), "too many messages are outstanding", messages);
        P5_BOUNDED.require(
                messages == 1 || bytes <= world.scenario.settings.maxBytes, "too many bytes are outstanding", bytes);
        world.reachIf(bytes > world.scenario.settings.maxBytes, Coverage.OVERSIZE_ALONE);
        for (Lease lease : granted) {
            P5_BOUNDED.require(!paused.contains(lease.message.sent.partition), "it came in a pause", lease.message);
            if (node.engine.speaksFor(lease.owned)) {
                world.operator.checkNotPaused(lease.message.sent);
            }
        }
        if (Double.isFinite(rate)) {
            world.reach(Coverage.RATE_LIMIT);
            // A late timer is made up for, and a batch is not broken up.
            double allowed = rate * (world.now - rateSince + 10 * World.MS) / World.SECOND + 1;
            int whole = world.scenario.way == Scenario.Way.BATCH ? 1 : granted.size();
            P5_BOUNDED.require(grantsAtRate + whole <= allowed + 1e-6, "the rate was exceeded", rate);
            grantsAtRate += granted.size();
        }
    }

    /** Over the budget there may be one fetch of each reader, and what receivers have handed back. */
    void checkMemory() {
        Scenario scenario = world.scenario;
        Status status = node.status();
        long over = 2L * scenario.partitions * scenario.fetchSize
                + Math.max(scenario.settings.maxMessages, (long) pollers.size() * scenario.concurrency)
                + 1;
        P5_BOUNDED.require(
                status.bufferedBytes() <= scenario.readAhead + over * USUAL_COST + 8L * Log.LARGEST_VALUE,
                "the read-ahead budget is exceeded",
                status);
        P5_BOUNDED.require(
                status.outstanding()
                        == node.deliveries.out.values().stream()
                                .filter(lease -> lease.job == null || lease.job.hasStarted())
                                .count(),
                "leases are miscounted",
                status);
        boolean full = !node.engine.hasInboxRoom();
        P5_BOUNDED.require(!full || status.intakePaused().isPresent(), "intake has paused in silence", status);
        String why = status.intakePaused().orElse("");
        world.reachIf(full, Coverage.INBOX_FULL);
        world.reachIf(why.startsWith("every message is failing"), Coverage.EVERYTHING_FAILING);
        world.reachIf(why.endsWith("waiting for its delay"), Coverage.DELAYED);
        world.reachIf(why.endsWith("which is the limit"), Coverage.TOO_MANY_STUCK_KEYS);
        world.reachIf(why.endsWith("of other keys pass"), Coverage.LARGE_SET_ASIDE);
        world.reachIf(why.contains(" suspects while") && !why.contains("runs 1 of"), Coverage.SUSPECTS_TRIED_TOGETHER);
        world.reachIf(status.parkedKeys() > 0, Coverage.KEY_PARKED);
    }
}
