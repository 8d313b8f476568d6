package dev.sluice.server;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.kafka.Failures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Kafka's own clients, with nothing of Sluice's. */
final class StockKafka {
    private StockKafka() {}

    static <T> T admin(EmbeddedKafka kafka, Function<Admin, KafkaFuture<T>> call) {
        try (Admin admin = Admin.create(settings(kafka))) {
            return call.apply(admin).toCompletionStage().toCompletableFuture().join();
        }
    }

    static Set<String> topics(EmbeddedKafka kafka) {
        return admin(kafka, admin -> admin.listTopics().names());
    }

    static Duration retention(EmbeddedKafka kafka, String topic) {
        return Duration.ofMillis(Long.parseLong(setting(kafka, topic, "retention.ms")));
    }

    static String setting(EmbeddedKafka kafka, String topic, String name) {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        Config config = admin(
                kafka,
                admin -> admin.describeConfigs(List.of(resource)).values().get(resource));
        return config.get(name).value();
    }

    static void configure(EmbeddedKafka kafka, String topic, String name, String value) {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        AlterConfigOp change = new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
        admin(
                kafka,
                admin -> admin.incrementalAlterConfigs(Map.of(resource, List.of(change)))
                        .all());
        Awaiting.until(() -> setting(kafka, topic, name).equals(value));
    }

    /** Waits for the consumer group of a subscription in the home project. */
    static String group(EmbeddedKafka kafka, String subscription) {
        String prefix = "sluice.local." + Pubsub.idOf(subscription) + ".";
        return Awaiting.patiently()
                .pollInterval(Duration.ofMillis(200))
                .until(
                        () -> groups(kafka).stream()
                                .filter(group -> group.startsWith(prefix))
                                .findFirst(),
                        Optional::isPresent)
                .orElseThrow();
    }

    /** Only a server's requests about the servers' group hold this text. */
    static String instanceIdOfServer(EmbeddedKafka kafka, String clientId) {
        return admin(
                        kafka,
                        admin -> admin.describeConsumerGroups(List.of("sluice.servers"))
                                .all())
                .values()
                .stream()
                .flatMap(group -> group.members().stream())
                .filter(member -> member.clientId().equals(clientId))
                .findFirst()
                .flatMap(MemberDescription::groupInstanceId)
                .orElseThrow();
    }

    static List<String> groups(EmbeddedKafka kafka) {
        return admin(kafka, admin -> admin.listGroups().all()).stream()
                .map(GroupListing::groupId)
                .toList();
    }

    static long committed(EmbeddedKafka kafka, String group) {
        return admin(kafka, admin -> admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata())
                .values()
                .stream()
                .mapToLong(OffsetAndMetadata::offset)
                .sum();
    }

    static List<RecordMetadata> produce(EmbeddedKafka kafka, List<ProducerRecord<byte[], byte[]>> records) {
        try (Producer<byte[], byte[]> producer =
                new KafkaProducer<>(settings(kafka), new ByteArraySerializer(), new ByteArraySerializer())) {
            return records.stream().map(producer::send).toList().stream()
                    .map(Failures::await)
                    .toList();
        }
    }

    static List<ConsumerRecord<String, String>> consume(EmbeddedKafka kafka, String topic, int count) {
        List<ConsumerRecord<String, String>> records = new ArrayList<>();
        try (Consumer<String, String> consumer =
                new KafkaConsumer<>(settings(kafka), new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(consumer.partitionsFor(topic).stream()
                    .map(info -> new TopicPartition(topic, info.partition()))
                    .toList());
            consumer.seekToBeginning(List.of());
            Awaiting.until(() -> {
                consumer.poll(Duration.ofMillis(50)).forEach(records::add);
                return records.size() >= count;
            });
        }
        return records;
    }

    /** Returns once the consumer has joined. It heartbeats until it is closed, and stays in the group until its session ends. */
    static Consumer<String, String> staticMember(
            EmbeddedKafka kafka, String group, String instanceId, String topic, Class<?> assignor) {
        Map<String, Object> settings = new HashMap<>(settings(kafka));
        settings.putAll(Map.of(
                "group.id",
                group,
                "group.instance.id",
                instanceId,
                "partition.assignment.strategy",
                assignor.getName(),
                "enable.auto.commit",
                false,
                "session.timeout.ms",
                2_000,
                "heartbeat.interval.ms",
                200));
        Consumer<String, String> consumer =
                new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(topic));
        Awaiting.until(() -> {
            consumer.poll(Duration.ofMillis(50));
            return !consumer.assignment().isEmpty();
        });
        return consumer;
    }

    private static Map<String, Object> settings(EmbeddedKafka kafka) {
        return Map.of("bootstrap.servers", kafka.bootstrapServers());
    }
}
