package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P1_NOTHING_LOST;
import static dev.sluice.internal.history.Promise.P2_KEY_ORDER;
import static dev.sluice.internal.history.Promise.P7_EXACTLY_ONCE;
import static org.assertj.core.api.Assertions.entry;

import dev.sluice.Receipt.Result;
import dev.sluice.RetryLater;
import dev.sluice.internal.engine.FlowControl;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.engine.PendingDeadLetter;
import dev.sluice.internal.engine.RunningCall;
import dev.sluice.internal.history.Sent;
import dev.sluice.internal.sim.Log.Nature;
import dev.sluice.internal.sim.Scenario.Feature;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The leases that a process's application holds, by its own account. Everything it does goes from here to the checkers. */
final class Deliveries {
    static final class Lease {
        final LaneEntry entry;
        final Log.Message message;
        final FlowControl flow;
        final OwnedPartition owned;
        final long token;
        long until;
        RunningCall job;

        /** The next of its run. */
        Lease later;

        Lease(LaneEntry entry, Log.Message message, FlowControl flow, long until) {
            this.entry = entry;
            this.message = message;
            this.flow = flow;
            this.until = until;
            owned = entry.partition();
            token = entry.token();
        }
    }

    /** It has no stack trace, which would only slow the run. */
    static class Failure extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Failure() {
            super("no", null, false, false);
        }
    }

    static final class Fatal extends Failure {
        private static final long serialVersionUID = 1L;
    }

    final Map<Sent, Lease> out = new LinkedHashMap<>();
    /** What the engine said to the latest receipt. */
    Result lastResult;

    private final Map<Long, Lease> byToken = new HashMap<>();
    private final Node node;
    private final World world;

    Deliveries(Node node) {
        this.node = node;
        world = node.world;
    }

    Lease lease(long token) {
        return byToken.get(token);
    }

    void granted(List<LaneEntry> entries, FlowControl flow) {
        List<Lease> leases = new ArrayList<>();
        Lease last = null;
        for (LaneEntry entry : entries) {
            Lease lease = new Lease(
                    entry,
                    world.messageOf(entry.record),
                    flow,
                    world.now + node.bounded.limitsOf(flow).lease());
            Sent sent = lease.message.sent;
            world.trace("deliver", node, lease.message, entry.failedAttempts());
            // The one sabotage is let through, so that the checker of transactions can show what it leads to.
            if (world.sabotage != Sabotage.COORDINATOR_IS_NOT_ASKED || node.engine.speaksFor(lease.owned)) {
                P2_KEY_ORDER.require(node.engine.speaksFor(lease.owned), "it came from a former owner", sent);
                world.history.delivered(sent, node.bounded.limitsOf(flow).sequential() ? flow : leases);
            }
            checkAttempts(lease.message, entry.failedAttempts());
            world.waiting.checkDue(lease);
            if (world.scenario.isPolled() && node.engine.speaksFor(lease.owned)) {
                world.waiting.checkKeyRate(lease);
            }
            world.reachIf(out.values().stream().anyMatch(other -> other.flow != flow), Coverage.SEVERAL_RECEIVERS);
            if (world.scenario.engineConfig.leaseHorizon()) {
                world.exactlyOnce.granted(sent, world.now, lease.until);
            }
            if (last != null && last.message.sent.lane() == sent.lane()) {
                world.reach(Coverage.RUN);
                last.later = lease;
            } else if (node.bounded.limitsOf(flow).sequential()) {
                out.values().stream()
                        .filter(held -> held.message.sent.lane() == sent.lane())
                        .max(Comparator.comparingLong(held -> held.entry.record.offset()))
                        .ifPresent(held -> {
                            world.reach(Coverage.RUN_CONTINUED);
                            held.later = lease;
                        });
            }
            last = lease;
            out.put(sent, lease);
            byToken.put(lease.token, lease);
            leases.add(lease);
        }
        node.bounded.checkGrant(leases, flow);
        world.dependency.leased(node, leases.size());
    }

    /** A message may be charged for its own failures, and for a death only if nothing else could have caused it. */
    private void checkAttempts(Log.Message message, int attempts) {
        boolean fair = message.nature == Nature.KILLER
                // A rewritten offset may inherit the attempts of the message that was there.
                || message.rewritten
                || message.byHand
                || attempts <= message.failures + world.accidents;
        P1_NOTHING_LOST.require(fair, "it was charged with attempts that were not its own", message);
    }

    /** Returns what handling it throws this time, or null. */
    RuntimeException failureOf(Log.Message message) {
        boolean stuck = message.nature == Nature.STUCK && world.stuck;
        if (!world.dependency.call()) {
            return new Failure();
        }
        if ((stuck && world.scenario.stuckDefer) || world.strikes(Feature.DEFERRALS, 0.1)) {
            return new RetryLater(Duration.ofMillis(world.oneOf(stuck ? 100 : 0, 300, 3_000)));
        }
        if (message.nature == Nature.POISON && world.scenario.has(Feature.FATAL_FAILURES)) {
            return new Fatal();
        }
        return message.nature == Nature.POISON || stuck || world.strikes(Feature.FAILING_HANDLERS, 0.2)
                ? new Failure()
                : null;
    }

    /** Has the process die soon if one of these is deadly, and returns whether it will. */
    boolean kill(List<Lease> leases) {
        boolean deadly = leases.stream().anyMatch(lease -> lease.message.nature == Nature.KILLER);
        if (deadly) {
            node.after(world.random.nextLong(3 * World.MS), node::crash);
        }
        return deadly;
    }

    boolean isCurrent(Lease lease) {
        return out.get(lease.message.sent) == lease;
    }

    /** The engine has answered a request about this lease. It must agree on whether the lease is over. */
    boolean answered(Lease lease, boolean accepted) {
        P7_EXACTLY_ONCE.require(accepted == isCurrent(lease), "the wrong handle was called stale", lease.message);
        world.reachIf(!accepted, Coverage.STALE_HANDLE);
        return accepted;
    }

    void acked(Log.Message message, OwnedPartition owned) {
        world.trace("ack", node, message);
        out.remove(message.sent);
        if (node.engine.speaksFor(owned)) {
            world.history.acked(message.sent);
            world.exactlyOnce.ended(message.sent);
            world.reachIf(!message.sent.isSettled(), Coverage.OVERTAKING_ACK);
        }
        if (owned != null && owned.state().isInEngine()) {
            node.commits.settled(message.sent);
        }
    }

    void deadLettered(PendingDeadLetter letter) {
        Log.Message message = world.messageOf(letter.entry().record);
        checkAttempts(message, letter.attempts());
        P1_NOTHING_LOST.require(
                letter.attempts() >= world.scenario.engineConfig.maxAttempts()
                        || letter.error().contains("Fatal")
                        || message.byHand,
                "it was dead-lettered early",
                message);
        P1_NOTHING_LOST.require(!world.scenario.longOutage, "it was dead-lettered in an outage", message);
        world.reachIf(message.nature == Nature.KILLER, Coverage.KILLER_DEAD_LETTERED);
        world.reach(Coverage.DEAD_LETTER);
        acked(message, letter.entry().partition());
    }

    void presented(Lease lease, Result result, OwnedPartition owned) {
        lastResult = result;
        boolean current = isCurrent(lease);
        Sent sent = lease.message.sent;
        world.trace("receipt", node, sent, result);
        world.reachIf(result == Result.OUT_OF_ORDER, Coverage.RECEIPT_OUT_OF_ORDER);
        P7_EXACTLY_ONCE.require(!current || result != Result.STALE, "a live receipt was refused", sent);
        if (result == Result.DONE) {
            boolean late = !current && sent.isOwed() && !sent.isOvertaking() && node.engine.speaksFor(owned);
            world.reachIf(late, Coverage.LATE_RECEIPT);
            world.reachIf(owned != lease.owned, Coverage.EARLIER_OWNERS_RECEIPT);
            P7_EXACTLY_ONCE.require(
                    !late || (owned == lease.owned && !world.scenario.isStrict()), "a stale receipt counted", sent);
            acked(lease.message, owned);
        }
    }

    void extended(Lease lease, long length) {
        world.reach(Coverage.LEASE_EXTENDED);
        lease.until = world.now + length;
        if (node.engine.speaksFor(lease.owned)) {
            world.exactlyOnce.shortened(lease.message.sent, lease.until);
        }
    }

    /** The lease was undone before its call began. The rest of its run is undone next, lease by lease. */
    void cancelled(Lease lease, boolean held) {
        if (answered(lease, held)) {
            node.bounded.refund();
            lease.later = null;
            returned(lease, false);
        }
    }

    /** It goes back, and the rest of its run with it. */
    void returned(Lease lease, boolean failed) {
        world.trace("return", node, lease.message, failed);
        lease.message.failures += failed ? 1 : 0;
        boolean counts = node.engine.speaksFor(lease.owned);
        for (Lease each = lease; each != null; each = each.later) {
            if (out.remove(each.message.sent, each) && counts) {
                world.exactlyOnce.ended(each.message.sent);
            }
        }
        if (counts) {
            world.history.returned(lease.message.sent);
        }
    }

    /** An operator has had this message dead-lettered. Its lease is over, and its key may move on beside its call. */
    void takenByHand(Log.Message message) {
        world.reach(Coverage.COMMANDED_DEAD_LETTER);
        message.byHand = true;
        node.handlers.abandon(message.sent);
        Lease lease = out.get(message.sent);
        if (lease != null && !lease.entry.isLeasedAs(lease.token)) {
            returned(lease, false);
        }
    }

    void noticeLapses() {
        for (Lease lease : List.copyOf(out.values())) {
            if (isCurrent(lease) && !lease.entry.isLeasedAs(lease.token)) {
                P7_EXACTLY_ONCE.require(lease.until <= world.now, "its lease was ended early", lease.message);
                world.reach(Coverage.LEASE_LAPSED);
                returned(lease, lease.job == null || lease.job.hasStarted());
            }
        }
    }

    void forget(int partition) {
        out.keySet().removeIf(sent -> sent.partition == partition);
    }
}
