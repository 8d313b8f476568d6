package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.throughout;
import static dev.sluice.Eventually.until;
import static dev.sluice.Seen.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.RemoveMembersFromConsumerGroupOptions;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ListenerTest extends OnKafka {
    private final Events events = new Events();

    @ParameterizedTest
    @EnumSource
    void hearsOfEachPartitionComingAndGoing(GroupProtocol protocol) throws Exception {
        TestTopic topic = topic(2);
        try (Subscriber subscriber = protocol.member(topic).listener(events).start(seen)) {
            awaitEmpty(subscriber);
            GroupProtocol.awaitShares(
                    List.of(subscriber, open(protocol.member(topic).start(seen))), 1, 1);
            awaitEmpty(subscriber);
        }

        assertThat(events.all())
                .isEqualTo(
                        protocol == GroupProtocol.EAGER
                                ? List.of("assigned 2", "revoked 2", "assigned 1", "revoked 1")
                                : List.of("assigned 2", "revoked 1", "revoked 1"));
    }

    @ParameterizedTest
    @EnumSource
    void revokedComesAfterTheDrainAndTheCommit(GroupProtocol protocol) throws Exception {
        TestTopic topic = topic(2);
        topic.publishTo(0, "zero");
        topic.publishTo(1, "one");
        CompletableFuture<Long> committedWhenRevoked = new CompletableFuture<>();
        open(protocol.member(topic)
                .kafka(Map.of("auto.commit.interval.ms", 3_600_000))
                .listener(new PartitionListener() {
                    @Override
                    public void revoked(Subscriber subscriber, Set<TopicPartition> partitions) {
                        committedWhenRevoked.complete(
                                topic.committed(partitions.iterator().next().partition()));
                    }
                })
                .startManual(inbox));
        var held = inbox.next(2);

        open(protocol.member(topic).start(seen));
        until(() -> topic.group().members().size() == 2);

        throughout(() -> assertThat(committedWhenRevoked).isNotDone());
        held.forEach(Delivery::ack);

        assertThat(committedWhenRevoked.get()).isEqualTo(1);
    }

    @Test
    void hearsOfPartitionsLostAndTheMemberJoinsAgain() throws Exception {
        TestTopic topic = topicOf("a");
        open(GroupProtocol.COOPERATIVE
                .member(topic)
                .drainTimeout(Duration.ZERO)
                .listener(events)
                .startManual(inbox));
        var held = inbox.next();

        topic.admin(
                admin -> admin.removeMembersFromConsumerGroup(topic.name(), new RemoveMembersFromConsumerGroupOptions())
                        .all());

        assertThat(inbox.next().offset()).isZero();
        assertThat(held.isStale()).isTrue();
        assertThat(events.all()).containsExactly("assigned 1", "lost 1", "assigned 1");
    }

    @ParameterizedTest
    @EnumSource
    void maySeekBeforeAnythingIsDelivered(GroupProtocol protocol) throws Exception {
        var subscription = protocol.member(topicOf(1, 10, 1)).listener(new PartitionListener() {
            @Override
            public void assigned(Subscriber subscriber, Set<TopicPartition> partitions) {
                subscriber.commitSync();
                partitions.forEach(partition -> subscriber.seek(partition, Position.offset(7)));
            }
        });

        assertThat(remaining(subscription)).isEqualTo(numbers(7, 10));
    }
}
