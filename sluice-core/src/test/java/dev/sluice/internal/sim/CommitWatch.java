package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P3_ACKS_LAST;
import static dev.sluice.internal.history.Promise.P6_DOUBT_MEANS_REDELIVERY;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.engine.PendingCommit;
import dev.sluice.internal.history.History.Moment;
import dev.sluice.internal.history.Sent;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** Keeps the truth beside each checkpoint that one process takes, and checks that its commits leave no ack out. */
final class CommitWatch {
    /** One partition's part of a commit on its way to Kafka. */
    record Request(int partition, Group.Commit commit, List<Sent> outputs, List<Sent> acks) {}

    private record Prepared(PendingCommit commit, Moment truth, List<Sent> acks, long at, boolean trusted) {}

    private final Node node;
    private final World world;
    private final Map<TopicPartition, Prepared> latest = new HashMap<>();

    /** The messages that were settled in this process and that no stored commit is known to hold. */
    private final List<Sent> unstored = new ArrayList<>();

    CommitWatch(Node node) {
        this.node = node;
        world = node.world;
    }

    void settled(Sent message) {
        unstored.add(message);
    }

    void forget(int partition) {
        unstored.removeIf(message -> message.partition == partition);
    }

    void prepared(PendingCommit commit, boolean trusted) {
        int partition = commit.partition.id.partition();
        world.trace("checkpoint", node, partition, commit.checkpoint);
        if (trusted) {
            world.waiting.checkStored(commit.partition, commit.checkpoint);
        }
        List<Sent> acks = unstored.stream()
                .filter(message -> message.partition == partition)
                .toList();
        latest.put(
                commit.partition.id,
                new Prepared(
                        commit,
                        trusted ? world.operator.now(partition) : world.history.now(partition),
                        acks,
                        world.now,
                        trusted));
    }

    void confirmed(PendingCommit commit) {
        latest.get(commit.partition.id).acks().forEach(unstored::remove);
    }

    /** A crash may repeat only what was acked since the last round of commits. */
    void checkNothingIsLeftOut(List<PendingCommit> commits) {
        for (Sent message : unstored) {
            OwnedPartition owned = node.engine.owned(message.partition);
            boolean fine = owned == null
                    || !message.isSettled()
                    || message.isRemoved()
                    || commits.stream().anyMatch(commit -> commit.partition == owned)
                    || world.history.wasSettled(message, world.group.commits[message.partition].truth());
            P3_ACKS_LAST.require(fine || world.scenario.has(Feature.LATE_COMMITS), "no commit is coming for", message);
        }
    }

    Request sent(TopicPartition id, OffsetAndMetadata offset) {
        Prepared prepared = latest.get(id);
        Checkpoint checkpoint = prepared.commit().checkpoint;
        boolean whole = checkpoint.equals(world.spills.decode(offset));
        // The next owner deletes a former owner's spills, but Kafka no longer accepts the commits that point at them.
        boolean formerOwner = world.group.owners[id.partition()] != node || !prepared.trusted();
        P6_DOUBT_MEANS_REDELIVERY.require(
                whole || formerOwner || (world.scenario.has(Feature.FAILING_SPILLS) && !world.scenario.isStrict()),
                "it does not read back",
                checkpoint);
        OffsetAndMetadata stored = !whole && world.sabotage == Sabotage.SHORTENING_DROPS_UNACKED
                ? new OffsetAndMetadata(checkpoint.ledger().frontier())
                : offset;
        Log log = world.log(id);
        if (prepared.trusted() && prepared.at() == world.now) {
            DoubtMeansRedelivery.check(world, log, checkpoint, stored);
        }
        List<Sent> outputs = prepared.commit().outputs.stream()
                .map(output -> log.of(output.record().value()).sent)
                .toList();
        return new Request(id.partition(), new Group.Commit(stored, prepared.truth(), whole), outputs, prepared.acks());
    }
}
