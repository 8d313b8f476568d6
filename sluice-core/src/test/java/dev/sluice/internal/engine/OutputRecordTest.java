package dev.sluice.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class OutputRecordTest {
    private final ProducerRecord<byte[], byte[]> record = new ProducerRecord<>("out", new byte[3], new byte[20]);

    @Test
    void headersCountTowardsTheOutboxLimit() {
        record.headers().add("trace", new byte[1_000]).add("flag", null);

        assertThat(new OutputRecord(0, record).cost()).isEqualTo(LaneEntry.OVERHEAD + 3 + 20 + 5 + 1_000 + 4);
    }

    @Test
    void aHeaderAddedOnSendingDoesNotChangeWhatTheOutboxGetsBack() {
        OutputRecord output = new OutputRecord(0, record);
        long charged = output.cost();

        record.headers().add("trace", new byte[1_000]);

        assertThat(output.cost()).isEqualTo(charged);
    }
}
