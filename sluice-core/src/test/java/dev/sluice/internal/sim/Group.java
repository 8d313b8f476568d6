package dev.sluice.internal.sim;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.CheckpointFormat;
import dev.sluice.internal.checkpoint.Ledger;
import dev.sluice.internal.checkpoint.Metadata;
import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.internal.history.History.Moment;
import dev.sluice.internal.history.Sent;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;

/** The group coordinator, with its store of commits, and the spill topic. */
final class Group {
    static final Checkpoint.Basis BASIS = new Checkpoint.Basis(new Uuid(7, 11), 0, 1);

    /**
     * What Kafka holds, and beside it the truth.
     *
     * @param truth the ack state when it was cut
     * @param whole it is meant to hold all of that
     */
    record Commit(long offset, int leaderEpoch, String text, Moment truth, boolean whole) {}

    final List<Node> nodes = new ArrayList<>();
    final Node[] owners;
    final Commit[] commits;

    /** Goes up whenever a partition loses its owner, which fences the commits that are on their way. */
    final int[] generations;

    private final Map<Uuid, byte[]> spills = new HashMap<>();
    private final World world;

    Group(World world) {
        this.world = world;
        owners = new Node[world.scenario.partitions];
        generations = new int[owners.length];
        commits = new Commit[owners.length];
        Arrays.fill(commits, new Commit(0, -1, "", Moment.BEGINNING, true));
    }

    /** Takes the partition from its owner, and soon gives it to any member, which may be the same. */
    void vacate(int partition) {
        Node last = owners[partition];
        owners[partition] = null;
        generations[partition]++;
        world.after(world.latency(), () -> offer(partition, last));
    }

    private void offer(int partition, Node last) {
        Node node = world.anyOf(nodes);
        if (node.alive && !node.member.evicted) {
            world.reachIf(node == last, Path.STRAIGHT_BACK);
            owners[partition] = node;
            node.member.assign(partition);
        } else {
            world.after(20 * World.MS, () -> offer(partition, last));
        }
    }

    void expel(Node node) {
        for (int partition = 0; partition < owners.length; partition++) {
            if (owners[partition] == node) {
                vacate(partition);
            }
        }
    }

    /** Inline, or else spilled, or else shortened. Null if it must be whole and cannot be. */
    Commit encode(Checkpoint checkpoint, Moment truth) {
        Ledger ledger = checkpoint.ledger();
        byte[] bytes = CheckpointFormat.write(checkpoint);
        String text = Metadata.text(bytes);
        boolean whole = text.length() <= world.scenario.metadataLimit;
        if (!whole && !world.strikes(Feature.FAILING_SPILLS, 0.5)) {
            Uuid id = new Uuid(1, spills.size() + 1L);
            spills.put(id, bytes);
            text = new Metadata.Spill(ledger.floor(), id, 0, spills.size(), spills.size(), 1).text();
            whole = true;
        } else if (!whole && world.scenario.isStrict()) {
            return null;
        } else if (!whole && world.sabotage == Sabotage.SHORTENING_DROPS_UNACKED) {
            ledger = Ledger.at(ledger.frontier());
            text = Metadata.shortened(checkpoint.with(ledger), world.scenario.metadataLimit);
        } else if (!whole) {
            text = Metadata.shortened(checkpoint, world.scenario.metadataLimit);
        }
        return new Commit(ledger.floor(), checkpoint.leaderEpoch(), text, truth, whole);
    }

    /** What an owner would start from, and null where only the plain offset counts. */
    Checkpoint decode(Commit commit) {
        Metadata metadata = Metadata.read(commit.text(), commit.offset());
        if (metadata instanceof Metadata.Spill spill) {
            return CheckpointFormat.read(spills.get(spill.id()));
        }
        return metadata instanceof Metadata.Inline inline ? inline.checkpoint() : null;
    }

    /** Also takes the history back to the moment of that commit. */
    Checkpoint load(int partition) {
        Commit commit = commits[partition];
        Checkpoint found = world.sabotage == Sabotage.LOADER_IGNORES_METADATA ? null : decode(commit);
        world.history.backTo(partition, commit.truth());
        world.history.interrupted(partition, commit.whole() ? Long.MAX_VALUE : commit.offset());
        world.reachIf(!commit.whole(), found == null ? Path.DAMAGED_LOADED : Path.SHORTENED_LOADED);
        if (found == null) {
            return Checkpoint.at(BASIS, commit.offset(), commit.leaderEpoch());
        }
        world.reachIf(Metadata.read(commit.text(), commit.offset()) instanceof Metadata.Spill, Path.SPILL_LOADED);
        world.reachIf(!found.ledger().parked().isEmpty(), Path.PARKED_KEY_LOADED);
        world.reachIf(found.horizon().until() > world.wall(), Path.HORIZON_INHERITED);
        if (commit.whole() && world.strikes(Feature.REDRIVES, 0.3)) {
            return redrive(world.logs.get(partition), found);
        }
        return world.sabotage == Sabotage.LOADER_DROPS_THE_HORIZON ? found.afresh() : found;
    }

    /** Between two owners, an operator makes some settled messages unacked again. */
    private Checkpoint redrive(Log log, Checkpoint found) {
        Ranges.Builder offsets = new Ranges.Builder();
        for (Log.Message message : log.everPublished) {
            Sent sent = message.sent;
            if (sent != null && sent.isSurelySettled() && world.chance(0.1)) {
                world.trace("redrive", message);
                world.reach(Path.REDRIVE);
                world.history.redriven(sent);
                offsets.add(sent.offset, sent.offset + 1);
            }
        }
        int partition = log.id.partition();
        log.seeks++;
        world.exactlyOnce.sought(partition);
        Checkpoint revived = found.revived(offsets.build());
        String text = Metadata.text(CheckpointFormat.write(revived));
        commits[partition] =
                new Commit(revived.ledger().floor(), revived.leaderEpoch(), text, world.history.now(partition), true);
        return revived;
    }

    void damage(int partition) {
        Commit commit = commits[partition];
        String text = commit.text().substring(0, commit.text().length() / 2);
        commits[partition] = new Commit(commit.offset(), commit.leaderEpoch(), text, commit.truth(), false);
    }
}
