package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class SettingsTest extends OnKafka {
    private static Arguments wrong(String named, UnaryOperator<Subscription<String, String>> mistake) {
        return arguments(named, mistake);
    }

    private static Arguments property(String name, Object value) {
        return wrong(name, subscription -> subscription.kafka(Map.of(name, value)));
    }

    static Stream<Arguments> mistakes() {
        return Stream.of(
                wrong("concurrency", s -> s.concurrency(0)),
                wrong("flowControl messages", s -> s.flowControl(0, 1)),
                wrong("flowControl bytes", s -> s.flowControl(1, 0)),
                wrong("readAhead", s -> s.readAhead(-1)),
                wrong("lease", s -> s.lease(Duration.ZERO)),
                wrong("retry's longest wait", s -> s.retry(ofSeconds(2), ofSeconds(1))),
                wrong("deadLetter attempts", s -> s.deadLetter("dead", 0)),
                wrong("deadLetter", s -> s.deadLetter("not a topic", 1)),
                wrong("deadLetter", s -> s.deadLetter("orders", 1)),
                wrong("deadLetter", s -> s.deadLetter((DeadLetterSink) null, 1)),
                wrong("ordering", s -> s.ordering(null)),
                wrong("ordering", s -> s.ordering(Ordering.byHeader(null))),
                wrong("header needs a name", s -> s.ordering(Ordering.byHeader(""))),
                wrong("header needs a name", s -> s.ordering(Ordering.parse("header:"))),
                wrong("key, partition, header:NAME or none", s -> s.ordering(Ordering.parse("random"))),
                wrong("listener", s -> s.listener(null)),
                wrong("deserializer", s -> s.deserializers(null, new StringDeserializer())),
                wrong("rateLimit", s -> s.rateLimit(Double.NaN)),
                wrong("drainTimeout", s -> s.drainTimeout(ofSeconds(-1))),
                wrong("closeTimeout", s -> s.closeTimeout(Duration.ZERO)),
                wrong("topics", s -> s.topics()),
                wrong("topics", s -> s.topics("a,b")),
                wrong("topics", s -> s.topics(Pattern.compile("and a list"))),
                wrong("bootstrap.servers", s -> s.kafka("localhost")),
                wrong("bootstrap.servers", s -> s.kafka("")),
                wrong("key.deserializer", s -> s.configuredDeserializers(String.class, String.class)),
                wrong(
                        "key.deserializer",
                        s -> s.kafka(Map.of("key.deserializer", StringSerializer.class))
                                .configuredDeserializers(String.class, String.class)),
                wrong(
                        "session.timeout.ms",
                        s -> s.kafka(Map.of("group.protocol", "consumer", "session.timeout.ms", 9_000))),
                wrong("Did you mean 'max.poll.records'", s -> s.kafka(Map.of("max.pol.records", 1))),
                wrong("Did you mean 'session.timeout.ms'", s -> s.kafka(Map.of("session.timeout", 1))),
                wrong("compression.type", s -> s.kafka(Map.of("producer.compression.type", "zip"))),
                wrong(
                        "sasl.jaas.config",
                        s -> s.kafka(Map.of("security.protocol", "SASL_PLAINTEXT", "sasl.mechanism", "PLAIN"))),
                wrong(
                        "missing.p12",
                        s -> s.kafka(Map.of("security.protocol", "SSL", "ssl.truststore.location", "missing.p12"))),
                wrong(
                        "sasl.jaas.config must be a login module",
                        s -> s.kafka(Map.of("sasl.jaas.config", "Module required password=two words;"))),
                property("group.id", "another"),
                property("max.poll.records", "many"),
                property("auto.offset.reset", "smallest"),
                property("auto.offset.reset", "by_duration:-PT1H"),
                property("isolation.level", "serializable"),
                property("security.protocol", "TLS"),
                property("partition.assignment.strategy", "no.such.Assignor"),
                property("interceptor.classes", "no.such.Interceptor"),
                property("heartbeat.interval.ms", 60_000),
                property("sluice.spill.topic", "not a topic"),
                property("sluice.concurrency", 5));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("mistakes")
    void aWrongSettingIsRefusedByName(String named, UnaryOperator<Subscription<String, String>> mistake) {
        var subscription = new TestTopic(kafka, "orders").subscription();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> open(mistake.apply(subscription).start(seen)))
                .withMessageContaining(named);
    }

    @Test
    void aMissingHandlerOrAddressOrAPaddedNameIsRefused() {
        var subscription = topic(1).subscription();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> open(subscription.start(null)))
                .withMessageContaining("handler");
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> Sluice.subscription("billing").topics("orders").startPolling())
                .withMessageContaining("bootstrap.servers");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Sluice.subscription("billing "))
                .withMessageContaining("name");
    }

    @Test
    void anUnreachableBrokerIsSaidPlainly() throws Exception {
        // Ours, so that nothing else can be listening there. It never answers.
        try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String address = "127.0.0.1:" + silent.getLocalPort();
            var subscription = Sluice.subscription("billing")
                    .topics("orders")
                    .kafka(address)
                    .kafka(Map.of("default.api.timeout.ms", 300));

            assertThatThrownBy(subscription::startPolling)
                    .isInstanceOf(SluiceException.class)
                    .hasMessageContaining("Kafka at " + address + " did not answer");
        }
    }

    @Test
    void aMissingTopicOrPartitionIsSaidPlainly() {
        TestTopic topic = topic(1);

        assertThatThrownBy(() -> topic.subscription()
                        .topics(topic.name(), "no-such-topic")
                        .start(seen))
                .isInstanceOf(SluiceException.class)
                .hasMessageContaining("topic 'no-such-topic' does not exist");
        assertThatThrownBy(() -> topic.subscription()
                        .topics()
                        .partitions(List.of(topic.partition(1)))
                        .start(seen))
                .isInstanceOf(SluiceException.class)
                .hasMessageContaining("no partition 1");
    }

    @Test
    void aTopicThatGoesMissingLaterShowsInTheStatus() throws Exception {
        TestTopic topic = topic(1);
        Subscriber subscriber = open(topic.quick()
                .kafka(Map.of("metadata.max.age.ms", 200))
                .closeTimeout(ofSeconds(1))
                .start(seen));
        awaitEmpty(subscriber);

        topic.admin(admin -> admin.deleteTopics(List.of(topic.name())).all());

        eventually(() -> assertThat(subscriber.status().problem())
                .get()
                .asString()
                .contains("topic '" + topic.name() + "' does not exist"));
    }

    @Test
    void aSettingThatTheBrokerRefusesIsNamedByAwait() {
        Subscriber subscriber = open(
                topic(1).quick().kafka(Map.of("session.timeout.ms", 86_400_000)).start(seen));

        assertThatThrownBy(subscriber::await)
                .isInstanceOf(SluiceException.class)
                .hasMessageContaining("session.timeout.ms");
    }
}
