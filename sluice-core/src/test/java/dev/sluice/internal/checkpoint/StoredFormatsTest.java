package dev.sluice.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.checkpoint.AckLedger.Mark;
import dev.sluice.internal.checkpoint.AckLedger.Note;
import dev.sluice.internal.checkpoint.AckLedger.Parked;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.checkpoint.Checkpoint.Horizon;
import dev.sluice.internal.engine.KeyHash;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Test;

/** What each format version has written to users' clusters. Every later release must read these, so never change them. */
class StoredFormatsTest {
    private static final String INLINE =
            "sluice:AQABAgMEBQYHCP_________-A-____8PDQLk5JfQEoDQlf-8MeoHgOLPqgYJCAcGBegHgeLPqgboB5jcl9ASAgAEhJsEAQH_________-_QDtLMFwQIEABwBAQIGAwusPnGd";
    private static final String WITH_CUTOFF = "sluice:AQOA0JX_vDEFhAcBAgMEBQYHCP_________-A-____8PAAAAAAAABQAAAABgiuC_";
    private static final String WITH_WAITS =
            "sluice:AgABAgMEBQYHCP_________-A-____8PDQLk5JfQEoDQlf-8MeoHgOLPqgYJCAcGBegHgeLPqgboB5jcl9ASAgAEhJsEAQH_________-_QDtLMFwQIEABwBAQIGAwuA0JX_vDGA3dsBD2TDqXDDtHQgaXMgZG93bgGImwSwupf_vDEB__________vAiJj_vDHhxPz0";
    private static final String POINTER = "sluice:AQHoBwAAAAAAAAAB__________4DkAMFBtZGvDo";
    private static final String SPILL =
            "01000102030405060708fffffffffffffffe03efffffff0f0d02e4e497d01280d095ffbc31ea0780e2cfaa060908070605e80781e2cfaa06e80798dc97d012020004849b040101fffffffffffffffbf403b4b305c10204001c01010206030bac3e719d";
    private static final String SNAPSHOT =
            "010201066f7264657273ac024201000102030405060708fffffffffffffffe03efffffff0f0d000000ea0700e80798dc97d012020004849b040101fffffffffffffffbf403b4b305c1020042f1833df5b221c3";

    private static final String REPORT =
            ".AQQB__________0SARAFD2l0IGlzIG5vdCBmaXJzdAEAAAAAAAAAYwIBTQGt4s-qBgELb3JkZXJzLmRlYWQBD2TDqXDDtHQgaXMgZG93bgAB6AcHwQIIZGVjbGluZWSS8fat";
    private static final List<String> COMMANDS = List.of(
            "0105fffffffffffffffd110053010201066f7264657273ac024201000102030405060708fffffffffffffffe03efffffff0f0d000000ea0700e80798dc97d012020004849b040101fffffffffffffffbf403b4b305c1020042f1833df5b221c3d3c86d9e",
            "0105fffffffffffffffd110101e29d12e5",
            "0105fffffffffffffffd1102066f7264657273ac02e80784104f73",
            "0105fffffffffffffffd110301066f7264657273ac0202e80704849b04010000000000000001fffffffffffffffe010302e80704849b0401579e28da");

    static Checkpoint checkpoint() {
        Ranges.Builder unacked = new Ranges.Builder();
        unacked.add(1_000, 1_004);
        unacked.add(70_000, 70_001);
        return new Checkpoint(
                new CheckpointScope(new Uuid(0x0102030405060708L, -2), 3, -17),
                new AckLedger(
                        5_000_000_000L,
                        unacked.build(),
                        List.of(new Parked(-5, 1_500, 90_000, 321)),
                        List.of(
                                new Note(1_000, 7, Mark.NONE),
                                new Note(1_001, 0, Mark.ANNOUNCED),
                                new Note(1_002, 1, Mark.SUSPECT),
                                new Note(1_003, 2, Mark.ALONE))),
                12,
                2,
                new Horizon(5_000_000_100L, 1_700_000_000_000L),
                1_002,
                new StatsWindow(1_700_000_000, 9, 8, 7, 6, new StatsWindow.Waiting(5, 1_000, 1_700_000_001)),
                Waits.NONE);
    }

    @Test
    void aCheckpointInACommit() {
        assertThat(CommitMetadata.read(INLINE, 1_000)).isEqualTo(new CommitMetadata.Inline(checkpoint()));
    }

