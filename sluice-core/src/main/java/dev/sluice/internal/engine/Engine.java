package dev.sluice.internal.engine;

import dev.sluice.Receipt;
import dev.sluice.Status;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.spi.SubscriberState;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * The only way into a subscriber's delivery state. It is for one thread at a time, and asks for work through {@link Effects}.
 *
 * <p>A fetched message waits in an inbox, is admitted to its key's lane, is leased to a receiver, and leaves the lane when it
 * is acked or dead-lettered. Commits store which offsets are still unacked. The class is not final, so that the simulation
 * can watch what passes through it.
 */
public class Engine {
    public static final long NEVER = EnginePart.NEVER;

    /** As the delay of a nack, it leaves the delay to the retry policy. */
    public static final long BACKOFF = RetryPolicy.BACKOFF;

    /** What to add to a wall-clock time that must not come early. */
    public static final long ROUNDING_MILLIS = EngineClock.ROUNDING;

    private final EngineClock clock;
    private final MemoryUse memory;
    private final Map<TopicPartition, OwnedPartition> partitions;
    private final ReadyQueue ready;
    private final LeaseHorizon horizon;
    private final CommitWaiters waiters;
    private final RunningCalls calls;
    private final FetchBuffer buffer;
    private final DeadLetterBacklog deadLetterBacklog;
    private final LaneScheduler lanes;
    private final LaneParker parker;
    private final Leases leases;
    private final CrashLoopDetector crashes;
    private final LanePicker picker;
    private final BatchLeaser batches;
    private final Receipts receipts;
    private final DeadLetterTracker deadLetters;
    private final ParkedLaneRefiller catchUp;
    private final CheckpointBuilder checkpoints;
    private final Commits commits;
    private final PartitionRegistry registry;
    private final Redrives redrives;
    private final StatusBuilder status;
    private final DueTimes due;
    private final ProbeThrottle throttle;
    private final OutageDetector outages;
    private final StallDetector stalls;

    public Engine(EngineConfig config, long readAhead, Effects effects, long seed) {
        ready = new ReadyQueue(config, effects, seed);
        clock = ready.clock;
        memory = ready.memory;
        partitions = ready.partitions;
        memory.setReadAhead(readAhead, config.policy().delayMillis() > 0);
        horizon = new LeaseHorizon(ready);
        ParkingRules parked = new ParkingRules(ready);
        waiters = new CommitWaiters(ready);
        calls = new RunningCalls(ready);
        buffer = new FetchBuffer(horizon, parked);
        deadLetterBacklog = new DeadLetterBacklog(ready);
        due = new DueTimes(ready);
        lanes = new LaneScheduler(ready, calls, parked, deadLetterBacklog, waiters, buffer, due);
        parker = new LaneParker(lanes, parked, buffer);
        Admission admission = new Admission(buffer, ready, lanes, parked, parker, due);
        throttle = new ProbeThrottle(ready);
        outages =
                new OutageDetector(ready, lanes, buffer, throttle, new ProbePicker(ready, lanes, admission, throttle));
        leases = new Leases(lanes, waiters, horizon, new RetryPolicy(lanes, outages), outages, throttle);
        crashes = new CrashLoopDetector(ready, admission, leases);
        LargeMessages large = new LargeMessages(ready, leases);
        picker = new LanePicker(ready, lanes, admission, horizon, leases, crashes, large);
        batches = new BatchLeaser(ready, admission, horizon, leases, crashes, picker, due);
        receipts = new Receipts(leases);
        deadLetters = new DeadLetterTracker(ready, calls, deadLetterBacklog, lanes, admission, leases);
        catchUp = new ParkedLaneRefiller(parked, buffer, lanes, parker, admission);
        checkpoints = new CheckpointBuilder(crashes, outages, due);
        commits = new Commits(checkpoints, horizon, waiters);
        registry = new PartitionRegistry(
                ready, buffer, parked, calls, lanes, leases, crashes, large, deadLetters, commits, outages, due);
        redrives = new Redrives(registry, commits);
        status = new StatusBuilder(
                registry,
                lanes,
                new IntakeDelay(
                        registry, commits, crashes, admission, horizon, large, picker, leases, calls, ready, outages),
                outages);
        stalls = new StallDetector(ready);
    }

