package dev.sluice.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import dev.sluice.Receipt;
import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.AckLedger.Mark;
import dev.sluice.internal.checkpoint.AckLedger.Note;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import dev.sluice.internal.checkpoint.Ranges;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.Test;

/** Awkward stories, told step by step to an engine with one partition. */
class EngineStoriesTest {
    private static final TopicPartition ID = new TopicPartition("orders", 0);
    private static final CheckpointScope SCOPE = new CheckpointScope(new Uuid(1, 2), 0, 0);
    private static final Checkpoint NEW = Checkpoint.at(SCOPE, 0, -1);

    private final FlowControl flow = new FlowControl(10, 1 << 20, 10 * EnginePart.SECOND, 10, false);
    private Engine engine = engine(false, 1 << 20);

    private static Engine engine(boolean leaseHorizon, long readAhead) {
        EngineConfig rules = new EngineConfig(
                EnginePart.SECOND,
                EnginePart.SECOND,
                5,
                false,
                leaseHorizon,
                true,
                EngineConfig.Policy.NONE,
                EngineConfig.Sizes.DEFAULT);
        return new Engine(rules, readAhead, new IgnoredEffects(), 1);
    }

    private OwnedPartition own(Checkpoint checkpoint) {
        OwnedPartition partition = engine.assign(ID, checkpoint);
        commit();
        return partition;
    }

    private Checkpoint commit() {
        PendingCommit commit = engine.prepareCommits(true).get(0);
        engine.confirm(commit, null);
        return commit.checkpoint;
    }

    /** One message for each letter, which is its key. */
    private static FetchedRange range(OwnedPartition partition, long from, int epoch, String keys) {
        FetchedRange range = new FetchedRange(partition, from, from + keys.length(), epoch, 0);
        for (int i = 0; i < keys.length(); i++) {
            byte[] key = keys.substring(i, i + 1).getBytes(UTF_8);
            var record = new ConsumerRecord<>(
                    ID.topic(),
                    0,
                    from + i,
                    0,
                    TimestampType.CREATE_TIME,
                    1,
                    1,
                    key,
                    key,
                    new RecordHeaders(),
                    Optional.of(epoch));
            range.add(record, key, 0, false);
        }
        return range;
    }

    private List<LaneEntry> takeAll() {
        List<LaneEntry> taken = new ArrayList<>();
        engine.takeRuns(flow, 10, Long.MAX_VALUE, false, taken);
        return taken;
    }

    private static List<Long> offsets(List<LaneEntry> entries) {
        return entries.stream().map(entry -> entry.offset).toList();
    }

    @Test
    void anAckThatOvertookAFailedMessageDoesNotCount() {
        engine.offer(range(own(NEW), 0, 0, "aab"));
        List<LaneEntry> run = takeAll();

        engine.ack(run.get(1), run.get(1).token());
        engine.ack(run.get(2), run.get(2).token());
        engine.nack(run.get(0), run.get(0).token(), "no", 0);

        assertThat(offsets(takeAll())).containsExactly(0L, 1L);
    }

    @Test
    void aKeyWaitsForItsCallFromBeforeARebalanceWhoseAckIsStale() {
        OwnedPartition before = own(NEW);
        engine.offer(range(before, 0, 0, "a"));
        LaneEntry slow = engine.take(flow, false);
        RunningCall call = () -> {};
        engine.beginCall(slow, call);

        engine.offer(range(own(engine.release(before).checkpoint), 0, 0, "ab"));

        assertThat(offsets(takeAll())).containsExactly(1L);
        assertThat(engine.ack(slow, slow.token())).isFalse();
        engine.endCall(slow, call);
        assertThat(offsets(takeAll())).containsExactly(0L);
    }

