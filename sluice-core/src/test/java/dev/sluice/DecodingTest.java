package dev.sluice;

import static dev.sluice.Eventually.SOON;
import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.throughout;
import static dev.sluice.Eventually.until;
import static dev.sluice.Seen.numbers;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.IntegerDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;

class DecodingTest extends OnKafka {
    /** Keeps its input in a field across a pause, as a deserializer with a reused buffer does. */
    private static final class NotThreadSafe implements Deserializer<String> {
        private final AtomicInteger closed = new AtomicInteger();
        private volatile byte[] buffer;

        @Override
        public String deserialize(String topic, byte[] data) {
            buffer = data;
            LockSupport.parkNanos(200_000);
            return new String(buffer, UTF_8);
        }

        @Override
        public void close() {
            closed.incrementAndGet();
        }
    }

    /** Reports to the list that its settings hold. */
    public static final class Named implements Deserializer<String> {
        private List<String> events;
        private String role;

        @Override
        @SuppressWarnings("unchecked")
        public void configure(Map<String, ?> settings, boolean isKey) {
            events = (List<String>) settings.get("named.events");
            role = isKey ? "key" : "value";
            events.add(role + " configured for " + settings.get("group.id"));
        }

        @Override
        public String deserialize(String topic, byte[] data) {
            return role + " " + new String(data, UTF_8);
        }

        @Override
        public void close() {
            events.add(role + " closed");
        }
    }

    @Test
    void aRecordThatDoesNotDeserializeFailsAsThatOneMessage() throws Exception {
        TestTopic topic = topic(1);
        TestTopic dead = topic(1);
        topic.publish(Stream.of("four", "not four bytes", "more")
                .map(value -> new ProducerRecord<>(topic.name(), "a", value))
                .toList());
        List<Long> offsets = new CopyOnWriteArrayList<>();

        awaitEmpty(open(topic.quick()
                .serdes(Serdes.String(), Serdes.Integer())
                .deadLetter(dead.name(), 2)
                .start(message -> offsets.add(message.offset()))));

        assertThat(offsets).containsExactly(0L, 2L);
        assertThat(dead.read(1)).singleElement().satisfies(letter -> {
            assertThat(letter.value()).isEqualTo("not four bytes");
            assertThat(letter.headers().lastHeader("sluice.error").value())
                    .asString(UTF_8)
                    .contains("SerializationException");
        });
    }

    @Test
    void aPollAndABatchLeaveOutARecordThatDoesNotDeserialize() throws Exception {
        TestTopic topic = topicOf("good", "malformed", "fine");
        var subscription = topic.quick().deserializers(new IntegerDeserializer(), new StringDeserializer());
        try (var polled = subscription.startPolling()) {
            assertThat(polled.poll(SOON)).extracting(Message::value).containsExactly("0", "2");
        }

        List<String> values = new CopyOnWriteArrayList<>();
        open(subscription.startBatch(
                3, 1_000, ofMillis(10), batch -> batch.forEach(message -> values.add(message.value()))));

        throughout(() -> assertThat(values).containsExactlyInAnyOrder("0", "2"));
    }

    @Test
    void tombstonesAndNullKeysAreOrdinaryAndNeverReachTheDeserializer() throws Exception {
        TestTopic topic = topic(1);
        topic.publish("a", null);
        topic.publish(null, "value");

        awaitEmpty(open(topic.quick()
                .deserializers(new NotThreadSafe(), new NotThreadSafe())
                .start(seen)));

        assertThat(seen.messages())
                .extracting(Message::key, Message::value)
                .containsExactlyInAnyOrder(tuple("a", null), tuple(null, "value"));
    }

    @Test
    void oneThatIsNotThreadSafeIsSafeEvenForBothKeysAndValuesAndIsClosedOnce() throws Exception {
        NotThreadSafe both = new NotThreadSafe();

        assertThat(remaining(topicOf(1, 300, 300).quick().deserializers(both, both)))
                .containsExactlyInAnyOrderElementsOf(numbers(0, 300));

        assertThat(both.closed).hasValue(1);
    }

    @Test
    void parallelDeserializersDecodeAtTheSameTime() throws Exception {
        int together = Math.min(2, Runtime.getRuntime().availableProcessors());
        Set<Deserializer<String>> decoding = ConcurrentHashMap.newKeySet();
        Supplier<Deserializer<String>> meeting = () -> new Deserializer<>() {
            @Override
            public String deserialize(String topic, byte[] data) {
                decoding.add(this);
                until(() -> decoding.size() >= together);
                return new String(data, UTF_8);
            }
        };

        assertThat(remaining(topicOf("a", "b").quick().parallelDeserializers(StringDeserializer::new, meeting)))
                .containsExactlyInAnyOrder("0", "1");

        assertThat(decoding).hasSize(together);
    }

    @Test
    void aDeserializerSeesTheTopicAndTheHeaders() throws Exception {
        TestTopic topic = topic(1);
        var record = new ProducerRecord<>(topic.name(), "a", "0");
        record.headers().add("type", "order".getBytes(UTF_8));
        topic.publish(List.of(record));
        var typed = new StringDeserializer() {
            @Override
            public String deserialize(String name, Headers headers, ByteBuffer data) {
                return name + "/" + new String(headers.lastHeader("type").value(), UTF_8);
            }
        };

        assertThat(remaining(topic.quick().deserializers(new StringDeserializer(), typed)))
                .containsExactly(topic.name() + "/order");
    }

    @Test
    void oneNamedInThePropertiesIsConfiguredAndClosed() throws Exception {
        TestTopic topic = topicOf("a");
        List<String> events = new CopyOnWriteArrayList<>();

        assertThat(remaining(topic.quick()
                        .kafka(Map.of(
                                "key.deserializer",
                                Named.class,
                                "value.deserializer",
                                Named.class.getName(),
                                "named.events",
                                events))
                        .configuredDeserializers(String.class, String.class)))
                .containsExactly("value 0");

        assertThat(events)
                .containsExactlyInAnyOrder(
                        "key configured for " + topic.name(),
                        "value configured for " + topic.name(),
                        "key closed",
                        "value closed");
    }
}
