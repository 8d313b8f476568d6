package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.embedded.EmbeddedKafka;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On a broker of its own, which knows the users alice and bob and lets alice do anything. */
class SecurityTest {
    private static final String PASSWORD = "changeit";
    private static final String LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule required ";

    private static EmbeddedKafka kafka;
    private static Path keys;
    private static String sasl;
    private static String tls;

    @BeforeAll
    static void startBroker(@TempDir Path folder) throws Exception {
        keys = folder.resolve("keys.p12");
        List<String> keytool = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
                "-keystore",
                keys.toString(),
                "-storepass",
                PASSWORD));
        keytool.addAll(List.of(
                "-J-XX:TieredStopAtLevel=1",
                "-genkeypair",
                "-keyalg",
                "EC",
                "-dname",
                "CN=alice",
                "-ext",
                "san=ip:127.0.0.1"));
        assertThat(new ProcessBuilder(keytool).start().waitFor()).isZero();
        try (var one = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                var two = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            sasl = "127.0.0.1:" + one.getLocalPort();
            tls = "127.0.0.1:" + two.getLocalPort();
        }
        var builder = EmbeddedKafka.builder()
                .setting("listeners", "SASL_SSL://" + sasl + ",SSL://" + tls)
                .setting("sasl.enabled.mechanisms", "PLAIN")
                .setting(
                        "listener.name.sasl_ssl.plain.sasl.jaas.config",
                        LOGIN + "user_alice=\"secret\" user_bob=\"secret\";")
                .setting("ssl.client.auth", "required")
                .setting("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
                .setting("super.users", "User:ANONYMOUS;User:alice;User:CN=alice");
        store("key").forEach(builder::setting);
        store("trust").forEach(builder::setting);
        kafka = builder.start();
    }

    @AfterAll
    static void stopBroker() {
        kafka.close();
    }

    private static Map<String, String> store(String kind) {
        String prefix = "ssl." + kind + "store.";
        return Map.of(prefix + "location", keys.toString(), prefix + "password", PASSWORD, prefix + "type", "PKCS12");
    }

    private static Subscription<String, String> as(String user, String password, TestTopic topic) {
        return topic.quick()
                .kafka(sasl)
                .kafka(store("trust"))
                .kafka(Map.of(
                        "security.protocol", "SASL_SSL",
                        "sasl.mechanism", "PLAIN",
                        "sasl.jaas.config", LOGIN + "username=\"" + user + "\" password=\"" + password + "\";"));
    }

    private static void allowBob(TestTopic topic, ResourceType type, AclOperation operation) {
        var acl = new AclBinding(
                new ResourcePattern(type, topic.name(), PatternType.LITERAL),
                new AccessControlEntry("User:bob", "*", operation, AclPermissionType.ALLOW));
        topic.admin(admin -> admin.createAcls(List.of(acl)).all());
        until(() -> !topic.admin(admin -> admin.describeAcls(acl.toFilter()).values())
                .isEmpty());
    }

    private static TestTopic oneMessage() {
        TestTopic topic = TestTopic.create(kafka, 1);
        topic.publish("a", "0");
        return topic;
    }

    @Test
    void saslOverTlsServesReadingCommitsAndDeadLetters() throws Exception {
        TestTopic topic = oneMessage();
        TestTopic dead = new TestTopic(kafka, topic.name() + ".dead");

        try (Subscriber subscriber =
                as("alice", "secret", topic).deadLetter(dead.name(), 1).startManual(Delivery::nack)) {
            awaitEmpty(subscriber);
        }

        assertThat(topic.committed(0)).isEqualTo(1);
        assertThat(dead.read(1)).extracting(ConsumerRecord::value).containsExactly("0");
    }

    @Test
    void mutualTlsWorksInSpringsSpelling() throws Exception {
        Map<String, String> spring = new HashMap<>(Map.of("spring.kafka.security.protocol", "SSL"));
        for (String store : List.of("spring.kafka.ssl.key-store-", "spring.kafka.ssl.trust-store-")) {
            spring.putAll(
                    Map.of(store + "location", "file:" + keys, store + "password", PASSWORD, store + "type", "PKCS12"));
        }

        assertThat(OnKafka.remaining(oneMessage().quick().kafka(tls).kafka(spring)))
                .containsExactly("0");
    }

    @Test
    void aRefusedLoginIsSaidPlainlyWithoutThePassword() {
        assertThatThrownBy(as("alice", "hunter2", new TestTopic(kafka, "orders"))::startPolling)
                .isInstanceOf(SluiceException.class)
                .hasMessageContaining("Kafka at " + sasl + " refused the login")
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void plaintextToATlsListenerIsSaidPlainly() {
        var plaintext = new TestTopic(kafka, "orders").quick().kafka(tls);
        assertThatThrownBy(plaintext::startPolling).hasMessageContainingAll("uses TLS", "security.protocol");
        assertThatThrownBy(plaintext::diagnose).hasMessageContainingAll("uses TLS", "security.protocol");
    }

    @Test
    void anUntrustedCertificateIsSaidPlainly() {
        assertThatThrownBy(
                        new TestTopic(kafka, "orders").quick().kafka(tls).kafka(Map.of("security.protocol", "SSL"))
                                ::startPolling)
                .isInstanceOf(SluiceException.class)
                .hasMessageContainingAll("TLS handshake with Kafka at " + tls, "certification path");
    }

    @Test
    void aDeniedTopicOrGroupIsNamedAtTheStart() {
        TestTopic topic = oneMessage();
        var bob = as("bob", "secret", topic);
        assertThatThrownBy(bob::startPolling)
                .isInstanceOf(SluiceException.class)
                .hasMessageContainingAll("denied access", "topic '" + topic.name());

        allowBob(topic, ResourceType.TOPIC, AclOperation.READ);
        assertThatThrownBy(() -> {
                    try (Subscriber subscriber = bob.startPolling()) {
                        subscriber.await();
                    }
                })
                .isInstanceOf(SluiceException.class)
                .hasMessageContainingAll("denied access", "group");
    }

    @Test
    void aPlainConsumersPermissionsAreEnoughAndALackOfThemShowsInTheStatus() throws Exception {
        TestTopic topic = oneMessage();
        allowBob(topic, ResourceType.GROUP, AclOperation.READ);
        allowBob(topic, ResourceType.TOPIC, AclOperation.DESCRIBE);
        Seen seen = new Seen();

        try (Subscriber subscriber = as("bob", "secret", topic).start(seen)) {
            eventually(() ->
                    assertThat(subscriber.status().problem()).get().asString().contains("denied access", topic.name()));
            allowBob(topic, ResourceType.TOPIC, AclOperation.READ);
            awaitEmpty(subscriber);
        }

        assertThat(seen.values()).containsExactly("0");
        assertThat(topic.committed(0)).isEqualTo(1);
    }
}