    @Test
    void aSnapshotAfterReceiptsCountsOnlyTheAcksThatWouldCount() {
        engine.offer(range(own(NEW), 0, 0, "aabb"));
        List<LaneEntry> out = takeAll();
        List<Receipt> receipts = List.of(out.get(0), out.get(3)).stream()
                .map(entry -> new Receipt(ID, entry.offset, entry.hash, entry.token()))
                .toList();

        AckLedger ledger = engine.checkpointsAfter(receipts).get(ID).ledger();

        assertThat(ledger.unacked()).isEqualTo(between(1, 4));
        assertThat(commit().ledger().unacked()).isEqualTo(between(0, 4));
    }

    @Test
    void aReaderThatStartsOverPastTheFrontierStillHasTheLogChecked() {
        engine.offer(range(own(NEW), 0, 3, "abc"));

        assertThat(fetchPlan().get(0).leaderEpoch()).isEqualTo(3);
    }

    @Test
    void theCatchUpReaderNoticesThatTheLogWasRewritten() {
        AckLedger.Parked key = new AckLedger.Parked(KeyHash.of(new byte[] {'a'}), 2, 8, 3);
        OwnedPartition partition = own(
                new Checkpoint(SCOPE, new AckLedger(10, Ranges.EMPTY, List.of(key), List.of()), 3, 0, Horizon.NONE));
        assertThat(engine.catchUpPlan()).containsExactly(new FetchPosition(partition, 2, 3, true));

        engine.refill(range(partition, 2, 4, "ba"));

        assertThat(takeAll()).isEmpty();
        assertThat(commit().ledger()).isEqualTo(AckLedger.at(2));
    }

    @Test
    void retentionLeavesNoEpochThatKafkaWouldTakeForATruncation() {
        OwnedPartition partition = own(Checkpoint.at(SCOPE, 5, 3));

        assertThat(engine.expireUnread(partition, 5, 100)).isEqualTo(95);

        assertThat(fetchPlan()).containsExactly(new FetchPosition(partition, 100, -1, true));
        assertThat(commit().leaderEpoch()).isEqualTo(-1);
    }

    @Test
    void aReceiverThatAsksSeldomStillGetsALeaseUnderTheHorizon() {
        engine = engine(true, 1 << 20);
        engine.offer(range(own(NEW), 0, 0, "a"));
        commit();
        assertThat(takeAll()).isEmpty();

        for (long second = 0; second <= 60; second++) {
            engine.advance(second * EnginePart.SECOND);
            engine.tick(second * 1_000);
            engine.prepareCommits(false).forEach(commit -> engine.confirm(commit, null));
        }

        assertThat(commit().horizon().until()).isBetween(70_000L, 74_000L);
        assertThat(offsets(takeAll())).containsExactly(0L);
    }

    @Test
    void aTruncationDoesNotEndAnEarlierOwnersLeases() {
        Horizon leased = new Horizon(4, 60_000);
        OwnedPartition partition = own(new Checkpoint(SCOPE, ledger(4, List.of()), 0, 0, leased));

        engine.truncate(partition, 3);

        assertThat(commit().horizon()).isEqualTo(leased);
        engine.offer(range(engine.partition(ID), 0, 0, "abc"));
        assertThat(takeAll()).isEmpty();
    }

    @Test
    void nothingGoesOutWhileTheStoredCheckpointSaysThatAnotherMessageRunsAlone() {
        Note suspect = new Note(1, 0, Mark.SUSPECT);
        engine.offer(range(own(new Checkpoint(SCOPE, ledger(3, List.of(suspect)), 0, 3, Horizon.NONE)), 0, 0, "abc"));
        List<Long> handled = new ArrayList<>();

        for (int round = 0; round < 10; round++) {
            List<Note> stored = commit().ledger().notes();
            for (LaneEntry entry = engine.take(flow, false); entry != null; entry = engine.take(flow, false)) {
                long offset = entry.offset;
                assertThat(stored).noneMatch(note -> note.mark() == Mark.ALONE && note.offset() != offset);
                engine.ack(entry, entry.token());
                handled.add(offset);
            }
        }

        assertThat(handled).containsExactlyInAnyOrder(0L, 1L, 2L);
    }

