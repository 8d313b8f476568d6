package dev.sluice;

import static dev.sluice.Seen.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class OrderingTest extends OnKafka {
    /** What is out at once when nothing is acked. */
    private void assertOutTogether(Subscription<String, String> subscription, String... values)
            throws InterruptedException {
        open(subscription.startManual(inbox));
        assertThat(inbox.next(values.length)).extracting(Message::value).containsExactly(values);
        inbox.assertNothingComes();
    }

    @Test
    void byKeyIsTheDefaultAndMessagesWithNoKeyAreIndependent() throws Exception {
        assertOutTogether(topicOf("a", "a", "b", null, null, "", "").quick(), "0", "2", "3", "4", "5");
    }

    @Test
    void byPartitionGivesOneMessageOfEach() throws Exception {
        TestTopic topic = topic(2);
        topic.publish(IntStream.range(0, 6)
                .mapToObj(i -> new ProducerRecord<>(topic.name(), i % 2, "k" + i, "" + i))
                .toList());

        assertOutTogether(topic.quick().ordering(Ordering.PARTITION), "0", "1");
    }

    @Test
    void byPartitionKeepsLogOrderWithASmallReadAhead() throws Exception {
        assertThat(remaining(topicOf(1, 2_000, 50)
                        .quick()
                        .ordering(Ordering.PARTITION)
                        .readAhead(200_000)))
                .isEqualTo(numbers(0, 2_000));
    }

    @Test
    void noneGivesAllOfAKeyAtOnce() throws Exception {
        assertOutTogether(topicOf("a", "a", "a").quick().ordering(Ordering.NONE), "0", "1", "2");
    }

    @Test
    void byHeaderIgnoresTheKey() throws Exception {
        TestTopic topic = topic(1);
        var records = numbers(0, 5).stream()
                .map(value -> new ProducerRecord<>(topic.name(), "same", value))
                .toList();
        records.get(0).headers().add("account", new byte[] {1});
        records.get(1).headers().add("account", new byte[] {1});
        records.get(2).headers().add("account", new byte[] {2});
        topic.publish(records);

        assertOutTogether(topic.quick().ordering(Ordering.parse("header:account")), "0", "2", "3", "4");
    }

    @Test
    void byAFunctionOfTheRawRecord() throws Exception {
        Ordering initial = Ordering.by("initial", record -> Arrays.copyOf(record.key(), 1));

        assertOutTogether(topicOf("ann", "al", "bo").quick().ordering(initial), "0", "2");
    }
}
