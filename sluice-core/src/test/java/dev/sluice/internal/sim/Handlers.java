package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P2_KEY_ORDER;
import static dev.sluice.internal.history.Promise.P8_NO_ZOMBIES;

import dev.sluice.internal.engine.Call;
import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Leases;
import dev.sluice.internal.engine.Taker;
import dev.sluice.internal.sim.Deliveries.Lease;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Workers that call a handler with one message, or with a batch. */
final class Handlers implements Application {
    private static final int BATCH = 4;
    private static final long BATCH_BYTES = 500;

    private final Node node;
    private final World world;
    private final Leases engine;
    private final Taker taker;
    private final boolean batches;
    private final Map<Object, Job> running = new HashMap<>();
    private int busy;

    Handlers(Node node) {
        this.node = node;
        world = node.world;
        engine = node.engine.leases;
        batches = world.scenario.way == Scenario.Way.BATCH;
        int perCall = batches ? BATCH : 1;
        taker = node.bounded.taker(world.scenario.concurrency * perCall, world.scenario.lease, perCall);
    }

    @Override
    public void dispatch() {
        while (busy < world.scenario.concurrency && engine.mayHaveWork()) {
            List<Entry> taken = new ArrayList<>();
            if (batches
                    ? !node.engine.runs.isBatchDue(taker, BATCH, BATCH_BYTES, 30 * World.MS)
                    : !engine.hasWork(taker)) {
                return;
            }
            if (batches) {
                node.engine.runs.take(taker, BATCH, BATCH_BYTES, true, taken);
                world.reachIf(taken.size() > 1, Path.BATCH);
            } else {
                taken.add(engine.take(taker));
            }
            P8_NO_ZOMBIES.require(!taken.isEmpty() && taken.get(0) != null, "work was due and none came", taken);
            new Job(node.deliveries.granted(taken, taker)).start();
        }
    }

    private final class Job implements Call {
        private final List<Lease> leases;
        private final boolean heedsInterrupts = world.chance(0.5);
        private boolean over;

        Job(List<Lease> leases) {
            this.leases = leases;
        }

        void start() {
            busy++;
            for (Lease lease : leases) {
                Job other = running.put(lease.message.sent.lane(), this);
                P2_KEY_ORDER.require(other == null || other == this, "a call for its key still runs", lease.message);
                if (world.sabotage != Sabotage.CALLS_ARE_NOT_DECLARED) {
                    engine.beginCall(lease.entry, this);
                }
            }
            if (!node.deliveries.kill(leases)) {
                node.after(node.workTime(), this::finishUnlessHanging);
            }
        }

        private void finishUnlessHanging() {
            if (!over
                    && world.stuck
                    && world.scenario.has(Feature.HANGING_CALLS)
                    && leases.get(0).message.nature == Log.Nature.STUCK) {
                world.after(World.SECOND, this::hang);
            } else {
                finish(false);
            }
        }

        /** Looking at the flag is no step of the engine, and so wakes nothing. */
        private void hang() {
            if (world.stuck && !over && node.alive) {
                world.after(World.SECOND, this::hang);
            } else {
                node.step(() -> finish(false));
            }
        }

        @Override
        public void interrupt() {
            if (heedsInterrupts) {
                node.after(world.latency(), () -> finish(true));
            }
        }

        private void finish(boolean interrupted) {
            if (over) {
                return;
            }
            over = true;
            busy--;
            Deliveries deliveries = node.deliveries;
            for (Lease lease : leases) {
                if (interrupted) {
                    engine.giveBack(lease.entry, lease.token);
                    if (deliveries.isCurrent(lease)) {
                        deliveries.returned(lease, false);
                    }
                } else if (deliveries.fails(lease)) {
                    if (deliveries.answered(lease, engine.nack(lease.entry, lease.token, "no", Leases.BACKOFF))) {
                        deliveries.returned(lease, true);
                    }
                } else if (deliveries.answered(lease, engine.ack(lease.entry, lease.token))) {
                    deliveries.acked(lease.message, lease.entry, lease.tenure);
                }
            }
            for (Lease lease : leases) {
                world.reachIf(!node.member.speaksFor(lease.tenure), Path.CALL_OUTLIVED_TENURE);
                running.remove(lease.message.sent.lane(), this);
                engine.endCall(lease.entry, this);
            }
        }
    }
}