    @Test
    void aKeyThatWaitsForAStuckCallLeavesTheRoomToOthers() {
        engine.offer(range(own(NEW), 0, 0, "a"));
        engine.beginCall(engine.take(flow, false), () -> {});
        List<AckLedger.Parked> keys = List.of(
                new AckLedger.Parked(KeyHash.of(new byte[] {'a'}), 0, 0, 1),
                new AckLedger.Parked(KeyHash.of(new byte[] {'b'}), 9, 9, 1));
        OwnedPartition again =
                own(new Checkpoint(SCOPE, new AckLedger(10, Ranges.EMPTY, keys, List.of()), 0, 0, Horizon.NONE));

        engine.advance(2 * EnginePart.SECOND);

        assertThat(engine.catchUpPlan()).containsExactly(new FetchPosition(again, 9, 0, true));
    }

    @Test
    void theLeaseHorizonStaysWhenAPausedPartitionGivesUpItsInbox() {
        engine = engine(true, 1);
        engine.offer(range(own(NEW), 0, 0, "abc"));
        assertThat(commit().horizon().below()).isEqualTo(3);

        engine.setPaused(List.of(ID), true);

        assertThat(fetchPlan().get(0).offset()).isZero();
        assertThat(commit().horizon().below()).isEqualTo(3);
    }

    @Test
    void stretchesThatTheFilterEmptiedDoNotPileUpBehindAMessage() {
        OwnedPartition partition = own(NEW);
        engine.setPaused(true);
        engine.offer(range(partition, 0, 0, "a"));

        for (int from = 1; from <= 1_000; from++) {
            engine.offer(new FetchedRange(partition, from, from + 1, from, 0));
        }

        assertThat(partition.read.inbox).hasSizeLessThanOrEqualTo(2);
        engine.setPaused(false);
        takeAll().forEach(entry -> engine.ack(entry, entry.token()));
        assertThat(commit().ledger()).isEqualTo(AckLedger.at(1_001));
        assertThat(commit().leaderEpoch()).isEqualTo(1_000);
    }

    @Test
    void noBatchIsDueOnceAdmittingMoreHasPutTheOnlyLaneToSleep() {
        OwnedPartition partition =
                own(new Checkpoint(SCOPE, ledger(2, List.of(new Note(1, 1, Mark.SUSPECT))), 0, 0, Horizon.NONE));
        engine.offer(range(partition, 0, 0, "a"));
        engine.offer(range(partition, 1, 0, "a"));

        boolean due = engine.isBatchDue(flow, 2, Long.MAX_VALUE, 0);

        assertThat(takeAll()).isEmpty();
        assertThat(due).isFalse();
    }

    @Test
    void aBatchMakesDoWithTheFlowControlThatAStuckCallLeaves() {
        OwnedPartition partition = own(NEW);
        engine.offer(range(partition, 0, 0, "a"));
        assertThat(takeAll()).hasSize(1);
        engine.offer(range(partition, 1, 0, "bcdefghijklm"));
        assertThat(engine.isBatchDue(flow, 10, Long.MAX_VALUE, 0)).isFalse();

        engine.advance(2 * EnginePart.SECOND);

        assertThat(engine.isBatchDue(flow, 10, Long.MAX_VALUE, 0)).isTrue();
        assertThat(takeAll()).hasSize(9);
    }

    private static AckLedger ledger(long frontier, List<Note> notes) {
        return new AckLedger(frontier, between(0, frontier), List.of(), notes);
    }

    private static Ranges between(long from, long to) {
        Ranges.Builder ranges = new Ranges.Builder();
        ranges.add(from, to);
        return ranges.build();
    }

    private List<FetchPosition> fetchPlan() {
        engine.replan();
        return engine.newFetchPlan();
    }
}
