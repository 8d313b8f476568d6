package dev.sluice.internal.sim;

import static dev.sluice.internal.sim.World.MS;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.CheckpointFormat;
import dev.sluice.internal.checkpoint.CommitMetadata;
import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.internal.history.History.Moment;
import dev.sluice.internal.history.Sent;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;

/** Kafka's group coordinator: it gives each partition to a member, and stores the commits. */
final class Group {
    /**
     * What Kafka holds, and beside it the truth.
     *
     * @param truth the state of the acks when the checkpoint was taken
     * @param whole whether the commit is meant to hold all of that
     */
    record Commit(OffsetAndMetadata stored, Moment truth, boolean whole) {}

    final List<Node> nodes = new ArrayList<>();
    final Node[] owners;
    final Commit[] commits;

    /** Goes up whenever a partition loses its owner. */
    final int[] ownerships;

    private final World world;

    Group(World world) {
        this.world = world;
        owners = new Node[world.scenario.partitions];
        ownerships = new int[owners.length];
        commits = new Commit[owners.length];
        Arrays.fill(commits, new Commit(new OffsetAndMetadata(0), Moment.BEGINNING, true));
    }

    /** Takes the partition from its owner, and soon gives it to any member, which may be the same. */
    void vacate(int partition) {
        Node last = owners[partition];
        owners[partition] = null;
        ownerships[partition]++;
        if (last != null) {
            last.client.generation++;
        }
        world.after(world.latency(), () -> offer(partition, last));
    }

    private void offer(int partition, Node last) {
        Node node = world.anyOf(nodes);
        if (!node.alive || node.closing || !node.client.isMember()) {
            world.after(20 * MS, () -> offer(partition, last));
            return;
        }
        if (commits[partition].whole() && world.strikes(Feature.REDRIVES, 0.3)) {
            redrive(world.logs.get(partition));
        }
        world.reachIf(node == last, Coverage.STRAIGHT_BACK);
        world.trace("assign", node, partition);
        owners[partition] = node;
        node.client.give(world.logs.get(partition).id);
        if (world.strikes(Feature.FREEZES, 0.1)) {
            node.freeze();
        }
    }

    void expel(Node node) {
        node.client.generation++;
        for (int partition = 0; partition < owners.length; partition++) {
            if (owners[partition] == node) {
                vacate(partition);
            }
        }
    }

    /** Between two owners, an operator makes some settled messages unacked again. */
    private void redrive(Log log) {
        int partition = log.id.partition();
        Checkpoint found = world.spills.decode(commits[partition].stored());
        if (found == null) {
            return;
        }
        world.operator.backTo(partition, commits[partition].truth());
        Ranges.Builder offsets = new Ranges.Builder();
        for (Log.Message message : log.everPublished) {
            Sent sent = message.sent;
            if (sent != null && sent.isSurelySettled() && world.chance(0.1)) {
                world.trace("redrive", message);
                world.reach(Coverage.REDRIVE);
                world.history.redriven(sent);
                offsets.add(sent.offset, sent.offset + 1);
            }
        }
        log.seeks++;
        world.exactlyOnce.sought(partition);
        Checkpoint redriven = found.withRedriven(offsets.build());
        String text = CommitMetadata.text(CheckpointFormat.write(redriven))
                + CommitMetadata.suffix(
                        CommitMetadata.report(commits[partition].stored().metadata()));
        commits[partition] = new Commit(
                new OffsetAndMetadata(
                        redriven.ledger().floor(), commits[partition].stored().leaderEpoch(), text),
                world.operator.now(partition),
                true);
    }

    void damage(int partition) {
        OffsetAndMetadata stored = commits[partition].stored();
        String checkpoint = CommitMetadata.withoutReport(stored.metadata());
        String text = checkpoint.substring(0, checkpoint.length() / 2);
        commits[partition] = new Commit(
                new OffsetAndMetadata(stored.offset(), stored.leaderEpoch(), text), commits[partition].truth(), false);
    }
}
