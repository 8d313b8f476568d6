package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P8_NO_ZOMBIES;
import static org.assertj.core.api.Assertions.entry;

import dev.sluice.Receipt;
import dev.sluice.Receipt.Result;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.CommitMetadata;
import dev.sluice.internal.checkpoint.CommitMetadata.Spill;
import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.internal.checkpoint.Waits;
import dev.sluice.internal.engine.DeadLetterRequest;
import dev.sluice.internal.engine.Effects;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.FetchedRange;
import dev.sluice.internal.engine.FlowControl;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.engine.PartitionState;
import dev.sluice.internal.engine.PendingCommit;
import dev.sluice.internal.engine.PendingDeadLetter;
import dev.sluice.internal.engine.RunningCall;
import dev.sluice.internal.sim.Deliveries.Lease;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** The real engine, which also tells the checkers of everything that crosses its boundary. */
final class WatchedEngine extends Engine {
    /** Is run when the seek that was asked for reaches the engine. */
    Consumer<Checkpoint> onSeek;

    private final Node node;
    private final World world;
    private final Deliveries deliveries;
    private final OwnedPartition[] current;

    /** For each partition, the group's count of ownerships when this process loaded it, or -1 if it was not the owner. */
    private final int[] ownerships;

    private final long[] truncatedAt;
    private final Set<Integer> pausedByCommand = new HashSet<>();
    private final Set<Integer> redriving = new HashSet<>();

    WatchedEngine(Node node, Effects effects) {
        super(
                node.world.scenario.engineConfig,
                node.world.sabotage == Sabotage.BUDGET_IS_IGNORED ? 1L << 30 : node.world.scenario.readAhead,
                effects,
                node.world.random.nextLong());
        this.node = node;
        world = node.world;
        deliveries = node.deliveries;
        current = new OwnedPartition[world.scenario.partitions];
        ownerships = new int[current.length];
        truncatedAt = new long[current.length];
        Arrays.fill(truncatedAt, Long.MAX_VALUE);
    }

    /** Returns the partition, if the group too holds that this process owns it. */
    OwnedPartition owned(int partition) {
        return ownerships[partition] == world.group.ownerships[partition] ? current[partition] : null;
    }

    /** Says whether what happens to this partition is part of the subscription's history. */
    boolean speaksFor(OwnedPartition partition) {
        return partition != null && owned(partition.id.partition()) == partition;
    }

    private void replace(int partition, OwnedPartition successor) {
        world.trace(successor == null ? "end" : "begin", node, partition);
        if (owned(partition) != null) {
            world.history.interrupted(partition, truncatedAt[partition]);
        }
        truncatedAt[partition] = Long.MAX_VALUE;
        current[partition] = successor;
        redriving.remove(partition);
        deliveries.forget(partition);
    }

    @Override
    public OwnedPartition assign(TopicPartition id, Checkpoint checkpoint) {
        int partition = id.partition();
        world.trace("load", node, partition, checkpoint);
        Checkpoint loaded = world.sabotage == Sabotage.LOADER_DROPS_THE_HORIZON
                ? checkpoint.withoutHistory()
                : world.sabotage == Sabotage.LOADER_DROPS_THE_WAITS ? checkpoint.with(Waits.NONE) : checkpoint;
        OwnedPartition owned = super.assign(id, loaded);
        replace(partition, owned);
        node.commits.forget(partition);
        ownerships[partition] = world.group.owners[partition] == node ? world.group.ownerships[partition] : -1;
        if (speaksFor(owned)) {
            goBackTo(world.group.commits[partition], partition);
            world.waiting.loaded(owned, checkpoint);
        }
        world.reachIf(checkpoint.waits().outage() != null && isInOutage(), Coverage.OUTAGE_INHERITED);
        world.reachIf(!checkpoint.ledger().parked().isEmpty(), Coverage.PARKED_KEY_LOADED);
        world.reachIf(pausedByCommand.contains(partition), Coverage.COMMANDED_PAUSE_INHERITED);
        world.reachIf(checkpoint.horizon().until() > world.wall(), Coverage.HORIZON_INHERITED);
        return owned;
    }

    private void goBackTo(Group.Commit commit, int partition) {
        OffsetAndMetadata stored = commit.stored();
        boolean readable = world.spills.decode(stored) != null;
        boolean spilled = CommitMetadata.read(stored.metadata(), stored.offset()) instanceof Spill;
        // A commit that arrives late may point at a spill that was deleted meanwhile.
        boolean whole = commit.whole() && (readable || !spilled || !world.scenario.has(Feature.LATE_COMMITS));
        world.operator.backTo(partition, commit.truth());
        world.history.interrupted(partition, whole ? Long.MAX_VALUE : stored.offset());
        world.reachIf(!whole, readable ? Coverage.SHORTENED_LOADED : Coverage.DAMAGED_LOADED);
        world.reachIf(spilled && readable, Coverage.SPILL_LOADED);
    }

