package dev.sluice.server.sink.export;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.server.memory.MemoryBudget;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Test;

class ConversionLimiterTest {
    private final MemoryBudget budget = new MemoryBudget(1 << 30, System::nanoTime);

    @Test
    void anUnexpectedExceptionRejectsItsMessageAndFreesTheMemory() {
        assertThatThrownBy(() -> convertLarge(new IllegalStateException("odd")))
                .isInstanceOf(Rejection.class)
                .hasMessageContaining("IllegalStateException: odd");
        assertThat(budget.used(MemoryBudget.Use.CALLS)).isZero();
    }

    @Test
    void troubleBlamesNoMessage() {
        DestinationException trouble =
                new DestinationException(DestinationException.Kind.SCHEMA_MISMATCH, "there is no schema");
        assertThatThrownBy(() -> convertLarge(trouble)).isSameAs(trouble);
    }

    private void convertLarge(RuntimeException failure) throws InterruptedException {
        var record = new ConsumerRecord<byte[], byte[]>("t", 0, 0, null, null);
        record.headers().add("large", new byte[1 << 20]);
        ConversionLimiter.convert(record, budget, () -> {
            assertThat(budget.used(MemoryBudget.Use.CALLS)).isPositive();
            throw failure;
        });
    }
}
