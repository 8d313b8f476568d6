package dev.sluice.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Receipt;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.Basis;
import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import dev.sluice.internal.checkpoint.Ledger;
import dev.sluice.internal.checkpoint.Ledger.Mark;
import dev.sluice.internal.checkpoint.Ledger.Note;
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
    private static final Basis BASIS = new Basis(new Uuid(1, 2), 0, 0);
    private static final Checkpoint NEW = Checkpoint.at(BASIS, 0, -1);

    private final Taker taker = new Taker(10, 1 << 20, 10 * Engine.SECOND, 10);
    private Engine engine = engine(false, 1 << 20);

    private static Engine engine(boolean leaseHorizon, long readAhead) {
        Rules rules = new Rules(Engine.SECOND, Engine.SECOND, 5, false, leaseHorizon, true, Rules.Sizes.DEFAULT);
        return new Engine(rules, readAhead, new IgnoredEffects(), 1);
    }

    private Partition own(Checkpoint checkpoint) {
        Partition partition = engine.assign(ID, checkpoint);
        commit();
        return partition;
    }

    private Checkpoint commit() {
        Cut cut = engine.commits.cut(true).get(0);
        engine.commits.confirm(cut);
        return cut.checkpoint;
    }

    /** One message for each letter, which is its key. */
    private static Fetched stretch(Partition partition, long from, int epoch, String keys) {
        Fetched stretch = new Fetched(partition, from, from + keys.length(), epoch);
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
            stretch.add(record, key, false);
        }
        return stretch;
    }

    private List<Entry> takeAll() {
        List<Entry> taken = new ArrayList<>();
        engine.runs.take(taker, 10, Long.MAX_VALUE, false, taken);
        return taken;
    }

    private static List<Long> offsets(List<Entry> entries) {
        return entries.stream().map(entry -> entry.offset).toList();
    }

    @Test
    void anAckThatOvertookAFailedMessageDoesNotCount() {
        engine.intake.offer(stretch(own(NEW), 0, 0, "aab"));
        List<Entry> run = takeAll();

        engine.leases.ack(run.get(1), run.get(1).token());
        engine.leases.ack(run.get(2), run.get(2).token());
        engine.leases.nack(run.get(0), run.get(0).token(), "no", 0);

        assertThat(offsets(takeAll())).containsExactly(0L, 1L);
    }

    @Test
    void aKeyWaitsForItsCallFromBeforeARebalanceWhoseAckIsStale() {
        Partition before = own(NEW);
        engine.intake.offer(stretch(before, 0, 0, "a"));
        Entry slow = engine.leases.take(taker);
        Call call = () -> {};
        engine.leases.beginCall(slow, call);

        engine.intake.offer(stretch(own(engine.commits.release(before).checkpoint), 0, 0, "ab"));

        assertThat(offsets(takeAll())).containsExactly(1L);
        assertThat(engine.leases.ack(slow, slow.token())).isFalse();
        engine.leases.endCall(slow, call);
        assertThat(offsets(takeAll())).containsExactly(0L);
    }

    @Test
    void aSnapshotAfterReceiptsCountsOnlyTheAcksThatWouldCount() {
        engine.intake.offer(stretch(own(NEW), 0, 0, "aabb"));
        List<Entry> out = takeAll();
        List<Receipt> receipts = List.of(out.get(0), out.get(3)).stream()
                .map(entry -> new Receipt(ID, entry.offset, entry.hash, entry.token()))
                .toList();

        Ledger ledger = engine.receipts.checkpointsAfter(receipts).get(ID).ledger();

        assertThat(ledger.unacked()).isEqualTo(between(1, 4));
        assertThat(commit().ledger().unacked()).isEqualTo(between(0, 4));
    }

    @Test
    void aReaderThatStartsOverPastTheFrontierStillHasTheLogChecked() {
        engine.intake.offer(stretch(own(NEW), 0, 3, "abc"));

        assertThat(engine.intake.plan().get(0).leaderEpoch()).isEqualTo(3);
    }

    @Test
    void theCatchUpReaderNoticesThatTheLogWasRewritten() {
        Ledger.Parked key = new Ledger.Parked(KeyHash.of(new byte[] {'a'}), 2, 8, 3);
        Partition partition =
                own(new Checkpoint(BASIS, new Ledger(10, Ranges.EMPTY, List.of(key), List.of()), 3, 0, Horizon.NONE));
        assertThat(engine.parking.plan()).containsExactly(new Want(partition, 2, 3, true));

        engine.parking.refill(stretch(partition, 2, 4, "ba"));

        assertThat(takeAll()).isEmpty();
        assertThat(commit().ledger()).isEqualTo(Ledger.at(2));
    }

    @Test
    void retentionLeavesNoEpochThatKafkaWouldTakeForATruncation() {
        Partition partition = own(Checkpoint.at(BASIS, 5, 3));

        assertThat(engine.intake.expire(partition, 5, 100)).isEqualTo(95);

        assertThat(engine.intake.plan()).containsExactly(new Want(partition, 100, -1, true));
        assertThat(commit().leaderEpoch()).isEqualTo(-1);
    }

    @Test
    void aTruncationDoesNotEndAnEarlierOwnersLeases() {
        Horizon leased = new Horizon(4, 60_000);
        Partition partition = own(new Checkpoint(BASIS, ledger(4, List.of()), 0, 0, leased));

        engine.intake.truncate(partition, 3);

        assertThat(commit().horizon()).isEqualTo(leased);
        engine.intake.offer(stretch(engine.partition(ID), 0, 0, "abc"));
        assertThat(takeAll()).isEmpty();
    }

    @Test
    void nothingGoesOutWhileTheStoredCheckpointSaysThatAnotherMessageRunsAlone() {
        Note suspect = new Note(1, 0, Mark.SUSPECT);
        engine.intake.offer(stretch(
                own(new Checkpoint(BASIS, ledger(3, List.of(suspect)), 0, 3, Horizon.NONE)), 0, 0, "abc"));
        List<Long> handled = new ArrayList<>();

        for (int round = 0; round < 10; round++) {
            List<Note> stored = commit().ledger().notes();
            for (Entry entry = engine.leases.take(taker); entry != null; entry = engine.leases.take(taker)) {
                long offset = entry.offset;
                assertThat(stored).noneMatch(note -> note.mark() == Mark.ALONE && note.offset() != offset);
                engine.leases.ack(entry, entry.token());
                handled.add(offset);
            }
        }

        assertThat(handled).containsExactlyInAnyOrder(0L, 1L, 2L);
    }

    @Test
    void aKeyThatWaitsForAStuckCallLeavesTheRoomToOthers() {
        engine.intake.offer(stretch(own(NEW), 0, 0, "a"));
        engine.leases.beginCall(engine.leases.take(taker), () -> {});
        List<Ledger.Parked> keys = List.of(
                new Ledger.Parked(KeyHash.of(new byte[] {'a'}), 0, 0, 1),
                new Ledger.Parked(KeyHash.of(new byte[] {'b'}), 9, 9, 1));
        Partition again = own(new Checkpoint(BASIS, new Ledger(10, Ranges.EMPTY, keys, List.of()), 0, 0, Horizon.NONE));

        engine.advance(2 * Engine.SECOND);

        assertThat(engine.parking.plan()).containsExactly(new Want(again, 9, 0, true));
    }

    @Test
    void theLeaseHorizonStaysWhenAPausedPartitionGivesUpItsInbox() {
        engine = engine(true, 1);
        engine.intake.offer(stretch(own(NEW), 0, 0, "abc"));
        assertThat(commit().horizon().below()).isEqualTo(3);

        engine.setPaused(List.of(ID), true);

        assertThat(engine.intake.plan().get(0).offset()).isZero();
        assertThat(commit().horizon().below()).isEqualTo(3);
    }

    @Test
    void stretchesThatTheFilterEmptiedDoNotPileUpBehindAMessage() {
        Partition partition = own(NEW);
        engine.pause();
        engine.intake.offer(stretch(partition, 0, 0, "a"));

        for (int from = 1; from <= 1_000; from++) {
            engine.intake.offer(new Fetched(partition, from, from + 1, from));
        }

        assertThat(partition.inbox).hasSizeLessThanOrEqualTo(2);
        engine.resume();
        takeAll().forEach(entry -> engine.leases.ack(entry, entry.token()));
        assertThat(commit().ledger()).isEqualTo(Ledger.at(1_001));
        assertThat(commit().leaderEpoch()).isEqualTo(1_000);
    }

    @Test
    void noBatchIsDueOnceAdmittingMoreHasPutTheOnlyLaneToSleep() {
        Partition partition =
                own(new Checkpoint(BASIS, ledger(2, List.of(new Note(1, 1, Mark.SUSPECT))), 0, 0, Horizon.NONE));
        engine.intake.offer(stretch(partition, 0, 0, "a"));
        engine.intake.offer(stretch(partition, 1, 0, "a"));

        boolean due = engine.runs.isBatchDue(taker, 2, Long.MAX_VALUE, 0);

        assertThat(takeAll()).isEmpty();
        assertThat(due).isFalse();
    }

    @Test
    void aBatchMakesDoWithTheFlowControlThatAStuckCallLeaves() {
        Partition partition = own(NEW);
        engine.intake.offer(stretch(partition, 0, 0, "a"));
        assertThat(takeAll()).hasSize(1);
        engine.intake.offer(stretch(partition, 1, 0, "bcdefghijklm"));
        assertThat(engine.runs.isBatchDue(taker, 10, Long.MAX_VALUE, 0)).isFalse();

        engine.advance(2 * Engine.SECOND);

        assertThat(engine.runs.isBatchDue(taker, 10, Long.MAX_VALUE, 0)).isTrue();
        assertThat(takeAll()).hasSize(9);
    }

    private static Ledger ledger(long frontier, List<Note> notes) {
        return new Ledger(frontier, between(0, frontier), List.of(), notes);
    }

    private static Ranges between(long from, long to) {
        Ranges.Builder ranges = new Ranges.Builder();
        ranges.add(from, to);
        return ranges.build();
    }
}