    // Time, in nanoseconds on a clock that starts above zero.

    public long now() {
        return clock.now;
    }

    /** Moves the clock forward, and does nothing else. */
    public void advance(long time) {
        clock.advance(time);
    }

    /** Does what has fallen due, such as ending backoffs and lapsed leases. */
    public void tick(long wallMillis) {
        clock.beginTick(wallMillis);
        leases.endLapsedLeases();
        calls.interruptOverdueOrphans();
        deadLetters.abandonHungCalls();
        lanes.endBackoffs();
        crashes.endProbations();
        buffer.endDelays();
        horizon.keepAhead();
        outages.tick();
        stalls.check(registry.paused);
    }

    /** Returns when {@link #tick} should next be called, after which receivers should ask again. */
    public long wakeAt() {
        return clock.wakeAt;
    }

    public void wakeBy(long time) {
        clock.wakeBy(time);
    }

    // Partitions. PartitionState lists the transitions.

    public List<OwnedPartition> partitions() {
        return List.copyOf(partitions.values());
    }

    public @Nullable OwnedPartition partition(TopicPartition id) {
        return partitions.get(id);
    }

    /** Starts a partition from a checkpoint. If the engine had it before, those deliveries go stale and their calls run on. */
    public OwnedPartition assign(TopicPartition id, Checkpoint checkpoint) {
        return registry.add(id, checkpoint, false);
    }

    /** Does what {@link #assign} does, but keeps the output that is acked and not yet committed. */
    public OwnedPartition seek(TopicPartition id, Checkpoint checkpoint) {
        return registry.add(id, checkpoint, true);
    }

    /** Holds a partition back while a listener hears of it, or lets it go on. The listener may commit and seek meanwhile. */
    public void setNotifyingListener(OwnedPartition partition, boolean notifying) {
        registry.moveTo(partition, notifying ? PartitionState.NOTIFYING : PartitionState.STARTING);
    }

    /** Leases no more of the partition. Returns whether nothing of it is outstanding. */
    public boolean drain(OwnedPartition partition) {
        registry.moveTo(partition, PartitionState.DRAINING);
        return partition.isDrained();
    }

    /** Prepares the partition's last commit and removes it in one step, so that no ack can count and yet be left out. */
    public PendingCommit release(OwnedPartition partition) {
        drain(partition);
        PendingCommit last = commits.prepareLast(partition);
        registry.remove(partition, PartitionState.RELEASED, true);
        return last;
    }

    /** Removes the partition with no commit, and interrupts its calls. */
    public void drop(OwnedPartition partition) {
        registry.remove(partition, PartitionState.GONE, true);
    }

    /** Past this time the group may have given the partitions to another member, so nothing is delivered. */
    public void setOwnedUntil(long time) {
        registry.setOwnedUntil(time);
    }

    public boolean isOwner() {
        return clock.now <= registry.ownedUntil;
    }

    // The application's controls.

    public void setPaused(boolean pause) {
        registry.setPaused(pause);
    }

    public void setPaused(Collection<TopicPartition> ids, boolean pause) {
        registry.setPaused(ids, pause);
    }

    /** This pause is apart from the application's, and lasts whether or not the partition is in the engine. */
    public void setPausedByCommand(TopicPartition id, boolean pause) {
        registry.setPausedByCommand(id, pause);
    }

    /** Makes these offsets unacked again. The partition delivers nothing more until {@link #finishRedrives} has begun it anew. */
    public void redrive(OwnedPartition partition, Ranges offsets) {
        redrives.begin(partition, offsets);
    }

