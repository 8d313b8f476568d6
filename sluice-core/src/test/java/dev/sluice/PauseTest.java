package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.throughout;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class PauseTest extends OnKafka {
    @Test
    void pausingStopsDeliveriesAndLetsOutstandingOnesBeSettled() throws Exception {
        TestTopic topic = topicOf("a", "a");
        Subscriber subscriber = open(topic.quick().startManual(inbox));
        var first = inbox.next();

        subscriber.pause();
        first.ackDurably().get();
        inbox.assertNothingComes();
        assertThat(subscriber.status().intakePaused()).get().asString().contains("paused");
        assertThat(subscriber.status().healthy()).isTrue();

        subscriber.resume();
        assertThat(inbox.next().value()).isEqualTo("1");
    }

    @Test
    void aPausedSubscriberGivesNothingFromPartitionsThatComeLater() throws Exception {
        TestTopic topic = topic(1);
        Subscriber first = open(GroupProtocol.COOPERATIVE.member(topic).start(seen));
        awaitEmpty(first);
        Subscriber second = open(GroupProtocol.COOPERATIVE.member(topic).start(seen));
        second.pause();

        first.close();
        GroupProtocol.awaitShares(List.of(second), 1);
        topic.publish("a", "0");

        throughout(() -> assertThat(seen.values()).isEmpty());
        second.resume();
        eventually(() -> assertThat(seen.values()).containsExactly("0"));
    }

    @ParameterizedTest
    @EnumSource
    void aPausedPartitionIsStillPausedWhenItComesBack(GroupProtocol protocol) throws Exception {
        TestTopic topic = topic(2);
        Subscriber subscriber = open(protocol.member(topic).start(seen));
        subscriber.pause(List.of(topic.partition(0), topic.partition(1)));
        GroupProtocol.awaitShares(List.of(subscriber), 2);
        try (Subscriber visitor = protocol.member(topic).start(seen)) {
            GroupProtocol.awaitShares(List.of(subscriber, visitor), 1, 1);
        }
        GroupProtocol.awaitShares(List.of(subscriber), 2);

        topic.publishTo(0, "zero");
        topic.publishTo(1, "one");
        throughout(() -> assertThat(seen.values()).isEmpty());
        subscriber.resume(List.of(topic.partition(1)));
        throughout(() -> assertThat(seen.values()).containsExactly("one"));
        subscriber.resume();
        eventually(() -> assertThat(seen.values()).containsExactly("one", "zero"));
    }
}
