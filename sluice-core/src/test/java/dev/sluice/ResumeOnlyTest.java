package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(KafkaExtension.class)
class ResumeOnlyTest {
    @Test
    void theSnapshotWinsOverACheckpointOfItsOwnEpoch(EmbeddedKafka kafka) {
        TestTopic topic = TestTopic.create(kafka, 1);
        Snapshot start = topic.subscription().snapshotAt(Position.beginning());
        topic.publish("key", "stored with its effect");
        topic.publish("key", "next");
        Snapshot ahead;
        try (var first = topic.subscription().resumeOnlyFrom(start, 1).startPolling()) {
            var message = first.poll(Duration.ofSeconds(40)).get(0);
            ahead = first.snapshotAfter(List.of(message.receipt()));
            message.release();
        }
        assertThat(topic.committed(0)).isZero();
        try (var second = topic.subscription().resumeOnlyFrom(ahead, 1).startPolling()) {
            var message = second.poll(Duration.ofSeconds(40)).get(0);
            assertThat(message.value()).isEqualTo("next");
            message.ack();
        }
    }
}
