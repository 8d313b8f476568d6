package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P1_NOTHING_LOST;
import static dev.sluice.internal.history.Promise.P8_NO_ZOMBIES;
import static dev.sluice.internal.sim.World.MS;
import static dev.sluice.internal.sim.World.SECOND;

import dev.sluice.Position;
import dev.sluice.Snapshot;
import dev.sluice.Status;
import dev.sluice.internal.checkpoint.SnapshotFormat;
import dev.sluice.internal.history.History.Moment;
import dev.sluice.internal.history.NothingLost;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.List;

/**
 * One run in three acts: a storm of faults while messages are published, a calm in which the stuck keys stay stuck, and
 * their release, after which everything must be settled.
 */
final class Simulation {
    final World world;
    private final Scenario scenario;
    private final List<Feature> features;

    /** The sabotage may be null. */
    Simulation(long seed, Sabotage sabotage) {
        world = new World(seed, sabotage);
        scenario = world.scenario;
        features = List.copyOf(scenario.features);
    }

    void run() {
        world.reach(Coverage.valueOf("ORDER_BY_" + scenario.order));
        for (int i = 0; i < scenario.processes; i++) {
            world.group.nodes.add(new Node(world));
        }
        world.logs.forEach(log -> world.group.vacate(log.id.partition()));
        if (scenario.longOutage) {
            longOutage();
        } else {
            storm();
        }
        if (world.stuck) {
            Isolation.check(world);
            if (!scenario.stuckDefer && world.chance(0.1)) {
                world.noZombies.checkThatAStallIsReported();
            }
            world.stuck = false;
        }
        world.trace("release");
        world.noZombies.checkThatItEmpties();
        // A truncation shows only when a reader next asks.
        world.runFor(SECOND);
        world.noZombies.checkThatItEmpties();
        for (Log log : world.logs) {
            NothingLost.check(world.history.owed(log.id.partition()));
            P1_NOTHING_LOST.require(
                    log.lossReported || log.seeks > 0 || log.expiredUnacked().isEmpty(),
                    "retention removed these in silence",
                    log.expiredUnacked());
        }
    }

    private void storm() {
        long length = world.oneOf(1, 3, 8) * SECOND;
        int burst = world.oneOf(3, 20, scenario.messages);
        for (int left = scenario.messages; left > 0; left -= burst) {
            world.after(left == scenario.messages ? 0 : world.random.nextLong(length), () -> publish(burst));
        }
        for (int left = features.isEmpty() ? 0 : world.oneOf(10, 40, 100); left > 0; left--) {
            world.after(world.random.nextLong(length), this::strike);
        }
        world.runFor(length);
        world.stormy = false;
        world.trace("calm");
        world.operator.resume();
        for (Log log : world.logs) {
            while (log.isShrunken()) {
                log.publish();
            }
        }
        publish(1);
        for (Node node : List.copyOf(world.group.nodes)) {
            node.after(0, node.bounded::resume);
        }
    }

    /** The dependency fails under load, members come and go once they have noticed, and all is done soon after its return. */
    private void longOutage() {
        world.stormy = false;
        publish(scenario.messages / 10);
        world.noZombies.checkThatItEmpties();
        publish(scenario.messages);
        long length = world.oneOf(10, 60) * SECOND;
        world.dependency.goDownAfter(world.random.nextInt(100), length);
        world.noZombies.runUntil(world.dependency::isDown);
        for (int left = features.isEmpty() ? 0 : 10; left > 0; left--) {
            world.after(world.random.nextLong(3 * SECOND, length - 3 * SECOND), this::strike);
        }
        world.runFor(length);
        long before = world.history.settlements();
        world.runFor(3 * SECOND);
        for (Status status : world.noZombies.statuses()) {
            P8_NO_ZOMBIES.require(status.outage().isEmpty(), "the outage has outlasted its cause", status);
        }
        world.reachIf(world.history.settlements() > before, Coverage.LONG_OUTAGE);
    }

    private void publish(int count) {
        for (int i = 0; i < count; i++) {
            world.anyOf(world.logs).publish();
        }
        logChanged();
    }

    private void logChanged() {
        world.group.nodes.forEach(node -> node.topics.logChanged());
    }

    private void strike() {
        Log log = world.anyOf(world.logs);
        int partition = log.id.partition();
        Feature feature = world.anyOf(features);
        Node owner = world.group.owners[partition];
        switch (feature) {
            case COMPACTION -> log.compact();
            case RETENTION -> log.expire();
            case TRUNCATION -> log.elect();
            case OUTAGES -> world.dependency.goDown(world.random.nextLong(2 * SECOND));
            case COMMANDS -> world.operator.command(log);
            case DAMAGED_COMMITS -> world.group.damage(partition);
            default -> {
                if (owner != null) {
                    owner.after(0, () -> strike(feature, owner, log));
                }
                return;
            }
        }
        logChanged();
    }

    private void strike(Feature feature, Node node, Log log) {
        switch (feature) {
            case CRASHES -> {
                // More crashes in a row would be charged to a message, which is no part of an outage.
                if (scenario.longOutage && world.deaths >= 2) {
                    return;
                }
                world.reach(Coverage.CRASH);
                world.accidents++;
                node.crash();
            }
            case CONCURRENCY_CHANGES -> {
                node.setConcurrency(1 + world.random.nextInt(scenario.concurrency));
                node.after(world.random.nextLong(SECOND), () -> node.setConcurrency(scenario.concurrency));
            }
            case CLOSES -> node.close();
            case FREEZES -> node.freeze();
            case REBALANCES -> node.client.revoke(log.id);
            case SEEKS -> seek(node, log);
            case PAUSES -> {
                node.bounded.pause(log);
                node.after(world.random.nextLong(1_500 * MS), node.bounded::resume);
            }
            case MEMORY_SHORTAGES -> node.shortOfMemoryUntil = world.now + world.random.nextLong(2_500 * MS);
            case RATE_LIMIT -> node.bounded.limitRate(world.oneOf(30.0, 300.0, Double.POSITIVE_INFINITY));
            default -> {}
        }
    }

    /** Seeks to an offset now, or takes a snapshot that whoever owns the partition later seeks to. */
    private void seek(Node node, Log log) {
        int partition = log.id.partition();
        if (world.chance(0.5) || node.engine.owned(partition) == null) {
            node.seek(log, Position.offset(world.random.nextInt(log.start, log.end() + 1)), checkpoint -> {
                world.reach(Coverage.SEEK);
                world.history.soughtTo(partition, checkpoint.ledger().floor());
            });
            return;
        }
        Snapshot snapshot =
                Snapshot.fromBytes(SnapshotFormat.write(node.lock.call(engine -> engine.checkpointsAfter(List.of()))));
        Moment truth = world.operator.now(partition);
        world.after(world.random.nextLong(SECOND), () -> {
            Node owner = world.group.owners[partition];
            if (owner != null && owner.alive) {
                owner.seek(log, snapshot, checkpoint -> {
                    world.reach(Coverage.SEEK_TO_SNAPSHOT);
                    world.operator.ackStateBackTo(partition, truth);
                });
            }
        });
    }
}
