package dev.sluice.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.serialization.Deserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.kafka.autoconfigure.DefaultKafkaConsumerFactoryCustomizer;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.support.serializer.ErrorHandlingDeserializer;
import org.springframework.kafka.support.serializer.JacksonJsonDeserializer;

@SuppressWarnings({"UnusedMethod", "UnusedVariable"}) // Listeners are found by reflection.
class SpringKafkaTest extends OnSpring {
    record Order(int total) {}

    private final Object orders = new Object() {
        @SluiceListener(topics = "${topic}", retry = "1m,1m")
        void handle(Order order) {
            seen.add(String.valueOf(order));
        }
    };

    private final Object texts = new Object() {
        @SluiceListener(topics = "${topic}")
        void handle(String value) {
            seen.add(value);
        }
    };

    @ParameterizedTest
    @CsvSource({
        "spring.kafka.consumer.enable-auto-commit=true, kept",
        "spring.kafka.consumer.isolation-level=read-uncommitted, aborted",
        "spring.kafka.consumer.properties[isolation.level]=read_uncommitted, aborted"
    })
    void abortedRecordsAreSkippedUnlessAskedFor(String property, String first) {
        try (var producer = producer(Map.of("transactional.id", topic))) {
            producer.initTransactions();
            producer.beginTransaction();
            send(producer, "aborted");
            producer.abortTransaction();
        }
        publish("kept");
        application(texts).withPropertyValues(property).run(context -> expect(first));
    }

    @Test
    void jsonBecomesTheParametersTypeAndABadRecordIsNoTombstone() {
        publish("{\"total\": 7}", "not JSON");
        application(orders)
                .withPropertyValues(
                        "spring.kafka.consumer.value-deserializer=" + ErrorHandlingDeserializer.class.getName(),
                        "spring.kafka.consumer.properties.spring.deserializer.value.delegate.class="
                                + JacksonJsonDeserializer.class.getName())
                .run(context -> {
                    Subscriber subscriber =
                            context.getBean(SluiceSubscribers.class).get(topic);
                    await().atMost(Duration.ofSeconds(30))
                            .until(() -> subscriber.status().counts().nacked() == 1);
                    assertThat(subscriber.status().stuckKeys().get(0).lastError())
                            .contains("Unrecognized token 'not'");
                    assertThat(seen).containsExactly("Order[total=7]");
                });
    }

    @Test
    @SuppressWarnings("unchecked")
    void aDeserializerThatTheFactoryWasGivenWins() {
        publish("four");
        Deserializer<Object> byLength = (name, data) -> new Order(data.length);
        DefaultKafkaConsumerFactoryCustomizer customizer =
                factory -> ((DefaultKafkaConsumerFactory<Object, Object>) factory).setValueDeserializer(byLength);
        application(orders)
                .withBean(DefaultKafkaConsumerFactoryCustomizer.class, () -> customizer)
                .run(context -> expect("Order[total=4]"));
    }

    @Test
    void anSslBundleAndALoginReachEveryClient(@TempDir Path folder) throws Exception {
        String store = folder.resolve("broker.p12").toString();
        List<String> keytool =
                new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/keytool", "-keystore", store));
        keytool.addAll(
                List.of("-genkeypair -keyalg EC -storepass secret -dname CN=broker -ext san=ip:127.0.0.1".split(" ")));
        assertThat(new ProcessBuilder(keytool).start().waitFor()).isZero();
        String address;
        try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            address = "127.0.0.1:" + free.getLocalPort();
        }
        String login = "org.apache.kafka.common.security.plain.PlainLoginModule required ";
        try (var secured = EmbeddedKafka.builder()
                .setting("listeners", "SASL_SSL://" + address)
                .setting("sasl.enabled.mechanisms", "PLAIN")
                .setting("listener.name.sasl_ssl.plain.sasl.jaas.config", login + "user_ann=\"secret\";")
                .setting("ssl.keystore.location", store)
                .setting("ssl.keystore.password", "secret")
                .start()) {
            createTopic(secured);
            publish("not JSON", "{\"total\": 7}");
            SubscriptionCustomizer letters = (name, subscription) -> subscription.deadLetter("dead", 1);
            application(orders)
                    .withBean(SubscriptionCustomizer.class, () -> letters)
                    .withPropertyValues(
                            "spring.ssl.bundle.jks.kafka.truststore.location=" + store,
                            "spring.ssl.bundle.jks.kafka.truststore.password=secret",
                            "spring.kafka.bootstrap-servers=" + address,
                            "spring.kafka.ssl.bundle=kafka",
                            "spring.kafka.security.protocol=SASL_SSL",
                            "spring.kafka.properties.sasl.mechanism=PLAIN",
                            "spring.kafka.properties.sasl.jaas.config=" + login
                                    + "username=\"ann\" password=\"secret\";",
                            "spring.kafka.consumer.value-deserializer=" + JacksonJsonDeserializer.class.getName())
                    .run(context -> expect("Order[total=7]"));
        }
    }
}
