package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P8_NO_ZOMBIES;
import static dev.sluice.internal.sim.World.SECOND;

import dev.sluice.Status;
import dev.sluice.internal.engine.OwnedPartition;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** P8: once faults end the subscription empties and answers all who wait, and until it does it says what is wrong. */
final class NoZombies {
    /** Longer than any lease, backoff or search of a scenario. */
    private static final long STALL = 40 * SECOND;

    private static final long LONGEST_RUN = 1_000 * SECOND;

    private final World world;
    private final IdentityHashMap<Object, Node> unanswered = new IdentityHashMap<>();

    NoZombies(World world) {
        this.world = world;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The action runs on the agenda, where a failure ends the run.
    void expect(Node node, CompletableFuture<?> answer, Runnable ifStored) {
        unanswered.put(answer, node);
        answer.whenComplete((floor, failure) -> {
            unanswered.remove(answer);
            if (failure == null) {
                world.after(0, ifStored);
            }
        });
    }

    /** Returns false if progress ends first. */
    boolean runUntil(BooleanSupplier done) {
        long progressAt = world.now;
        while (!done.getAsBoolean()) {
            long before = world.history.settlements() + world.deaths;
            world.runFor(200 * World.MS);
            progressAt = world.history.settlements() + world.deaths == before ? progressAt : world.now;
            if (world.now - progressAt > STALL || world.now > LONGEST_RUN) {
                return false;
            }
        }
        return true;
    }

    void checkThatAStallIsReported() {
        long before = world.history.settlements();
        List<Node> nodes = List.copyOf(world.group.nodes);
        world.runFor(65 * SECOND);
        if (world.history.settlements() != before || !nodes.equals(world.group.nodes)) {
            return;
        }
        for (Log log : world.logs) {
            if (!world.history.owed(log.id.partition()).isEmpty()) {
                Node owner = world.group.owners[log.id.partition()];
                owner.engine.setLogEnd(owner.engine.partition(log.id), log.end());
                P8_NO_ZOMBIES.require(!owner.status().healthy(), "it stands still and says nothing", owner.status());
                world.reach(Coverage.STALL_REPORTED);
            }
        }
    }

    void checkThatItEmpties() {
        boolean empty = runUntil(() -> world.logs.stream().allMatch(this::isEmpty)
                && world.group.nodes.stream()
                        .noneMatch(node -> !node.client.isMember() || node.isFrozen() || node.closing)
                && unanswered.values().stream().noneMatch(node -> node.alive));
        P8_NO_ZOMBIES.require(empty, "it has stalled", empty ? "" : statuses());
        for (Status status : statuses()) {
            P8_NO_ZOMBIES.require(status.outstanding() == 0, "leases are left over", status);
        }
    }

    private boolean isEmpty(Log log) {
        Node owner = world.group.owners[log.id.partition()];
        OwnedPartition owned = owner == null || !owner.alive ? null : owner.engine.owned(log.id.partition());
        return owned != null
                && world.operator.isConfirmed(log.id.partition())
                && owner.engine.isSettledBelow(owned, log.end())
                && owner.status().bufferedBytes() == 0
                && world.group.commits[log.id.partition()].stored().offset() == log.end();
    }

    List<Status> statuses() {
        return world.group.nodes.stream().map(Node::status).toList();
    }
}
