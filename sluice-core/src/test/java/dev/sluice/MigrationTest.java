package dev.sluice;

import static dev.sluice.Eventually.until;
import static dev.sluice.Seen.numbers;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.junit.jupiter.api.Test;

class MigrationTest extends OnKafka {
    /** Reads so many messages as a member of the group. */
    private static List<String> take(KafkaConsumer<String, String> consumer, int count) {
        List<String> values = new ArrayList<>();
        until(() -> {
            consumer.poll(ofMillis(100)).forEach(record -> values.add(record.value()));
            return values.size() >= count;
        });
        return values;
    }

    @Test
    void aGroupMovesFromAPlainConsumerToSluiceAndBack() throws Exception {
        TestTopic topic = topicOf(1, 10, 10);
        try (var plain = topic.plainConsumer()) {
            plain.subscribe(List.of(topic.name()));
            take(plain, 4);
            plain.commitSync(Map.of(topic.partition(0), new OffsetAndMetadata(4)));
        }

        try (Subscriber subscriber = topic.quick().startManual(inbox)) {
            var deliveries = inbox.next(6);
            assertThat(deliveries).extracting(Message::value).isEqualTo(numbers(4, 10));
            deliveries.stream().filter(delivery -> delivery.offset() != 7).forEach(Delivery::ack);
        }

        try (var plain = topic.plainConsumer()) {
            plain.subscribe(List.of(topic.name()));
            assertThat(take(plain, 3)).isEqualTo(numbers(7, 10));
            plain.commitSync();
        }
        topic.publish("k", "new");
        assertThat(remaining(topic.subscription())).containsExactly("new");
    }

    @Test
    void aStockConsumerAndSluiceShareAGroupDuringARollingChange() {
        TestTopic topic = topic(2);
        try (var plain = topic.plainConsumer()) {
            plain.subscribe(List.of(topic.name()));
            Subscriber subscriber = open(GroupProtocol.COOPERATIVE.member(topic).start(seen));
            until(() -> plain.poll(ofMillis(50)).isEmpty()
                    && plain.assignment().size() == 1
                    && subscriber.status().partitions().size() == 1);

            topic.publishTo(0, "zero");
            topic.publishTo(1, "one");

            List<String> values = take(plain, 1);
            until(() -> !seen.values().isEmpty());
            values.addAll(seen.values());
            assertThat(values).containsExactlyInAnyOrder("zero", "one");
        }
    }
}