    /** Begins anew each redriving partition that is drained, or has waited this long. Returns whether none is left. */
    public boolean finishRedrives(long drainTimeout) {
        return redrives.finish(drainTimeout);
    }

    public void setRateLimit(double perSecond) {
        leases.rate.set(perSecond, clock.now);
    }

    public void setReadAhead(long bytes) {
        memory.setReadAhead(bytes, ready.config.policy().delayMillis() > 0);
        registry.updateAll();
        buffer.replan();
    }

    /** Limits the heap of all leased messages together, whichever receivers hold them. */
    public void limitLeased(long bytes) {
        memory.limitLeased(bytes);
    }

    // Fetching.

    /** Returns where the live fetcher should read, or null if that is as before. */
    public @Nullable List<FetchPosition> newFetchPlan() {
        return buffer.newPlan();
    }

    /** Has the next {@link #newFetchPlan} give a plan, for a fetcher that has lost its place. */
    public void replan() {
        buffer.replan();
    }

    public boolean hasInboxRoom() {
        return memory.hasInboxRoom();
    }

    public void offer(FetchedRange range) {
        buffer.offer(range);
    }

    /** Retention has overtaken the live fetcher. Returns how many unacked offsets it removed. */
    public long expireUnread(OwnedPartition partition, long position, long logStart) {
        return buffer.expire(partition, position, logStart);
    }

    /** The log no longer holds what was read from this offset on. The next commit takes the partition back there. */
    public void truncate(OwnedPartition partition, long offset) {
        buffer.truncate(partition, offset);
    }

    public void setLogEnd(OwnedPartition partition, long offset) {
        buffer.setLogEnd(partition, offset);
    }

    public List<FetchPosition> catchUpPlan() {
        return catchUp.plan();
    }

    /** Says whether a parked lane waits for its messages, even if the plan has no room for them yet. */
    public boolean needsCatchUp() {
        return catchUp.isNeeded();
    }

    public void refill(FetchedRange range) {
        catchUp.refill(range);
    }

    /** Retention has overtaken the catch-up fetcher. Returns how many parked keys may have lost messages. */
    public int expireParked(OwnedPartition partition, long logStart) {
        return catchUp.expire(partition, logStart);
    }

    /** Returns the heap of all messages in memory, whether they wait or are leased. */
    public long heldBytes() {
        return memory.held();
    }

    /** Call it often. While other subscribers wait for memory, it drops what has exceeded the read-ahead for a second. */
    public void shareMemory(boolean othersWait) {
        parker.shareMemory(othersWait);
    }

    // Leasing. A method that takes a token returns false, and does nothing, if that lease is over.

    /** Makes a cheap guess at whether any receiver could get a message. It may be wrong only by saying yes. */
    public boolean mayHaveWork() {
        return !registry.paused && picker.mayHaveWork();
    }

    private boolean mayGrant() {
        if (!leases.rate.allows(clock.now)) {
            clock.wakeBy(leases.rate.nextAt());
            return false;
        }
        return !registry.paused && isOwner() && !commits.isOutboxFull() && throttle.allowance() > 0;
    }

    /** Has the key of this settled message go first, if its next message is ready. It is for a few keys with long backlogs. */
    public void putFirst(LaneEntry settled) {
        ready.putFirst(settled.lane);
    }

    /**
     * Leases one message, if one is ready.
     *
     * @param ahead whether nobody is waiting for it yet, so that it is not worth a long search
     */
    public @Nullable LaneEntry take(FlowControl flow, boolean ahead) {
        return mayGrant() ? picker.take(flow, ahead) : null;
    }

