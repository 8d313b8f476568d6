package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.UUID;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every subscriber here starts at the end, which must not apply to what appears later. */
class DiscoveryTest extends OnKafka {
    private static final Map<String, ?> LATEST = Map.of("auto.offset.reset", "latest", "metadata.max.age.ms", 200);

    private static Pattern family(TestTopic topic) {
        return Pattern.compile(Pattern.quote(topic.name()) + ".*");
    }

    private TestTopic sibling(TestTopic topic, String value) {
        TestTopic sibling = new TestTopic(kafka, topic.name() + "." + value);
        kafka.createTopic(sibling.name(), 1);
        sibling.publish("a", value);
        return sibling;
    }

    @Test
    void readsAListOfTopics() throws Exception {
        TestTopic topic = topicOf("a");

        assertThat(remaining(topic.subscription()
                        .topics(topic.name(), sibling(topic, "other").name())))
                .containsExactlyInAnyOrder("0", "other");
    }

    @ParameterizedTest
    @EnumSource(names = {"COOPERATIVE", "CONSUMER"})
    void aPatternPicksUpANewTopicFromItsBeginning(GroupProtocol protocol) {
        TestTopic topic = topicOf("old");
        open(protocol.member(topic).kafka(LATEST).topics().topics(family(topic)).start(seen));

        sibling(topic, "new");

        throughout(() -> assertThat(seen.values()).containsExactly("new"));
    }

    @ParameterizedTest
    @EnumSource(names = {"COOPERATIVE", "CONSUMER"})
    void aPatternThatMatchesNothingAtFirstWaits(GroupProtocol protocol) throws Exception {
        TestTopic absent = new TestTopic(kafka, "t-" + UUID.randomUUID());
        Subscriber subscriber = open(protocol.member(absent)
                .kafka(LATEST)
                .topics()
                .topics(family(absent))
                .start(seen));
        awaitEmpty(subscriber);

        sibling(absent, "first");

        eventually(() -> assertThat(seen.values()).containsExactly("first"));
    }

    @Test
    void aPatternLeavesOutTheDeadLetterTopic() throws Exception {
        TestTopic topic = topicOf("a");

        assertThat(remaining(topic.subscription()
                        .topics()
                        .topics(family(topic))
                        .deadLetter(sibling(topic, "dead").name(), 1)))
                .containsExactly("0");
    }

    @ParameterizedTest
    @EnumSource
    void aNewPartitionIsPickedUpFromItsBeginning(GroupProtocol protocol) {
        TestTopic topic = topicOf("old");
        open(protocol.member(topic).kafka(LATEST).start(seen));

        topic.growTo(2);
        topic.publishTo(1, "new");

        throughout(() -> assertThat(seen.values()).containsExactly("new"));
    }

    @Test
    void aPartitionAddedWhileNoSubscriberRanIsReadFromItsBeginning() throws Exception {
        TestTopic topic = topicOf("old");
        assertThat(remaining(topic.subscription().kafka(LATEST))).isEmpty();

        topic.growTo(2);
        topic.publishTo(1, "new");

        assertThat(remaining(topic.subscription().kafka(LATEST))).containsExactly("new");
    }

    @Test
    void aStandaloneSubscriberDiscoversPartitionsAndTopics() {
        TestTopic topic = topicOf("old");
        open(topic.subscription()
                .kafka(LATEST)
                .topics()
                .topics(family(topic))
                .standalone()
                .start(seen));

        topic.growTo(2);
        topic.publishTo(1, "partition");
        sibling(topic, "topic");

        throughout(() -> assertThat(seen.values()).containsExactlyInAnyOrder("partition", "topic"));
    }
}
