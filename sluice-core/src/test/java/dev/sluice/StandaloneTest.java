package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Seen.numbers;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class StandaloneTest extends OnKafka {
    @Test
    void readsOnlyItsPartitionsAndCommitsWithoutJoining() throws Exception {
        TestTopic topic = topic(2);
        topic.publishTo(0, "zero");
        topic.publishTo(1, "one");
        var subscription = topic.subscription().topics().partitions(List.of(topic.partition(1)));

        try (Subscriber subscriber = subscription.start(seen)) {
            awaitEmpty(subscriber);
            assertThat(topic.group().members()).isEmpty();
        }

        assertThat(seen.values()).containsExactly("one");
        assertThat(List.of(topic.committed(0), topic.committed(1))).containsExactly(-1L, 1L);
        assertThat(remaining(subscription)).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"EAGER", "CONSUMER"})
    void readsAllOfATopicWhateverGroupSettingsWerePasted(GroupProtocol protocol) throws Exception {
        var subscription = protocol.member(topicOf(3, 30, 30))
                .kafka(Map.of("group.instance.id", "one"))
                .standalone();

        assertThat(remaining(subscription)).containsExactlyInAnyOrderElementsOf(numbers(0, 30));
        assertThat(remaining(subscription)).isEmpty();
    }

    @Test
    void withNoGroupItStoresNothingAndCanStillSeek() throws Exception {
        TestTopic topic = topicOf("a", "a");
        var subscription = Sluice.withoutGroup()
                .kafka(kafka.bootstrapServers())
                .kafka(Map.of("group.id", topic.name()))
                .topics(topic.name())
                .serdes(Serdes.String(), Serdes.String());

        try (Subscriber subscriber = subscription.start(seen)) {
            awaitEmpty(subscriber);
            subscriber.seek(Position.offset(1));
            awaitEmpty(subscriber);
        }

        assertThat(seen.values()).containsExactly("0", "1", "1");
        assertThat(topic.committed(0)).isEqualTo(-1);
        assertThat(remaining(subscription)).containsExactly("0", "1");
        assertThat(remaining(subscription.startAt(Position.end()))).isEmpty();
    }

    @Test
    void saysSoWhenItsGroupHasMembers() throws Exception {
        TestTopic topic = topic(1);
        awaitEmpty(open(topic.subscription().start(seen)));

        Subscriber intruder = open(
                topic.subscription().standalone().closeTimeout(ofMillis(500)).start(seen));

        eventually(
                () -> assertThat(intruder.status().problem()).get().asString().contains("the group has members"));
    }
}
