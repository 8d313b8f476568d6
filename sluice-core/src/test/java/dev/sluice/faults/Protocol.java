package dev.sluice.faults;

import static dev.sluice.faults.Waits.until;

import dev.sluice.Subscription;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.common.serialization.StringDeserializer;

/** The ways that a group can rebalance, each set up to be quick about it. */
enum Protocol {
    EAGER,
    COOPERATIVE,
    CONSUMER;

    Map<String, Object> settings() {
        Class<?> assignor = this == EAGER ? RangeAssignor.class : CooperativeStickyAssignor.class;
        return this == CONSUMER
                ? Map.of("group.protocol", "consumer")
                : Map.of("partition.assignment.strategy", assignor.getName(), "heartbeat.interval.ms", 50);
    }

    Subscription<String, String> subscription(Scene scene) {
        return scene.subscription().kafka(settings());
    }

    /** A plain consumer that has joined the group and taken a partition. It handles and commits nothing. */
    KafkaConsumer<String, String> visit(Scene scene) {
        Map<String, Object> all = new HashMap<>(settings());
        all.put("bootstrap.servers", scene.kafka.bootstrapServers());
        all.put("group.id", scene.name);
        all.put("enable.auto.commit", false);
        all.put("fetch.max.wait.ms", 10);
        var visitor = new KafkaConsumer<>(all, new StringDeserializer(), new StringDeserializer());
        visitor.subscribe(List.of(scene.name));
        until(() -> {
            visitor.poll(Duration.ofMillis(20));
            return !visitor.assignment().isEmpty();
        });
        return visitor;
    }
}
