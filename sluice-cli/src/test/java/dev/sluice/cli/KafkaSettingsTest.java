package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every command reads a file of Kafka settings alike, and names the setting that is wrong. */
@ExtendWith(KafkaExtension.class)
class KafkaSettingsTest {
    private static final String LOGIN = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule"
            + " required username=\"ann\" password=\"hunter2\";";

    private final String name = "settings-" + UUID.randomUUID();
    private final EmbeddedKafka kafka;

    @TempDir
    Path folder;

    KafkaSettingsTest(EmbeddedKafka kafka) {
        this.kafka = kafka;
    }

    private String options(String servers, String text) throws IOException {
        return " --kafka " + servers + " --kafka-config "
                + Files.writeString(folder.resolve("client.properties"), text);
    }

    @Test
    void aFileMadeForOtherClientsIsTakenByEveryCommand() throws Exception {
        String options = options(kafka.bootstrapServers(), """
                schema.registry.url=https://registry.example.com
                basic.auth.credentials.source=USER_INFO
                basic.auth.user.info=ann:hunter2
                value.serializer=io.confluent.kafka.serializers.KafkaAvroSerializer
                value.deserializer=io.confluent.kafka.serializers.KafkaAvroDeserializer
                group.id=another
                transactional.id=another
                acks=1
                """);
        assertThat(Run.sluice("publish " + name + options, "one\n").status()).isZero();
        assertThat(Run.sluice("consume " + name + " --count 1 --subscription " + name + options)
                        .out())
                .isEqualTo("one\n");
        assertThat(Run.sluice("doctor " + name + options).status()).isZero();
        Run letters = Run.sluice("dead-letters list " + name + " --topic " + name + options);
        assertThat(letters.status()).as(letters.err()).isZero();
        Run serve = Run.start("serve --port 0" + options);
        serve.awaitOut(out -> out.contains("ready") || serve.hasEnded());
        assertThat(serve.stop()).as(serve.err()).isZero();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            security.protocol=SASL_SSL~sasl.mechanism=plain~LOGIN          | sasl.mechanism must be PLAIN
            security.protocol=SASL_SSL~sasl.mechanism=SCRAM-SHA512~LOGIN   | sasl.mechanism must be one of
            security.protocol=SASL_SSL~LOGIN                               | sasl.mechanism is missing
            security.protocol=SASL_SSL~sasl.mechanism=PLAIN                | sasl.jaas.config is missing
            security.protocol=SASL_SSL~sasl.jaas.config=a.Absent required; | a.Absent, which is not on the class path
            sasl.username=ann~sasl.password=hunter2                        | sasl.username is a setting of librdkafka
            security.protocol=SSL~ssl.ca.location=ca.pem                   | ssl.truststore.location
            compresion.type=zstd                                           | Did you mean 'compression.type'
            linger.ms=soon                                                 | linger.ms
            """)
    void aMistakeIsNamedByEveryCommand(String lines, String reason) throws Exception {
        assertRefused(options(kafka.bootstrapServers(), lines.replace('~', '\n').replace("LOGIN", LOGIN)), reason);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "sasl.client.callback.handler.class=a.Absent",
                "spring.kafka.properties.sasl.client.callback.handler.class=a.Absent",
                "security.protocol=SASL_SSL\nsasl.jaas.config=a.Absent required;"
            })
    void aMissingClassComesWithAdviceOnItsJar(String text) throws Exception {
        assertRefused(options(kafka.bootstrapServers(), text), "Put its jar in CLASSPATH");
    }

    @Test
    void anotherMistakeComesWithNoAdviceOnJars() throws Exception {
        String options = options(kafka.bootstrapServers(), "linger.ms=soon\npartitioner.class=java.lang.String");
        assertThat(Run.sluice("publish t" + options).err())
                .contains("linger.ms")
                .doesNotContain("CLASSPATH");
    }

    private void assertRefused(String options, String reason) {
        for (String command : List.of(
                "publish t",
                "consume t --no-subscription",
                "doctor s",
                "dead-letters list s --topic t",
                "serve --port 0")) {
            Run run = Run.sluice(command + options);
            assertThat(run.status()).as(command).isNotZero();
            assertThat(run.err()).as(command).contains(reason).doesNotContain("hunter2");
        }
    }

    @Test
    void plaintextToATlsPortIsNamedEvenOnASmallHeap() throws Exception {
        try (var secured = new SecuredKafka(folder)) {
            String address = secured.login("library", "").get("bootstrap.servers");
            Path errors = folder.resolve("errors");
            Process publish = Run.process("publish t --kafka " + address, errors, "-Xmx128m");
            assertThat(publish.waitFor()).isEqualTo(1);
            assertThat(errors).content(UTF_8).contains("uses TLS", "security.protocol");
            assertRefused(options(address, ""), "uses TLS");
        }
    }

    @Test
    void tlsToAPlaintextPortIsNamed() throws Exception {
        assertRefused(options(kafka.bootstrapServers(), "security.protocol=SSL"), "does not use TLS");
    }

    @Test
    void aPortOfAWebServerIsNamed() throws Exception {
        HttpServer web = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        web.start();
        try {
            assertRefused(options("127.0.0.1:" + web.getAddress().getPort(), ""), "is not a Kafka broker");
        } finally {
            web.stop(0);
        }
    }
}