    @Override
    public OwnedPartition seek(TopicPartition id, Checkpoint checkpoint) {
        world.trace("seek", node, id, checkpoint);
        OwnedPartition owned = super.seek(id, checkpoint);
        replace(id.partition(), owned);
        if (onSeek != null) {
            onSeek.accept(checkpoint);
            world.operator.begunAnew(id.partition(), true);
        } else if (speaksFor(owned)) {
            world.operator.sought(id, checkpoint);
        }
        onSeek = null;
        return owned;
    }

    /** Says whether a command keeps the partition from delivering. */
    boolean isHeld(int partition) {
        return pausedByCommand.contains(partition) || redriving.contains(partition);
    }

    @Override
    public void setPausedByCommand(TopicPartition id, boolean pause) {
        super.setPausedByCommand(id, pause);
        if (pause) {
            pausedByCommand.add(id.partition());
        } else {
            pausedByCommand.remove(id.partition());
        }
    }

    @Override
    public void redrive(OwnedPartition partition, Ranges offsets) {
        world.trace("redrive", node, partition.id, offsets);
        super.redrive(partition, offsets);
        redriving.add(partition.id.partition());
        if (speaksFor(partition)) {
            world.operator.redriven(partition.id, offsets);
        }
    }

    @Override
    public boolean finishRedrives(long drainTimeout) {
        boolean finished = super.finishRedrives(drainTimeout);
        for (OwnedPartition partition : partitions()) {
            int number = partition.id.partition();
            if (partition != current[number]) {
                world.reachIf(
                        deliveries.out.keySet().stream().anyMatch(sent -> sent.partition == number),
                        Coverage.REDRIVE_OUTLASTED_BY_A_LEASE);
                replace(number, partition);
                if (speaksFor(partition)) {
                    world.operator.begunAnew(number, false);
                }
            }
        }
        return finished;
    }

    @Override
    public DeadLetterRequest deadLetterNow(OwnedPartition partition, long offset) {
        DeadLetterRequest answer = super.deadLetterNow(partition, offset);
        world.trace("by hand", node, partition.id, offset, answer);
        if (answer instanceof DeadLetterRequest.Accepted) {
            world.log(partition.id).everPublished.stream()
                    .filter(message -> message.sent != null && message.sent.offset == offset)
                    .forEach(deliveries::takenByHand);
        }
        return answer;
    }

    @Override
    public PendingCommit release(OwnedPartition partition) {
        world.reach(drain(partition) ? Coverage.CLEAN_RELEASE : Coverage.DRAIN_TIMED_OUT);
        boolean trusted = speaksFor(partition);
        PendingCommit last = super.release(partition);
        replace(partition.id.partition(), null);
        node.commits.prepared(last, trusted);
        return last;
    }

    @Override
    public void drop(OwnedPartition partition) {
        super.drop(partition);
        replace(partition.id.partition(), null);
    }

    @Override
    public List<PendingCommit> prepareCommits(boolean all) {
        List<PendingCommit> commits = super.prepareCommits(all);
        for (PendingCommit commit : commits) {
            if (commit.partition != current[commit.partition.id.partition()]) {
                world.reach(Coverage.TRUNCATION_CUT_BACK);
                replace(commit.partition.id.partition(), commit.partition);
            }
            node.commits.prepared(commit, speaksFor(commit.partition));
        }
        node.commits.checkNothingIsLeftOut(commits);
        return commits;
    }

    @Override
    public void confirm(PendingCommit commit, String whyPartial) {
        super.confirm(commit, whyPartial);
        node.commits.confirmed(commit);
    }

    @Override
    public void fail(PendingCommit commit, String giveUp) {
        world.accidents += commit.partition.state() == PartitionState.RELEASED ? 1 : 0;
        super.fail(commit, giveUp);
    }

    @Override
    public void tick(long wallMillis) {
        if (world.sabotage != Sabotage.TIMER_NEVER_RINGS) {
            super.tick(wallMillis);
            deliveries.noticeLapses();
        }
    }

    @Override
    public void offer(FetchedRange range) {
        super.offer(range);
        node.bounded.checkMemory();
    }

