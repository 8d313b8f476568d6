package dev.sluice.server.admin;

import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.schema.Schemas;
import dev.sluice.server.subscriber.Ownership;
import dev.sluice.server.subscriber.SubscriberFactory;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.server.topic.TopicDirectory;
import dev.sluice.spi.KafkaAdmin;
import java.time.Clock;
import java.util.concurrent.atomic.LongAdder;

/**
 * The lower layers, which every kind of admin call works with.
 *
 * @param expired how many subscriptions this server has deleted for want of use
 */
public record Parts(
        Catalog catalog,
        KafkaSettings kafka,
        KafkaAdmin admin,
        TopicDirectory topics,
        Schemas schemas,
        KafkaTopics kafkaTopics,
        TopicAllocator allocator,
        SubscriberFactory subscribers,
        SubscriberRegistry registry,
        Ownership ownership,
        Clock clock,
        LongAdder expired) {
    public Parts(
            Catalog catalog,
            KafkaSettings kafka,
            KafkaAdmin admin,
            TopicDirectory topics,
            Schemas schemas,
            KafkaTopics kafkaTopics,
            TopicAllocator allocator,
            SubscriberFactory subscribers,
            SubscriberRegistry registry,
            Ownership ownership,
            Clock clock) {
        this(
                catalog,
                kafka,
                admin,
                topics,
                schemas,
                kafkaTopics,
                allocator,
                subscribers,
                registry,
                ownership,
                clock,
                new LongAdder());
    }
}