    /**
     * Leases messages key by key into an empty list.
     *
     * @param oneCall whether they are a batch for one call, which the rate limit must not break up and which lapses as one
     */
    public void takeRuns(FlowControl flow, int maxMessages, long maxBytes, boolean oneCall, List<LaneEntry> into) {
        int allowed =
                Math.min(throttle.allowance(), oneCall ? maxMessages : Math.min(maxMessages, leases.allowance(flow)));
        if (allowed > 0 && mayGrant()) {
            batches.take(flow, allowed, maxBytes, oneCall, into);
        }
    }

    /** Says whether a silent receiver should get one message, by which it can show that it has recovered. */
    public boolean isProbeDue(FlowControl flow) {
        return leases.isProbeDue(flow);
    }

    /** Says whether a batch should leave now, because a full one is ready or its first message has waited long enough. */
    public boolean isBatchDue(FlowControl flow, int messages, long bytes, long longestWait) {
        return mayGrant() && batches.isBatchDue(flow, Math.min(messages, throttle.allowance()), bytes, longestWait);
    }

    /** Keeps the entry's key from moving until {@link #endCall}, whatever becomes of the lease. */
    public void beginCall(LaneEntry entry, RunningCall call) {
        calls.begin(entry.lane, call);
    }

    public void endCall(LaneEntry entry, RunningCall call) {
        if (call.calledAt() > 0) {
            due.delivered(entry, call.calledAt());
        }
        lanes.endCall(entry.lane, call);
    }

    public boolean ack(LaneEntry entry, long token) {
        return leases.ack(entry, token);
    }

    /** Acks, and completes the future with the committed offset once the ack counts and is stored. */
    public boolean ackDurably(LaneEntry entry, long token, CompletableFuture<Long> stored) {
        if (entry.isLeasedAs(token)) {
            waiters.attach(entry, stored);
        }
        return ack(entry, token);
    }

    /** Adds records to the transaction that will store the entry's ack. Call it in the step that settled the entry. */
    public void emit(LaneEntry entry, List<ProducerRecord<byte[], byte[]>> records) {
        commits.emit(entry, records);
    }

    public boolean nack(LaneEntry entry, long token, String error, long delay) {
        return leases.nack(entry, token, error, delay);
    }

    /** Has the message dead-lettered with no retry. */
    public boolean reject(LaneEntry entry, long token, String error) {
        return leases.reject(entry, token, error);
    }

    /** Has the message come again after this long, with no attempt used. */
    public boolean defer(LaneEntry entry, long token, long delay) {
        return leases.defer(entry, token, delay);
    }

    /** Keeps this message out of batches that are larger than this. */
    public void limitBatch(LaneEntry entry, int messages) {
        entry.lane.limitBatch(messages);
    }

    public boolean extend(LaneEntry entry, long token, long lease) {
        return leases.extend(entry, token, lease);
    }

    /** Ends a lease with no attempt used. The rest of the entry's run comes again too. */
    public boolean giveBack(LaneEntry entry, long token) {
        return leases.giveBack(entry, token);
    }

    /** Undoes a {@link #take} whose message nobody has seen, so that it shows in no count. */
    public void cancel(LaneEntry entry, long token) {
        leases.cancel(entry, token);
    }

    public Receipt.Result ack(Receipt receipt) {
        return receipts.ack(receipt);
    }

    /** Returns the receipt's message, if that very lease still holds. */
    public @Nullable LaneEntry findLeased(Receipt receipt) {
        return receipts.findLeased(receipt);
    }

    /** Says whether the stored lease horizon reaches as far as a lease of this length would. */
    public boolean isLeaseCovered(OwnedPartition partition, long lease) {
        return lease > 0 && clock.now + lease <= partition.commit.coveredUntil;
    }

    // Dead letters.

    /** Each of these must be answered with {@link #finishDeadLetter}. */
    public List<PendingDeadLetter> takeDeadLetters() {
        return deadLetterBacklog.take();
    }

    /** Returns whether the message is settled now. If its letter was not written, it comes again after a pause. */
    public boolean finishDeadLetter(PendingDeadLetter letter, boolean written) {
        return deadLetters.finish(letter, written);
    }