    @Test
    void aCheckpointAfterASeekToATime() {
        Checkpoint sought = Checkpoint.at(checkpoint().scope().with(new Cutoff(1_700_000_000_000L, 5, 900)), 5, -1);
        assertThat(CommitMetadata.text(CheckpointFormat.write(sought))).isEqualTo(WITH_CUTOFF);
        assertThat(CommitMetadata.read(WITH_CUTOFF, 5)).isEqualTo(new CommitMetadata.Inline(sought));
    }

    @Test
    void aCheckpointWithAnOutageAndWaits() {
        Checkpoint waiting = checkpoint()
                .with(new Waits(
                        new Waits.Outage(1_700_000_000_000L, 3_600_000, "dépôt is down"),
                        List.of(new Waits.Deferral(70_000, 1_700_000_030_000L)),
                        List.of(new Waits.KeyWait(-5, 1_700_000_040_000L))));

        assertThat(CommitMetadata.text(CheckpointFormat.write(waiting))).isEqualTo(WITH_WAITS);
        assertThat(CommitMetadata.read(WITH_WAITS, 1_000)).isEqualTo(new CommitMetadata.Inline(waiting));
    }

    @Test
    void aCheckpointWithNoWaitsIsStillWrittenAsVersionOne() {
        assertThat(CommitMetadata.text(CheckpointFormat.write(checkpoint()))).isEqualTo(INLINE);
    }

    @Test
    void aSpillAndItsPointer() {
        assertThat(CommitMetadata.read(POINTER, 1_000))
                .isEqualTo(new CommitMetadata.Spill(1_000, new Uuid(1, -2), 3, 400, 405, 6));
        assertThat(CheckpointFormat.read(HexFormat.of().parseHex(SPILL))).isEqualTo(checkpoint());
    }

    @Test
    void aSnapshot() {
        assertThat(SnapshotFormat.read(HexFormat.of().parseHex(SNAPSHOT)))
                .isEqualTo(
                        Map.of(new TopicPartition("orders", 300), checkpoint().withoutHistory()));
    }

    @Test
    void theHashesThatNameParkedKeys() {
        assertThat(KeyHash.of(new byte[0])).isEqualTo(-2152535657050944081L);
        assertThat(KeyHash.of("k1".getBytes(UTF_8))).isEqualTo(5865086652030505582L);
        assertThat(KeyHash.of("customer".getBytes(UTF_8))).isEqualTo(3179388684373622817L);
        assertThat(KeyHash.of("Zürich Hauptbahnhof é".getBytes(UTF_8))).isEqualTo(289801085206732199L);
        assertThat(KeyHash.ofOffset(42)).isEqualTo(42);
    }

    @Test
    void aReportAfterACheckpoint() {
        PartitionReport report = new PartitionReport(
                new CommandProgress(-3, 17, true, 15, 5, "it is not first", 99),
                new PartitionReport.Owner(
                        PartitionReport.Kind.POLLER,
                        PartitionReport.Access.DENIED,
                        77,
                        true,
                        1_700_000_045,
                        true,
                        "orders.dead"),
                new PartitionReport.Trouble(
                        true, "dépôt is down", false, List.of(new PartitionReport.Stuck(1_000, 7, 321, "declined"))));
        assertThat(CommitMetadata.suffix(report)).isEqualTo(REPORT);
        assertThat(CommitMetadata.report(INLINE + REPORT)).isEqualTo(report);
        assertThat(CommitMetadata.read(INLINE + REPORT, 1_000)).isEqualTo(new CommitMetadata.Inline(checkpoint()));
    }

    @Test
    void eachKindOfCommand() {
        TopicPartition partition = new TopicPartition("orders", 300);
        Ranges offsets = checkpoint().ledger().unacked();
        List<Command> commands = List.of(
                new Command.Seek(Map.of(partition, checkpoint().withoutHistory())),
                new Command.Pause(true),
                new Command.DeadLetter(partition, 1_000),
                new Command.Redrive(Map.of(partition, offsets), new Uuid(1, -2), Map.of(3, offsets)));
        assertThat(commands.stream()
                        .map(command -> HexFormat.of()
                                .formatHex(CommandFormat.write(command, new CommandLog(-3, 17, List.of())))))
                .isEqualTo(COMMANDS);
        assertThat(COMMANDS.stream()
                        .map(hex -> CommandFormat.read(HexFormat.of().parseHex(hex), -3, 17)))
                .isEqualTo(commands);
    }
}