    @Override
    public void refill(FetchedRange range) {
        super.refill(range);
        node.bounded.checkMemory();
    }

    @Override
    public void truncate(OwnedPartition partition, long offset) {
        world.trace("truncate", node, partition.id, offset);
        super.truncate(partition, offset);
        if (speaksFor(partition)) {
            truncatedAt[partition.id.partition()] = Math.min(truncatedAt[partition.id.partition()], offset);
        }
    }

    @Override
    public long expireUnread(OwnedPartition partition, long position, long logStart) {
        long lost = super.expireUnread(partition, position, logStart);
        reportLoss(partition, lost > 0, Coverage.RETENTION_OF_UNREAD);
        return lost;
    }

    @Override
    public int expireParked(OwnedPartition partition, long logStart) {
        int keys = super.expireParked(partition, logStart);
        reportLoss(partition, keys > 0, Coverage.RETENTION_OF_PARKED);
        return keys;
    }

    private void reportLoss(OwnedPartition partition, boolean any, Coverage kind) {
        world.reachIf(any, kind);
        world.log(partition.id).lossReported |= any && world.sabotage != Sabotage.RETENTION_GOES_UNREPORTED;
    }

    @Override
    public LaneEntry take(FlowControl flow, boolean ahead) {
        LaneEntry entry = super.take(flow, ahead);
        if (entry != null) {
            deliveries.granted(List.of(entry), flow);
        }
        return entry;
    }

    @Override
    public void takeRuns(FlowControl flow, int maxMessages, long maxBytes, boolean oneCall, List<LaneEntry> into) {
        super.takeRuns(flow, maxMessages, maxBytes, oneCall, into);
        P8_NO_ZOMBIES.require(!oneCall || !into.isEmpty(), "a batch was due and none came", node);
        world.reachIf(oneCall && into.size() > 1, Coverage.BATCH);
        if (!into.isEmpty()) {
            deliveries.granted(into, flow);
        }
    }

    @Override
    public void beginCall(LaneEntry entry, RunningCall call) {
        node.handlers.leased(call, deliveries.lease(entry.token()));
        if (world.sabotage != Sabotage.CALLS_ARE_NOT_DECLARED) {
            super.beginCall(entry, call);
        }
    }

    @Override
    public boolean ack(LaneEntry entry, long token) {
        Lease lease = deliveries.lease(token);
        boolean accepted = deliveries.answered(lease, super.ack(entry, token));
        if (accepted) {
            deliveries.acked(lease.message, lease.owned);
        }
        return accepted;
    }

    @Override
    public boolean nack(LaneEntry entry, long token, String error, long delay) {
        return returned(token, super.nack(entry, token, error, delay), true);
    }

    @Override
    public boolean reject(LaneEntry entry, long token, String error) {
        world.reach(Coverage.REJECTED);
        return returned(token, super.reject(entry, token, error), true);
    }

    @Override
    public boolean defer(LaneEntry entry, long token, long delay) {
        boolean accepted = returned(token, super.defer(entry, token, delay), false);
        if (accepted && speaksFor(entry.partition())) {
            world.waiting.deferred(deliveries.lease(token), delay);
        }
        return accepted;
    }

    @Override
    public boolean giveBack(LaneEntry entry, long token) {
        return returned(token, super.giveBack(entry, token), false);
    }

    @Override
    public void cancel(LaneEntry entry, long token) {
        boolean held = entry.isLeasedAs(token);
        world.reachIf(held, Coverage.PREFETCH_CANCELLED);
        super.cancel(entry, token);
        deliveries.cancelled(deliveries.lease(token), held);
    }

    private boolean returned(long token, boolean accepted, boolean failed) {
        if (deliveries.answered(deliveries.lease(token), accepted)) {
            deliveries.returned(deliveries.lease(token), failed);
        }
        return accepted;
    }

    @Override
    public boolean extend(LaneEntry entry, long token, long length) {
        boolean accepted = deliveries.answered(deliveries.lease(token), super.extend(entry, token, length));
        if (accepted) {
            deliveries.extended(deliveries.lease(token), length);
        }
        return accepted;
    }

    @Override
    public Result ack(Receipt receipt) {
        Result result = super.ack(receipt);
        deliveries.presented(world.receipts.get(receipt), result, partition(receipt.partition()));
        return result;
    }

    @Override
    public boolean finishDeadLetter(PendingDeadLetter letter, boolean written) {
        boolean settled = super.finishDeadLetter(letter, written);
        if (settled) {
            deliveries.deadLettered(letter);
        }
        return settled;
    }
}