    /** Uses up the attempts of the message at this offset, and takes it back if it is leased. */
    public DeadLetterRequest deadLetterNow(OwnedPartition partition, long offset) {
        return deadLetters.request(partition, offset);
    }

    /** Says whether the lane with this hash still begins at this offset. */
    public boolean isFirstOfLane(OwnedPartition partition, long hash, long offset) {
        Lane lane = partition.lanes.get(hash);
        return lane != null && lane.floor() == offset;
    }

    // Commits. Each must be confirmed or failed before its partition's next one is prepared.

    /** Prepares the commits of all partitions, or of those that have changed. A truncated partition starts anew here. */
    public List<PendingCommit> prepareCommits(boolean all) {
        List<PendingCommit> prepared = new ArrayList<>();
        for (OwnedPartition found : partitions()) {
            OwnedPartition partition =
                    found.read.truncatedAt < 0 ? found : registry.add(found.id, commits.afterTruncation(found), true);
            if (all || partition.commit.dirty) {
                prepared.add(commits.prepare(partition));
            }
        }
        return prepared;
    }

    /** The commit is stored. A reason says that only a part of it is, and goes to those who wait for it as a failure. */
    public void confirm(PendingCommit commit, @Nullable String whyPartial) {
        registry.confirm(commit, whyPartial);
    }

    /**
     * The checkpoint may not be stored, and its output surely is not.
     *
     * @param giveUp what to tell those who wait for the commit, or null to have them wait for the next one
     */
    public void fail(PendingCommit commit, @Nullable String giveUp) {
        commits.fail(commit, giveUp);
    }

    /** Completes with the partitions' committed offsets, once every ack that counts now is stored. */
    public CompletableFuture<Map<TopicPartition, Long>> nextCommit(Collection<OwnedPartition> committing) {
        return waiters.next(committing);
    }

    /** Has the partition committed soon, even if it has not changed. It does nothing for one that is not in the engine. */
    public void requestCommit(TopicPartition id) {
        OwnedPartition partition = partitions.get(id);
        if (partition != null) {
            partition.commit.markDirty();
            ready.effects.need(Effects.Need.COMMIT);
        }
    }

    /** Returns every partition's checkpoint as it would be if these were acked. */
    public Map<TopicPartition, Checkpoint> checkpointsAfter(List<Receipt> acked) {
        Set<LaneEntry> asAcked = acked.stream()
                .map(receipts::findLeased)
                .filter(Objects::nonNull)
                .collect(Collectors.toSet());
        Map<TopicPartition, Checkpoint> all = new HashMap<>();
        partitions.forEach(
                (id, partition) -> all.put(id, checkpoints.build(partition, 0, Checkpoint.Horizon.NONE, asAcked)));
        return all;
    }

    // Looking.

    public boolean isInOutage() {
        return outages.isOn();
    }

    /** Says whether nothing is in memory or uncommitted, so that nothing can happen until more is fetched. */
    public boolean isAtRest() {
        return lanes.count == 0
                && partitions.values().stream()
                        .noneMatch(partition -> partition.commit.dirty || !partition.read.inbox.isEmpty());
    }

    /** Returns the partition's oldest offset that may be unacked. */
    public long floor(OwnedPartition partition) {
        return partition.floor(Long.MIN_VALUE);
    }

    public boolean isSettledBelow(OwnedPartition partition, long offset) {
        return partition.isLive() && partition.floor(offset) >= offset;
    }

    /**
     * Looks at every lane, so it is for people and meters and not for decisions.
     *
     * @param problem what is wrong outside the engine, which comes before anything found inside
     * @param fault that problem, if it keeps messages from flowing
     */
    public Status status(@Nullable String problem, @Nullable String fault, boolean ended) {
        return status.status(problem, fault, ended);
    }

    public SubscriberState state(@Nullable String fault, boolean ended) {
        return status.state(fault, ended);
    }
}
