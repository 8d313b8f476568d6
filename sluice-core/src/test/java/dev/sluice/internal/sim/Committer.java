package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P3_ACKS_LAST;

import dev.sluice.internal.engine.Cut;
import dev.sluice.internal.engine.Output;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.history.Sent;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/** Carries cuts to the group over a network that loses requests, loses answers and delays both. */
final class Committer {
    enum Outcome {
        STORED,
        FAILED,
        MUST_RELOAD
    }

    private record Request(int partition, int generation, Group.Commit commit, List<Sent> outputs, List<Sent> due) {}

    private final Node node;
    private final World world;
    private final Group group;

    /** The messages that were settled in this process and that no stored commit is known to hold. */
    private final List<Sent> unstored = new ArrayList<>();

    Committer(Node node) {
        this.node = node;
        world = node.world;
        group = world.group;
    }

    void settled(Sent message) {
        unstored.add(message);
    }

    void forget(int partition) {
        unstored.removeIf(message -> message.partition == partition);
    }

    /** A crash may repeat only what was acked since the last round of commits. */
    void checkNothingIsLeftOut(List<Cut> cuts) {
        for (Sent message : unstored) {
            Partition tenure = node.member.tenure(message.partition);
            boolean fine = tenure == null
                    || !message.isSettled()
                    || message.isRemoved()
                    || cuts.stream().anyMatch(cut -> cut.partition == tenure)
                    || world.history.wasSettled(message, group.commits[message.partition].truth());
            P3_ACKS_LAST.require(fine || world.scenario.has(Feature.LATE_COMMITS), "no commit is coming for", message);
        }
    }

    void store(List<Cut> cuts, Consumer<Outcome> then) {
        List<Request> requests = cuts.stream().map(this::request).toList();
        boolean transactional = world.scenario.way == Scenario.Way.TRANSACTIONAL;
        world.after(world.latency(), () -> {
            boolean lost = world.strikes(Feature.FAILING_COMMITS, 0.15);
            boolean late = world.strikes(Feature.LATE_COMMITS, 0.1);
            boolean unanswered = world.strikes(Feature.FAILING_COMMITS, 0.15);
            boolean applied = !lost && !late && apply(requests);
            world.reachIf(lost, Path.COMMIT_FAILED);
            world.reachIf(applied && unanswered, Path.COMMIT_OUTCOME_UNKNOWN);
            if (late) {
                Group.Commit[] before = group.commits.clone();
                world.after(world.random.nextLong(400 * World.MS), () -> {
                    int first = requests.get(0).partition();
                    boolean overtaken = !Objects.equals(group.commits[first], before[first]);
                    world.reachIf(world.stormy && apply(requests) && overtaken, Path.COMMIT_REORDERED);
                });
            }
            boolean reload = transactional && unanswered && world.sabotage != Sabotage.UNKNOWN_TRANSACTION_IS_RETRIED;
            Outcome outcome = reload ? Outcome.MUST_RELOAD : applied && !unanswered ? Outcome.STORED : Outcome.FAILED;
            node.after(world.latency(), () -> {
                if (outcome == Outcome.STORED) {
                    requests.forEach(request -> request.due().forEach(unstored::remove));
                    cuts.forEach(node.engine.commits::confirm);
                }
                then.accept(outcome);
            });
        });
    }

    private Request request(Cut cut) {
        int partition = cut.partition.id.partition();
        if (node.member.evicted) {
            return new Request(partition, -1, null, List.of(), List.of());
        }
        Log log = world.logs.get(partition);
        Group.Commit commit = group.encode(cut.checkpoint, world.history.now(partition));
        if (commit != null) {
            DoubtMeansRedelivery.check(world, log, cut.checkpoint, commit);
        }
        world.trace("cut", node, partition, cut.checkpoint);
        return new Request(
                partition,
                group.generations[partition],
                commit,
                cut.outputs.stream()
                        .map(Output::record)
                        .map(record -> log.of(record.value()).sent)
                        .toList(),
                unstored.stream().filter(each -> each.partition == partition).toList());
    }

    private boolean apply(List<Request> requests) {
        if (requests.stream().anyMatch(request -> request.generation() != group.generations[request.partition()])) {
            world.reach(Path.COMMIT_FENCED);
            return false;
        }
        if (requests.stream().anyMatch(request -> request.commit() == null)) {
            return false;
        }
        for (Request request : requests) {
            world.trace("stored", node, request.partition());
            group.commits[request.partition()] = request.commit();
            if (world.scenario.way == Scenario.Way.TRANSACTIONAL) {
                world.reachIf(!request.outputs().isEmpty(), Path.TRANSACTION);
                world.exactlyOnce.committed(request.outputs(), request.due());
            }
        }
        return true;
    }
}
