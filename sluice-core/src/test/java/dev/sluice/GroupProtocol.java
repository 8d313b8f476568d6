package dev.sluice;

import static dev.sluice.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.RangeAssignor;

/** The three ways in which a group can rebalance. */
enum GroupProtocol {
    EAGER(Map.of("partition.assignment.strategy", RangeAssignor.class.getName(), "heartbeat.interval.ms", 100)),
    COOPERATIVE(Map.of("heartbeat.interval.ms", 100)),
    CONSUMER(Map.of("group.protocol", "consumer"));

    @SuppressWarnings("ImmutableEnumChecker") // Map.of is immutable.
    private final Map<String, ?> settings;

    GroupProtocol(Map<String, ?> settings) {
        this.settings = settings;
    }

    /** A member that hears of a rebalance quickly. */
    Subscription<String, String> member(TestTopic topic) {
        return topic.subscription().kafka(settings);
    }

    /** Waits until the members hold these numbers of partitions, in any order. */
    static void awaitShares(List<Subscriber> members, Integer... shares) {
        eventually(() -> assertThat(members)
                .extracting(member -> member.status().partitions().size())
                .containsExactlyInAnyOrder(shares));
    }
}
