package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.until;
import static dev.sluice.Seen.numbers;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.clients.consumer.RoundRobinAssignor;
import org.apache.kafka.clients.consumer.StickyAssignor;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class GroupTest extends OnKafka {
    /** Gives every partition to the member whose id sorts last. */
    public static final class LastTakesAll implements ConsumerPartitionAssignor {
        @Override
        public GroupAssignment assign(Cluster cluster, GroupSubscription group) {
            String last = Collections.max(group.groupSubscription().keySet());
            Map<String, Assignment> shares = new HashMap<>();
            group.groupSubscription()
                    .forEach((member, wants) -> shares.put(
                            member,
                            new Assignment(wants.topics().stream()
                                    .filter(topic -> member.equals(last))
                                    .flatMap(topic -> cluster.partitionsForTopic(topic).stream())
                                    .map(info -> new TopicPartition(info.topic(), info.partition()))
                                    .toList())));
            return new GroupAssignment(shares);
        }

        @Override
        public String name() {
            return "last-takes-all";
        }
    }

    @ParameterizedTest
    @EnumSource
    void membersComeAndGoUnderLoadAndNothingIsLostRepeatedOrReordered(GroupProtocol protocol) throws Exception {
        TestTopic topic = topicOf(4, 3_000, 60);
        var subscription = protocol.member(topic).rateLimit(50);
        Subscriber first = open(subscription.start(seen));
        until(() -> first.status().counts().acked() > 5);

        Subscriber second = open(subscription.start(seen));
        GroupProtocol.awaitShares(List.of(first, second), 2, 2);
        until(() -> second.status().counts().acked() > 5);
        first.close();
        GroupProtocol.awaitShares(List.of(second), 4);
        second.rateLimit(Double.POSITIVE_INFINITY);
        awaitEmpty(second);

        seen.assertOnceAndInKeyOrder(3_000);
        assertThat(topic.group().type())
                .isEqualTo(protocol == GroupProtocol.CONSUMER ? GroupType.CONSUMER : GroupType.CLASSIC);
    }

    @ParameterizedTest
    @ValueSource(
            classes = {
                RangeAssignor.class,
                RoundRobinAssignor.class,
                StickyAssignor.class,
                CooperativeStickyAssignor.class,
                LastTakesAll.class
            })
    void anyAssignorSharesOutThePartitions(Class<? extends ConsumerPartitionAssignor> assignor) throws Exception {
        TestTopic topic = topic(3);
        var subscription = GroupProtocol.COOPERATIVE
                .member(topic)
                .kafka(Map.of("partition.assignment.strategy", List.of(assignor)));
        List<Subscriber> members = List.of(open(subscription.start(seen)), open(subscription.start(seen)));
        until(() -> topic.group().members().size() == 2);
        int fewer = assignor == LastTakesAll.class ? 0 : 1;
        GroupProtocol.awaitShares(members, fewer, 3 - fewer);

        topic.publish(60, i -> "k" + i % 20);

        eventually(() -> seen.assertOnceAndInKeyOrder(60));
        eventually(() -> assertThat(topic.group().partitionAssignor())
                .isEqualTo(assignor.getConstructor().newInstance().name()));
    }

    @Test
    void rebalancesCooperativelyByDefault() throws Exception {
        TestTopic topic = topic(1);

        awaitEmpty(open(topic.subscription().start(seen)));

        assertThat(topic.group().partitionAssignor()).isEqualTo("cooperative-sticky");
    }

    @Test
    void manyGroupsReadOneTopicIndependently() throws Exception {
        TestTopic topic = topicOf(2, 20, 5);
        open(topic.quick().startManual(inbox));
        inbox.next(5);

        for (String group : List.of("-billing", "-audit")) {
            assertThat(remaining(new TestTopic(kafka, topic.name() + group)
                            .subscription()
                            .topics(topic.name())))
                    .containsExactlyInAnyOrderElementsOf(numbers(0, 20));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"COOPERATIVE", "CONSUMER"})
    void aSpareMemberIdlesInGoodHealthUntilItIsNeeded(GroupProtocol protocol) throws Exception {
        TestTopic topic = topic(1);
        Subscriber active = open(protocol.member(topic).start(seen));
        awaitEmpty(active);
        Subscriber spare = open(protocol.member(topic).start(seen));
        awaitEmpty(spare);
        assertThat(spare.status().partitions()).isEmpty();
        assertThat(spare.status().healthy()).isTrue();

        active.close();
        topic.publish("a", "0");

        until(() -> spare.status().counts().acked() == 1);
    }

    @ParameterizedTest
    @EnumSource(names = {"COOPERATIVE", "CONSUMER"})
    void aNewMemberIsNotEmptyWhileItsShareDrainsAndGetsItWithNoAttemptUsed(GroupProtocol protocol) throws Exception {
        TestTopic topic = topicOf(2, 40, 40);
        open(protocol.member(topic).drainTimeout(ofMillis(500)).startManual(inbox));
        inbox.next(40);

        Subscriber joiner = open(protocol.member(topic).start(seen));

        awaitEmpty(joiner);

        assertThat(seen.messages()).isNotEmpty().extracting(Message::attempt).containsOnly(1);
    }
}
