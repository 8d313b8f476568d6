package dev.sluice;

import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.throughout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.MAP;

import java.io.IOException;
import java.io.StringReader;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KafkaPropertiesTest extends OnKafka {
    /** Reports to the list that its settings hold. */
    public static final class Spy implements ConsumerInterceptor<byte[], byte[]> {
        private Map<String, Object> settings;
        private List<Object> events;

        @Override
        @SuppressWarnings("unchecked")
        public void configure(Map<String, ?> given) {
            settings = new HashMap<>(given);
            events = (List<Object>) settings.remove("spy.events");
        }

        @Override
        public ConsumerRecords<byte[], byte[]> onConsume(ConsumerRecords<byte[], byte[]> records) {
            records.forEach(record -> events.addAll(List.of("consumed " + record.offset(), settings)));
            return records;
        }

        @Override
        public void onCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {
            offsets.values().forEach(commit -> events.add("committed " + commit.offset()));
        }

        @Override
        public void close() {}
    }

    private final List<Object> events = new CopyOnWriteArrayList<>();
    private final Map<String, ?> spying = Map.of("interceptor.classes", Spy.class.getName(), "spy.events", events);

    private void assertFetchedWith(Map<String, ?> expected) {
        assertThat(events)
                .filteredOn(Map.class::isInstance)
                .first()
                .asInstanceOf(MAP)
                .containsAllEntriesOf(expected);
    }

    private static Properties properties(String text) throws IOException {
        Properties properties = new Properties();
        properties.load(new StringReader(text));
        return properties;
    }

    @Test
    void fetchSettingsTimeoutsIdentityBuffersAndInterceptorsPassThrough() throws Exception {
        TestTopic topic = topicOf("a");
        Map<String, ?> tuning = Map.of(
                "fetch.min.bytes",
                2,
                "fetch.max.bytes",
                70_000,
                "max.partition.fetch.bytes",
                60_000,
                "fetch.max.wait.ms",
                50,
                "request.timeout.ms",
                20_000,
                "client.id",
                "billing-7",
                "client.rack",
                "zone-b",
                "receive.buffer.bytes",
                131_072,
                "send.buffer.bytes",
                65_536);

        Subscriber subscriber =
                open(topic.subscription().kafka(tuning).kafka(spying).start(seen));

        eventually(() -> assertThat(events).contains("consumed 0", "committed 1"));
        assertFetchedWith(tuning);
        assertThat(topic.group().members())
                .extracting(MemberDescription::clientId)
                .containsExactly("billing-7");
        assertThat(subscriber.kafkaMetrics().keySet())
                .anyMatch(metric ->
                        metric.name().equals("records-lag-max") && metric.tags().containsValue("billing-7"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aConsumersPropertiesWorkAndOnlyAckedMessagesAreCommitted(boolean autoCommit) throws Exception {
        TestTopic topic = topicOf("a", "b", "c");
        Properties pasted = properties("""
                bootstrap.servers=%s
                group.id=%s
                enable.auto.commit=%s
                auto.commit.interval.ms=10
                auto.offset.reset=earliest
                session.timeout.ms=30000
                key.deserializer=org.apache.kafka.common.serialization.StringDeserializer
                value.deserializer=org.apache.kafka.common.serialization.StringDeserializer
                schema.registry.url=unused
                """.formatted(kafka.bootstrapServers(), topic.name(), autoCommit));

        try (Subscriber subscriber = Sluice.subscription(topic.name())
                .kafka(new Properties(pasted))
                .topics(topic.name())
                .configuredDeserializers(String.class, String.class)
                .drainTimeout(Duration.ZERO)
                .startManual(inbox)) {
            var deliveries = inbox.next(3);
            deliveries.get(0).ack();
            deliveries.get(2).ack();
            throughout(() -> assertThat(topic.committed(0)).isEqualTo(1));
        }

        assertThat(remaining(topic.subscription())).containsExactly("1");
    }

    @Test
    void aSpringApplicationsPropertiesWork() throws Exception {
        TestTopic topic = topicOf("a");
        Properties pasted = properties("""
                server.port=8080
                spring.application.name=billing
                spring.kafka.bootstrap-servers[0]=%s
                spring.kafka.client-id=general
                spring.kafka.consumer.client-id=specific
                spring.kafka.consumer.group-id=%s
                spring.kafka.consumer.enable-auto-commit=true
                spring.kafka.consumer.auto-commit-interval=1s
                spring.kafka.consumer.auto-offset-reset=earliest
                spring.kafka.consumer.isolation-level=READ_COMMITTED
                spring.kafka.consumer.fetch-max-wait=50ms
                spring.kafka.consumer.fetch-min-size=1KB
                spring.kafka.consumer.max-poll-interval=PT2M
                spring.kafka.consumer.maxPollRecords=42
                spring.kafka.consumer.key-deserializer=org.apache.kafka.common.serialization.StringDeserializer
                spring.kafka.consumer.value-deserializer=org.apache.kafka.common.serialization.StringDeserializer
                spring.kafka.consumer.properties.spring.json.trusted.packages=*
                spring.kafka.properties[client.rack]=zone-b
                spring.kafka.producer.client-id=producer
                spring.kafka.listener.ack-mode=manual
                """.formatted(kafka.bootstrapServers(), topic.name()));

        assertThat(remaining(Sluice.subscription(topic.name())
                        .kafka(pasted)
                        .kafka(spying)
                        .topics(topic.name())
                        .configuredDeserializers(String.class, String.class)))
                .containsExactly("0");

        assertFetchedWith(Map.of(
                "client.id",
                "specific",
                "fetch.max.wait.ms",
                "50",
                "fetch.min.bytes",
                "1024",
                "max.poll.records",
                "42",
                "max.poll.interval.ms",
                "120000",
                "client.rack",
                "zone-b",
                "spring.json.trusted.packages",
                "*"));
    }

    @Test
    void abortedRecordsAreSkippedUnlessTheIsolationLevelAsksForThem() throws Exception {
        TestTopic topic = topic(1);
        Map<String, Object> settings =
                Map.of("bootstrap.servers", kafka.bootstrapServers(), "transactional.id", topic.name());
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(topic.name(), "a", "aborted")).get();
            producer.abortTransaction();
        }
        topic.publish("a", "plain");
        open(topic.subscription().start(seen));
        var uncommitted = new TestTopic(kafka, topic.name() + "-all")
                .subscription()
                .topics(topic.name())
                .kafka(Map.of("isolation.level", "read_uncommitted"));

        assertThat(remaining(uncommitted)).containsExactly("aborted", "plain");
        eventually(() -> assertThat(seen.values()).containsExactly("plain"));
    }
}
