package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code serve --config}. Only one test starts a server, and that on loopback. */
@Timeout(90)
class SettingsFileTest {
    private static final String SECRET = "hunter2-0123456789abcdef";

    @TempDir
    Path folder;

    private final Map<String, String> environment = new HashMap<>(Map.of("SECRET", SECRET));
    private Path file;

    @BeforeEach
    void writeWhatFilesReferTo() throws Exception {
        file = folder.resolve("sluice.yaml");
        Certificate.forLoopback(folder).writeTo(folder.resolve("tls"));
        Files.writeString(Files.createDirectory(folder.resolve("secrets")).resolve("ops"), "\uFEFF" + SECRET + "\r\n");
    }

    @Test
    void theManualsExampleIsValidHoweverItIsSaved() throws Exception {
        String example = Files.readString(Path.of("../docs/operations.md")).split("```(yaml\n)?", -1)[3];
        environment.putAll(Map.of("POD_IP", "127.0.0.1", "KAFKA_PASSWORD", SECRET, "DB_PASSWORD", SECRET));
        Run clean = check(example, "");
        assertThat(clean.out())
                .as(clean.err())
                .contains("drain-timeout: 20s", "token of billing", "subscription projects/shop/subscriptions/billing")
                .doesNotContain(SECRET);
        String windows = example.replace("\n", " \r\n").replace(">- ", ">-");
        for (byte[] saved : List.of(
                ("\uFEFF" + windows).getBytes(UTF_8),
                example.getBytes(UTF_16),
                example.strip().getBytes(UTF_8))) {
            Files.write(file, saved);
            assertThat(Run.sluice("serve --check --config " + file, environment).out())
                    .isEqualTo(clean.out());
        }
        for (String empty : List.of("", "\uFEFF", "# nothing yet\n", "---\n", "topics:\ntokens:\n")) {
            assertThat(check(empty, "").lines()).containsExactly("The settings are valid.");
        }
    }

    @Test
    void flagsLieOverVariablesAndThoseOverTheFile() throws Exception {
        environment.putAll(Map.of(
                "SLUICE_PROJECT", "variable",
                "SLUICE_PARTITIONS", "2",
                "SLUICE_PORT", "tcp://127.0.0.1:1",
                "SLUICE_INSECURE", "true"));
        Run run = check(
                "port: 1\nproject: file\npartitions: 1\ndatasets: {a: 'jdbc:sqlite:a', b: 'jdbc:sqlite:b'}",
                "--partitions 3 --dataset b=jdbc:sqlite:c --host 0.0.0.0");
        assertThat(run.lines())
                .as(run.err())
                .contains(
                        "port: 1 (" + file + " line 1)",
                        "project: variable (SLUICE_PROJECT)",
                        "partitions: 3 (flag)",
                        "dataset a (" + file + " line 4)",
                        "dataset b (flag)");
        assertThat(check("", "--host 0.0.0.0 --insecure=false").err()).contains("--host must be a loopback address");
        environment.put("SLUICE_DRAIN_TIMEOUT", "soon");
        assertThat(check("", "").err())
                .startsWith("sluice: SLUICE_DRAIN_TIMEOUT: drain-timeout: 'soon' is not a duration");
    }

