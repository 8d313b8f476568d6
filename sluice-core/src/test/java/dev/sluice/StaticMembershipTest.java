package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.throughout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class StaticMembershipTest extends OnKafka {
    private static Subscription<String, String> instance(String id, GroupProtocol protocol, TestTopic topic) {
        return protocol.member(topic).kafka(Map.of("group.instance.id", id));
    }

    @ParameterizedTest
    @EnumSource
    void aRestartCausesNoRebalance(GroupProtocol protocol) throws Exception {
        TestTopic topic = topic(2);
        Events events = new Events();
        Subscriber stays =
                open(instance("stays", protocol, topic).listener(events).start(seen));
        Subscriber restarts = open(instance("restarts", protocol, topic).start(seen));
        GroupProtocol.awaitShares(List.of(stays, restarts), 1, 1);
        awaitEmpty(stays, restarts);
        Set<TopicPartition> share = restarts.status().partitions();
        List<String> before = events.all();

        restarts.close();
        throughout(() -> assertThat(stays.status().partitions()).hasSize(1));
        Subscriber successor = open(instance("restarts", protocol, topic).start(seen));

        throughout(() -> assertThat(successor.status().partitions()).isEqualTo(share));
        assertThat(events.all()).isEqualTo(before);
    }

    @ParameterizedTest
    @EnumSource(names = {"COOPERATIVE", "CONSUMER"})
    void aDuplicateIdStopsOneOfTheTwoWithAClearError(GroupProtocol protocol) throws Exception {
        TestTopic topic = topic(1);
        Subscriber older = open(instance("twin", protocol, topic).start(seen));
        awaitEmpty(older);
        Subscriber newer = open(instance("twin", protocol, topic).start(seen));
        Subscriber loser = protocol == GroupProtocol.CONSUMER ? newer : older;

        assertThatThrownBy(loser::await)
                .isInstanceOf(SluiceException.class)
                .hasMessageContaining("the same group.instance.id, 'twin'");
        assertThat(loser.status().healthy()).isFalse();

        topic.publish("a", "0");
        throughout(() -> assertThat(seen.values()).containsExactly("0"));
    }
}
