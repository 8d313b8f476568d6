package dev.sluice.server.subscriber;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.memory.MemoryBudget;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SubscriberBudgetTest {
    private static final long MIB = 1 << 20;

    private final MemoryBudget memory = new MemoryBudget(1024 * MIB, () -> 0);
    private final SubscriberBudget budget = new SubscriberBudget(memory, 256 * MIB);

    @Test
    void aCreateIsRefusedPastWhatTheServersHeapsHold() {
        budget.requireRoom(10_484, 1);
        budget.requireRoom(10_485, 2);

        assertThatThrownBy(() -> budget.requireRoom(10_485, 1))
                .isInstanceOf(ApiException.class)
                .hasMessageContaining("room for 10485 subscriptions");
    }

    @Test
    void aFewSubscribersShareEquallyWhetherBusyOrNot() {
        admit(4);
        budget.countBusy(1);

        assertThat(budget.share(true)).isEqualTo(64 * MIB);
        assertThat(budget.share(false)).isEqualTo(64 * MIB);
    }

    @Test
    void amongThousandsTheMemoryGoesToTheBusyOnes() {
        admit(10_000);
        budget.countBusy(32);

        assertThat(budget.share(true)).isEqualTo(8 * MIB);
        assertThat(budget.share(false)).isEqualTo(MIB);
    }

    @Test
    void subscribersThatEndGiveTheirMemoryBack() {
        List<Runnable> ends = admit(100);
        assertThat(memory.used(MemoryBudget.Use.STANDING)).isPositive();

        ends.forEach(Runnable::run);

        assertThat(memory.used(MemoryBudget.Use.STANDING)).isZero();
        assertThat(budget.share(true)).isEqualTo(256 * MIB);
    }

    private List<Runnable> admit(int count) {
        return Stream.generate(budget::admit).limit(count).toList();
    }
}
