package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P7_EXACTLY_ONCE;

import dev.sluice.Receipt.Result;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Leases;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.engine.Taker;
import dev.sluice.internal.history.Sent;
import dev.sluice.internal.sim.Deliveries.Lease;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Clients that poll for runs, and settle them in any order, by handle or by receipt. */
final class Pollers implements Application {
    private final Node node;
    private final World world;
    private final Engine engine;
    private final Deliveries deliveries;
    private final List<Taker> waiting = new ArrayList<>();

    Pollers(Node node) {
        this.node = node;
        world = node.world;
        engine = node.engine;
        deliveries = node.deliveries;
        for (int left = world.oneOf(1, 2, 3); left > 0; left--) {
            waiting.add(node.bounded.taker(world.scenario.concurrency, left * world.scenario.lease, world.oneOf(1, 4)));
        }
        waiting.get(0).sequential = world.chance(0.3);
    }

    @Override
    public void dispatch() {
        for (int i = 0; i < waiting.size() && engine.leases.mayHaveWork(); i++) {
            Taker taker = waiting.get(i);
            List<Entry> taken = new ArrayList<>();
            engine.runs.take(taker, 5, Long.MAX_VALUE, false, taken);
            if (!taken.isEmpty()) {
                waiting.remove(i--);
                world.reachIf(
                        deliveries.out.values().stream().anyMatch(lease -> lease.taker != taker), Path.SEVERAL_TAKERS);
                List<Lease> leases = deliveries.granted(taken, taker);
                if (!deliveries.kill(leases)) {
                    leases.forEach(lease -> node.after(node.workTime(), () -> settle(lease)));
                }
                node.after(world.latency(), () -> waiting.add(taker));
            }
        }
    }

    private void settle(Lease lease) {
        if (world.strikes(Feature.SLOW_HANDLERS, 0.15)) {
            extend(lease, 1 + world.random.nextLong(4 * World.SECOND));
            node.after(node.workTime(), () -> settle(lease));
        } else if (deliveries.fails(lease)) {
            long delay = world.chance(0.7) ? Leases.BACKOFF : world.oneOf(20, 300) * World.MS;
            if (deliveries.answered(lease, engine.leases.nack(lease.entry, lease.token, "no", delay))) {
                deliveries.returned(lease, true);
            }
        } else if (world.chance(0.5)) {
            present(lease);
            // The client never heard the answer, and asks whoever owns the partition by then.
            if (world.stormy && world.chance(0.3)) {
                world.after(world.random.nextLong(World.SECOND), () -> presentToOwner(lease));
            }
        } else if (world.scenario.isStrict() || world.chance(0.3)) {
            CompletableFuture<Long> stored = new CompletableFuture<>();
            if (deliveries.answered(lease, engine.commits.ackDurably(lease.entry, lease.token, stored))) {
                deliveries.acked(lease.message, lease.entry, lease.tenure);
                expectDurable(lease.message.sent, stored);
            }
        } else if (deliveries.answered(lease, engine.leases.ack(lease.entry, lease.token))) {
            deliveries.acked(lease.message, lease.entry, lease.tenure);
        }
    }

    private void extend(Lease lease, long length) {
        if (!deliveries.answered(lease, engine.receipts.extend(lease.receipt(), length) == Result.DONE)) {
            return;
        }
        world.reach(Path.LEASE_EXTENDED);
        long until = world.now + length;
        lease.until = until;
        if (world.scenario.rules.leaseHorizon() && node.member.speaksFor(lease.tenure)) {
            world.exactlyOnce.shortened(lease.message.sent, until);
            CompletableFuture<Long> covered = engine.receipts.isCovered(lease.tenure, length)
                    ? CompletableFuture.completedFuture(0L)
                    : engine.commits.next(lease.tenure);
            world.noZombies.expect(node, covered, () -> {
                if (deliveries.isCurrent(lease) && lease.until == until && node.member.speaksFor(lease.tenure)) {
                    world.exactlyOnce.extended(lease.message.sent, until);
                }
            });
        }
    }

    private void presentToOwner(Lease lease) {
        Node owner = world.group.owners[lease.message.sent.partition];
        if (owner != null) {
            owner.step(() -> ((Pollers) owner.application).present(lease));
        }
    }

    private void present(Lease lease) {
        Result result = engine.receipts.ack(lease.receipt());
        Partition tenure = engine.partition(lease.tenure.id);
        boolean current = deliveries.isCurrent(lease);
        Sent sent = lease.message.sent;
        world.trace("receipt", node, sent, result);
        P7_EXACTLY_ONCE.require(!current || result != Result.STALE, "a live receipt was refused", sent);
        if (result == Result.OUT_OF_ORDER) {
            world.reach(Path.RECEIPT_OUT_OF_ORDER);
            node.after(5 * World.MS, () -> present(lease));
        } else if (result == Result.DONE) {
            boolean late = !current && sent.isOwed() && !sent.isOvertaking() && node.member.speaksFor(tenure);
            world.reachIf(late, Path.LATE_RECEIPT);
            world.reachIf(tenure != lease.tenure, Path.EARLIER_OWNERS_RECEIPT);
            P7_EXACTLY_ONCE.require(
                    !late || (tenure == lease.tenure && !world.scenario.isStrict()), "a stale receipt counted", sent);
            deliveries.acked(lease.message, lease.entry, tenure);
            if (world.scenario.isStrict() && node.member.speaksFor(tenure)) {
                expectDurable(sent, engine.commits.next(tenure));
            }
        }
    }

    private void expectDurable(Sent sent, CompletableFuture<Long> stored) {
        Log log = world.logs.get(sent.partition);
        int seeks = log.seeks;
        int generation = world.group.generations[sent.partition];
        world.noZombies.expect(node, stored, () -> {
            world.reach(Path.DURABLE_ACK);
            boolean undone = log.seeks != seeks
                    || world.scenario.has(Feature.LATE_COMMITS)
                    || world.scenario.has(Feature.TRUNCATION)
                    || generation != world.group.generations[sent.partition];
            P7_EXACTLY_ONCE.require(
                    undone || world.history.wasSettled(sent, world.group.commits[sent.partition].truth()),
                    "its ack was confirmed before it was stored",
                    sent);
        });
    }
}
