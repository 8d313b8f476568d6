package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P1_NOTHING_LOST;
import static dev.sluice.internal.history.Promise.P2_KEY_ORDER;
import static dev.sluice.internal.history.Promise.P7_EXACTLY_ONCE;

import dev.sluice.Receipt;
import dev.sluice.internal.engine.Burials.Burial;
import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.engine.Taker;
import dev.sluice.internal.history.Sent;
import dev.sluice.internal.sim.Log.Nature;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;

/** The leases that a process's application holds, by its own account. Everything it does goes from here to the checkers. */
final class Deliveries {
    static final class Lease {
        final Entry entry;
        final Log.Message message;
        final Taker taker;
        final Partition tenure;
        final long token;
        long until;

        /** The next of its run. */
        Lease later;

        Lease(Entry entry, Log.Message message, Taker taker, long until) {
            this.entry = entry;
            this.message = message;
            this.taker = taker;
            this.until = until;
            tenure = entry.partition();
            token = entry.token();
        }

        Receipt receipt() {
            return new Receipt(tenure.id, entry.record.offset(), entry.hash, token);
        }
    }

    final Map<Sent, Lease> out = new LinkedHashMap<>();
    private final Node node;
    private final World world;

    Deliveries(Node node) {
        this.node = node;
        world = node.world;
    }

    List<Lease> granted(List<Entry> entries, Taker taker) {
        List<Lease> leases = new ArrayList<>();
        Lease last = null;
        for (Entry entry : entries) {
            Lease lease = new Lease(entry, node.messageOf(entry), taker, world.now + taker.leaseNanos);
            Sent sent = lease.message.sent;
            world.trace("deliver", node, lease.message, entry.failedAttempts());
            P2_KEY_ORDER.require(node.member.speaksFor(lease.tenure), "it came from a former owner", sent);
            world.history.delivered(sent, taker.sequential ? taker : leases);
            checkAttempts(lease.message, entry.failedAttempts());
            if (world.scenario.rules.leaseHorizon()) {
                world.exactlyOnce.granted(sent, world.now, lease.until);
            }
            if (last != null && last.message.sent.lane() == sent.lane()) {
                world.reach(Path.RUN);
                last.later = lease;
            } else if (taker.sequential) {
                out.values().stream()
                        .filter(held -> held.message.sent.lane() == sent.lane())
                        .max(Comparator.comparingLong(held -> held.entry.record.offset()))
                        .ifPresent(held -> {
                            world.reach(Path.RUN_CONTINUED);
                            held.later = lease;
                        });
            }
            last = lease;
            out.put(sent, lease);
            leases.add(lease);
        }
        node.bounded.checkGrant(leases, taker);
        return leases;
    }

    /** A message may be charged for its own failures, and for a death only if nothing else could have caused it. */
    private void checkAttempts(Log.Message message, int attempts) {
        boolean fair = message.nature == Nature.KILLER
                // A rewritten offset may inherit the attempts of the message that was there.
                || message.rewritten
                || attempts <= message.failures + world.accidents;
        P1_NOTHING_LOST.require(fair, "it was charged with attempts that were not its own", message);
    }

    /** Whether handling it fails this time. */
    boolean fails(Lease lease) {
        Nature nature = lease.message.nature;
        return nature == Nature.POISON
                || (nature == Nature.STUCK && world.stuck)
                || world.strikes(Feature.FAILING_HANDLERS, 0.2);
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
        world.reachIf(!accepted, Path.STALE_HANDLE);
        return accepted;
    }

    void acked(Log.Message message, Entry entry, Partition tenure) {
        world.trace("ack", node, message);
        out.remove(message.sent);
        if (world.scenario.way == Scenario.Way.TRANSACTIONAL) {
            node.engine.commits.emit(entry, List.of(new ProducerRecord<>("output", message.record.value())));
        }
        if (node.member.speaksFor(tenure)) {
            world.history.acked(message.sent);
            world.exactlyOnce.ended(message.sent);
            world.reachIf(!message.sent.isSettled(), Path.OVERTAKING_ACK);
            node.member.committer.settled(message.sent);
        }
    }

    void buried(Burial burial) {
        Log.Message message = node.messageOf(burial.entry());
        checkAttempts(message, burial.attempts());
        P1_NOTHING_LOST.require(
                burial.attempts() >= world.scenario.rules.maxAttempts(), "it was dead-lettered early", message);
        world.reachIf(message.nature == Nature.KILLER, Path.KILLER_BURIED);
        acked(message, burial.entry(), burial.entry().partition());
    }

    /** It goes back, and the rest of its run with it. */
    void returned(Lease lease, boolean failed) {
        world.trace("return", node, lease.message, failed);
        lease.message.failures += failed ? 1 : 0;
        boolean counts = node.member.speaksFor(lease.tenure);
        for (Lease each = lease; each != null; each = each.later) {
            if (out.remove(each.message.sent, each) && counts) {
                world.exactlyOnce.ended(each.message.sent);
            }
        }
        if (counts) {
            world.history.returned(lease.message.sent);
        }
    }

    void noticeLapses() {
        for (Lease lease : List.copyOf(out.values())) {
            if (isCurrent(lease) && !lease.entry.isLeasedAs(lease.token)) {
                P7_EXACTLY_ONCE.require(lease.until <= world.now, "its lease was ended early", lease.message);
                world.reach(Path.LEASE_LAPSED);
                returned(lease, true);
            }
        }
    }

    void forget(int partition) {
        out.keySet().removeIf(sent -> sent.partition == partition);
    }
}
