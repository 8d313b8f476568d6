package dev.sluice.faults;

import static dev.sluice.faults.Waits.until;

import dev.sluice.Sluice;
import dev.sluice.Subscription;
import dev.sluice.embedded.EmbeddedKafka;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * A topic and a subscription of one name, with the means to meddle with both. The values that it publishes count up from
 * zero, and it remembers which key got which.
 */
final class Scene implements AutoCloseable {
    final String name = "f-" + UUID.randomUUID();
    final EmbeddedKafka kafka;
    final Admin admin;

    private final KafkaProducer<String, String> producer;
    private final List<String> keys = new ArrayList<>();

    Scene(EmbeddedKafka kafka, int partitions) {
        this(kafka, partitions, Map.of());
    }

    Scene(EmbeddedKafka kafka, int partitions, Map<String, String> topicSettings) {
        this.kafka = kafka;
        kafka.createTopic(name, partitions, topicSettings);
        admin = Admin.create(Map.of("bootstrap.servers", kafka.bootstrapServers()));
        // An idempotent producer would object to a log that is cut or made anew.
        producer = producer(Map.of("enable.idempotence", false, "max.in.flight.requests.per.connection", 1));
    }

    static Subscription<String, String> subscription(String servers, String name) {
        return Sluice.subscription(name)
                .kafka(Map.of("bootstrap.servers", servers, "client.id", name + "-" + UUID.randomUUID()))
                .topics(name)
                .deserializers(new StringDeserializer(), new StringDeserializer())
                .retry(Duration.ofMillis(20), Duration.ofMillis(100));
    }

    Subscription<String, String> subscription() {
        return subscription(kafka.bootstrapServers(), name);
    }

    TopicPartition partition(int number) {
        return new TopicPartition(name, number);
    }

    /** Makes a second topic, and returns its name. */
    String topic(String suffix, Map<String, String> settings) {
        kafka.createTopic(name + suffix, 2, settings);
        return name + suffix;
    }

    KafkaProducer<String, String> producer(Map<String, Object> settings) {
        Map<String, Object> all = new HashMap<>(settings);
        all.put("bootstrap.servers", kafka.bootstrapServers());
        return new KafkaProducer<>(all, new StringSerializer(), new StringSerializer());
    }

    void publish(int count, IntFunction<String> key) {
        send(producer, null, count, key);
    }

    void publishTo(int partition, int count, IntFunction<String> key) {
        send(producer, partition, count, key);
    }

    /** The function gives each value its key. */
    void send(KafkaProducer<String, String> through, Integer partition, int count, IntFunction<String> key) {
        List<Future<RecordMetadata>> sent = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int value = keys.size();
            keys.add(key.apply(value));
            sent.add(through.send(new ProducerRecord<>(name, partition, keys.get(value), String.valueOf(value))));
        }
        through.flush();
        sent.forEach(Scene::get);
    }

    void publishRaw(String topic, String key, String value) {
        get(producer.send(new ProducerRecord<>(topic, key, value)));
    }

    /** Each key's values, in order. */
    Map<String, List<Integer>> published() {
        return IntStream.range(0, keys.size()).boxed().collect(Collectors.groupingBy(keys::get));
    }

    Map<TopicPartition, OffsetAndMetadata> commits() {
        return get(admin.listConsumerGroupOffsets(name).partitionsToOffsetAndMetadata());
    }

    /** The sum of the committed offsets. */
    long committed() {
        return commits().values().stream().mapToLong(OffsetAndMetadata::offset).sum();
    }

    void commit(long offset, String metadata) {
        get(admin.alterConsumerGroupOffsets(name, Map.of(partition(0), new OffsetAndMetadata(offset, metadata)))
                .all());
    }

    void deleteBefore(long offset) {
        get(admin.deleteRecords(Map.of(partition(0), RecordsToDelete.beforeOffset(offset)))
                .all());
    }

    void deleteTopic(String topic) {
        get(admin.deleteTopics(List.of(topic)).all());
        until(() -> !get(admin.listTopics().names()).contains(topic));
    }

    void configure(String setting, String value) {
        AlterConfigOp change = new AlterConfigOp(new ConfigEntry(setting, value), AlterConfigOp.OpType.SET);
        get(admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.TOPIC, name), List.of(change)))
                .all());
    }

    /** What a {@code read_committed} consumer finds in a topic now. */
    List<ConsumerRecord<String, String>> read(String topic) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                kafka.bootstrapServers(),
                "isolation.level",
                "read_committed",
                "auto.offset.reset",
                "earliest",
                "fetch.max.wait.ms",
                10);
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            List<TopicPartition> partitions = consumer.partitionsFor(topic).stream()
                    .map(info -> new TopicPartition(topic, info.partition()))
                    .toList();
            consumer.assign(partitions);
            Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
            List<ConsumerRecord<String, String>> records = new ArrayList<>();
            while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
                consumer.poll(Duration.ofMillis(20)).forEach(records::add);
            }
            return records;
        }
    }

    /** Each key's values in a topic, in order. */
    Map<String, List<Integer>> contents(String topic) {
        return read(topic).stream()
                .collect(Collectors.groupingBy(
                        ConsumerRecord::key,
                        Collectors.mapping(record -> Integer.valueOf(record.value()), Collectors.toList())));
    }

    /** The subscribers' threads, and their Kafka clients by the names of their management beans. */
    List<String> leftovers() {
        Stream<String> threads = Thread.getAllStackTraces().keySet().stream().map(Thread::getName);
        Stream<String> beans = ManagementFactory.getPlatformMBeanServer().queryNames(null, null).stream()
                .filter(bean -> bean.getDomain().matches("kafka\\.(consumer|producer|admin\\.client)"))
                .map(bean -> bean.getKeyProperty("client-id"));
        return Stream.concat(threads, beans)
                .filter(found -> found != null && found.contains(name))
                .distinct()
                .toList();
    }

    static <T> T get(Future<T> future) {
        try {
            return future.get();
        } catch (InterruptedException | ExecutionException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
        admin.close(Duration.ZERO);
    }
}
