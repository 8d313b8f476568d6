package dev.sluice;

import static java.time.Duration.ofHours;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StartPositionTest extends OnKafka {
    private final Instant now = Instant.now();

    /** The values say how many hours old they are. */
    private TestTopic aged() {
        TestTopic topic = topic(1);
        topic.publish(Stream.of(5, 3, 1)
                .map(hours -> new ProducerRecord<>(
                        topic.name(), 0, now.minus(ofHours(hours)).toEpochMilli(), "a", "" + hours))
                .toList());
        return topic;
    }

    @ParameterizedTest
    @CsvSource({"earliest, 531", "latest, ''", "by_duration:PT2H, 1"})
    void autoOffsetResetPicksTheFirstPosition(String reset, String expected) throws Exception {
        assertThat(String.join("", remaining(aged().subscription().kafka(Map.of("auto.offset.reset", reset)))))
                .isEqualTo(expected);
    }

    @Test
    void startsAtATimeOrADurationAgo() throws Exception {
        assertThat(remaining(aged().subscription()
                        .startAt(Position.time(now.minus(ofHours(3)).minusMillis(1)))))
                .containsExactly("3", "1");
        assertThat(remaining(aged().subscription().startAt(Position.ago(ofHours(2)))))
                .containsExactly("1");
    }

    @Test
    void theEndIsStoredByTheTimeStartReturnsAndACommitWinsFromThenOn() throws Exception {
        TestTopic topic = aged();
        var subscription = topic.quick().startAt(Position.end());

        try (Subscriber subscriber = subscription.startPolling()) {
            assertThat(topic.committed(0)).isEqualTo(3);
            topic.publish("a", "new");
        }

        assertThat(remaining(subscription)).containsExactly("new");
    }

    @Test
    void noneFailsUntilThereIsACommit() throws Exception {
        var subscription = aged().subscription().kafka(Map.of("auto.offset.reset", "none"));

        assertThatThrownBy(() -> subscription.start(seen))
                .isInstanceOf(SluiceException.class)
                .hasMessageContainingAll("no commit", "auto.offset.reset");

        subscription.seek(Position.offset(2));
        assertThat(remaining(subscription)).containsExactly("1");
    }
}
