package dev.sluice.server.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.server.memory.MemoryBudget.Reservation;
import dev.sluice.server.memory.MemoryBudget.Use;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class MemoryBudgetTest {
    private static final long MIB = 1 << 20;

    private long now;
    private final MemoryBudget budget = new MemoryBudget(512 * MIB, () -> now);

    private List<Reservation> fill(Use use, long each) {
        List<Reservation> held = new ArrayList<>();
        for (Reservation next = budget.open(use); next.tryResize(each); next = budget.open(use)) {
            held.add(next);
        }
        return held;
    }

    @Test
    void largeReservationsLeaveRoomForSmallOnes() {
        assertThat(fill(Use.CALLS, 40 * MIB)).hasSize(7);
        assertThat(fill(Use.CALLS, MIB)).hasSize(39);
        assertThat(budget.open(Use.CALLS).tryResize(100_000)).isTrue();
    }

    @Test
    void streamsLeaveRoomForMessagesAndMessagesForTheLargestPublish() {
        fill(Use.STANDING, 100_000);
        assertThat(budget.used(Use.STANDING)).isBetween(127 * MIB, 128 * MIB);
        fill(Use.MESSAGES, 100_000);
        assertThat(budget.used(Use.MESSAGES)).isBetween(255 * MIB, 256 * MIB);

        assertThat(budget.open(Use.CALLS).tryResize(40 * MIB)).isTrue();
    }

    @Test
    void messagesLeaveRoomForMoreStreams() {
        fill(Use.MESSAGES, 1_000);

        assertThat(fill(Use.STANDING, 12 << 10)).hasSizeBetween(400, 450);
        assertThat(budget.open(Use.CALLS).tryResize(40 * MIB)).isTrue();
    }

    @Test
    void anOwnerThatHoldsMuchIsRefusedBeforeOneThatHoldsLittle() {
        List<Reservation> held = fill(Use.MESSAGES, 16 * MIB);

        assertThat(held.get(0).openBeside().tryResize(MIB)).isFalse();
        assertThat(budget.open(Use.MESSAGES).tryResize(MIB)).isTrue();
    }

    @Test
    void freedMemoryGoesToThoseThatWaitInTheirOrder() {
        List<Reservation> held = fill(Use.MESSAGES, 30 * MIB);
        List<String> granted = new ArrayList<>();
        budget.open(Use.MESSAGES).await(30 * MIB, () -> granted.add("first"));
        budget.open(Use.MESSAGES).await(30 * MIB, () -> granted.add("second"));
        assertThat(granted).isEmpty();

        held.get(0).close();
        assertThat(granted).containsExactly("first");
        assertThat(budget.open(Use.MESSAGES).tryResize(30 * MIB)).isFalse();

        held.get(1).resize(0);
        assertThat(granted).containsExactly("first", "second");
    }

    @Test
    void aShortageEndsASecondAfterTheLastRefusal() {
        assertThat(budget.isShort()).isFalse();
        fill(Use.CALLS, 40 * MIB);
        assertThat(budget.isShort()).isTrue();

        now += 1_000_000_000;
        assertThat(budget.isShort()).isFalse();
    }

    @Test
    void aClosedReservationTakesNothingMore() {
        Reservation closed = budget.open(Use.CALLS);
        closed.resize(MIB);
        closed.close();
        closed.resize(MIB);

        assertThat(closed.tryResize(MIB)).isFalse();
        assertThat(budget.used(Use.CALLS)).isZero();
    }
}
