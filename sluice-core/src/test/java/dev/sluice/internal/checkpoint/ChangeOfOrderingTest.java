package dev.sluice.internal.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Ordering;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import java.util.List;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Test;

class ChangeOfOrderingTest {
    private static final AckLedger PARKED =
            new AckLedger(100, Ranges.of(10, 20), List.of(new AckLedger.Parked(7, 20, 89, 70)), List.of());

    private static CheckpointScope by(Ordering ordering) {
        return new CheckpointScope(new Uuid(1, 2), 0, CheckpointScope.hashOf(ordering.toString()));
    }

    private static Checkpoint parkedBy(Ordering ordering) {
        return Checkpoint.at(by(ordering), 0, -1).with(PARKED);
    }

    @Test
    void aParkedPartitionKeepsEveryAckUnderAnotherOrdering() {
        Checkpoint stored = parkedBy(Ordering.PARTITION);
        assertThat(stored.keepsAllAcksIn(by(Ordering.KEY))).isTrue();
        assertThat(stored.movedTo(by(Ordering.KEY)).ledger())
                .isEqualTo(new AckLedger(100, Ranges.of(10, 90), List.of(), List.of()));
        assertThat(stored.movedTo(by(Ordering.PARTITION)).ledger()).isEqualTo(PARKED);
    }

    @Test
    void aParkedKeyDoesNot() {
        Checkpoint stored = parkedBy(Ordering.KEY);
        assertThat(stored.keepsAllAcksIn(by(Ordering.PARTITION))).isFalse();
        assertThat(stored.movedTo(by(Ordering.PARTITION)).ledger().frontier()).isEqualTo(20);
    }
}