    /** In each file ~ ends a line, and # stands for the secret. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            port: 1~drain-timout: 5s                               | 2 | Did you mean 'drain-timeout'?
            port: 1~project: a~port: 2                             | 3 | 'port' is repeated from
            project: a~port: many                                  | 2 | port: 'many' is not an int
            project: a~port: 70000                                 | 2 | port must be from 0 to 65535
            project: a~port:                                       | 2 | port needs a value
            project: a~port: [1, 2]                                | 2 | port takes one value
            project: a~port: ${SECRET}                             | 2 | '${SECRET}' is not an int
            project: a~port: ${UNSET}                              | 2 | UNSET is not set
            project: a~host: 0.0.0.0                               | 2 | must be a loopback address
            project: a~message-memory: 512                         | 2 | not a size
            project: a~message-memory: 900GiB                      | 2 | half of the heap
            project: a~push-issuer: shop                           | 2 | push-issuer must be an http
            kafka: localhost:1~data: here                          | 2 | for the server's own broker
            port: 1~tls-cert: tls/chain.pem                        | 2 | tls-cert needs tls-key
            tls-cert: tls/chain.pem~tls-key: ${file:tls/key.pem}   | 2 | must name a file
            tls-cert: tls/chain.pem~tls-key: ${SECRET}             | 2 | cannot read
            port: 1~---~port: 2                                    | 2 | another document
            - port: 1                                              | 1 | 'key: value'
            datasets:~  a: jdbc:sqlite:a~  b: mysql://#            | 3 | dataset b needs a URL
            kafka-settings:~  sasl.mechansim: PLAIN                | 2 | Did you mean 'sasl.mechanism'?
            kafka-settings:~  linger.ms: soon                      | 2 | linger.ms
            kafka-settings:~  sasl.jaas.config: A required p=a #;  | 2 | sasl.jaas.config must be
            kafka-settings: {ssl.key.password=#}                   | 1 | needs a value
            tokens:~- principal: ann~  secret: # with spaces       | 3 | no spaces
            tokens:~- principal: ann~  sha256: #                   | 3 | sha256 must be 64
            tokens:~- principal: ann~  secret: ${file:absent}      | 3 | no such file
            tokens:~- principal: ann~  secret: *#                  | 3 | in quotes
            tokens:~- principal: ann~  secret: !# x                | 3 | in quotes
            tokens:~- principal: ann~  secret: "#                  | 3 | not YAML
            tokens:~- {principal: ann, secret:#}                   | 2 | unknown key
            tokens:~- principal: ann                               | 2 | either 'secret' or 'sha256'
            grants:~- principal: a~  role: boss~  resource: '*'    | 3 | role must be
            port: 1~grants:~- {principal: a, role: admin, resource: '*'} | 2 | without a token
            topics:~  one:~  two:~  one:                           | 4 | 'one' is repeated
            topics:~  one:~  x:                                    | 3 | 3 to 255 letters
            topics:~  one:~    retention: 90d                      | 3 | retention must be from
            subscriptions:~  one:~    ordered: true                | 2 | one needs the key 'topic'
            subscriptions:~  one:~    topic: abc~    orderd: true  | 4 | Did you mean 'ordered'?
            subscriptions:~  one:~    topic: abc~    avro: true    | 4 | avro needs bucket
            subscriptions:~  one:~    topic: abc~    filter: a b   | 4 | filter is malformed
            subscriptions:~  one:~    topic: abc~    ack-deadline: 1h | 4 | ack-deadline must be from
            """)
    void aMistakeIsRefusedWithItsLineAndNoSecret(String text, int line, String problem) throws Exception {
        Run run = check(text.replace('~', '\n').replace("#", SECRET), "--verbose");
        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err())
                .startsWith("sluice: " + file + " line " + line + ": ")
                .contains(problem)
                .doesNotContain("hunter2", "PRIVATE KEY");
    }

    @Test
    @ExtendWith(KafkaExtension.class)
    void theCommandsReachADeclaredSubscriptionWithTlsAndAToken(EmbeddedKafka kafka) throws Exception {
        Files.writeString(file, """
                port: 0
                project: declared
                tls-cert: tls/chain.pem
                tls-key: tls/key.pem
                tokens: [{principal: ops, secret: "${file:secrets/ops}"}]
                grants: [{principal: ops, role: admin, resource: "*"}]
                topics: {invoices: }
                subscriptions:
                  mailer: {topic: invoices, ordered: true, ack-deadline: 2m, labels: {team: 007}}
                """);
        Run serve =
                Run.start("serve", Map.of("SLUICE_CONFIG", file.toString(), "SLUICE_KAFKA", kafka.bootstrapServers()));
        try {
            String url = serve.awaitOut(out -> out.contains("PROJECT_ID"))
                    .out()
                    .replaceAll("(?s).*SLUICE_SERVER=(\\S+).*", "$1");
            String trust = " --project declared --ca-file " + folder.resolve("tls/chain.pem");
            Map<String, String> known = Map.of("SLUICE_SERVER", url, "SLUICE_TOKEN", SECRET);
            Run described = Run.sluice("subscription describe mailer --json" + trust, known);
            var mailer = new ObjectMapper().readTree(described.out());
            assertThat(mailer.path("ackDeadlineSeconds").asInt())
                    .as(described.err())
                    .isEqualTo(120);
            assertThat(mailer.at("/labels/team").asText()).isEqualTo("007");
            assertThat(Run.sluice("doctor mailer" + trust, known).out()).contains("mailer is healthy");

            String list = "topic list --server " + url.substring("https://".length()) + trust;
            assertThat(Run.sluice(list + " --token-file " + folder.resolve("secrets/ops"))
                            .out())
                    .contains("invoices");
            assertThat(Run.sluice(list).err()).contains("wants a token");
            assertThat(Run.sluice(list, Map.of("SLUICE_TOKEN", SECRET + "x")).err())
                    .contains("does not know this token")
                    .doesNotContain(SECRET);
            assertThat(Run.sluice("topic list", known).err()).contains("Cannot set up TLS", "--ca-file");
        } finally {
            assertThat(serve.stop()).as(serve.err()).isZero();
        }
    }

    @Test
    void aTypoInAFileOfKafkaSettingsIsRefused() throws Exception {
        Path properties = Files.writeString(folder.resolve("kafka.properties"), "security.protocl=SASL_SSL");
        assertThat(check("", "--kafka-config " + properties).err()).contains("Did you mean 'security.protocol'");
    }

    private Run check(String text, String flags) throws Exception {
        Files.writeString(file, text);
        return Run.sluice("serve --check --config " + file + " " + flags, environment);
    }
}
