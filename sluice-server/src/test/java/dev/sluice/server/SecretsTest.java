package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.base.Throwables;
import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.proto.OperationsGrpc;
import dev.sluice.server.proto.SubscriptionRequest;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** A server that logs at debug level is given secrets and goes wrong, in a process that prints all it says. */
@ExtendWith(Secured.Shared.class)
class SecretsTest {
    private static final String SECRET = "hunter2";
    private static final String TOKEN = "a-long-token-" + SECRET;
    private static final String TOPIC = "projects/local/topics/orders";
    private static final String EXPORT = "projects/local/subscriptions/export";

    @Test
    void noSecretIsInALogAMeterAnErrorOrAPage(Secured secured, @TempDir Path temp) throws Exception {
        Path store = Files.copy(secured.certificate.key().resolveSibling("store.p12"), temp.resolve("store.p12"));
        String said;
        try (EmbeddedKafka kafka = EmbeddedKafka.start()) {
            said = Programs.run(
                    new ProcessBuilder(
                            Programs.ofJdk("java"),
                            "-XX:TieredStopAtLevel=1",
                            "-Dorg.slf4j.simpleLogger.defaultLogLevel=debug",
                            "-Dorg.slf4j.simpleLogger.log.dev.sluice=debug",
                            // The test's own client, which logs its headers.
                            "-Dorg.slf4j.simpleLogger.log.io.grpc.netty=info",
                            "-Dorg.slf4j.simpleLogger.log.com.linecorp=debug",
                            "-cp",
                            System.getProperty("java.class.path"),
                            SecretsTest.class.getName(),
                            kafka.bootstrapServers(),
                            store.toString()),
                    temp);
        }
        String key = Files.readAllLines(secured.certificate.key()).get(1);
        assertThat(said.lines().filter(line -> line.contains(SECRET) || line.contains(key)))
                .isEmpty();
        for (String sign : List.of("DEBUG", "ssl.key.password", "sluice_backlog", "RESOURCE_ERROR", "not know that")) {
            assertThat(said.contains(sign)).as(sign).isTrue();
        }
    }

    public static void main(String[] arguments) throws Exception {
        String kafka = arguments[0];
        TestCertificate certificate = TestCertificate.read(Path.of(arguments[1]));
        Map<String, Object> passwords = Map.of("ssl.key.password", SECRET, "plugin.password", SECRET);
        System.out.println(new KafkaSettings(passwords));
        try (Socket deaf = new Socket()) {
            refusedChoices(kafka, certificate);
            deaf.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            try (SluiceServer server = SluiceServer.builder()
                            .kafka(kafka)
                            .port(0)
                            .kafka(passwords)
                            .tls(certificate.chain(), certificate.key())
                            .token("root", TOKEN)
                            .grant("root", "admin", "*")
                            .dataset(
                                    "sales",
                                    "jdbc:postgresql://127.0.0.1:" + deaf.getLocalPort() + "/db?user=u&password="
                                            + SECRET)
                            .topic(Topic.newBuilder().setName(TOPIC).build())
                            .subscription(Subscription.newBuilder()
                                    .setName(EXPORT)
                                    .setTopic(TOPIC)
                                    .setBigqueryConfig(
                                            BigQueryConfig.newBuilder().setTable("local.sales.orders"))
                                    .build())
                            .start();
                    Pubsub root = new Pubsub(server.endpoint(), certificate, TOKEN)) {
                root.publish(TOPIC, "m");
                SubscriptionRequest export =
                        SubscriptionRequest.newBuilder().setSubscription(EXPORT).build();
                Awaiting.until(() -> !OperationsGrpc.newBlockingStub(root.channel)
                        .getStatus(export)
                        .getProblem()
                        .isEmpty());
                printPages(server, certificate);
            }
        }
    }

    private static void refusedChoices(String kafka, TestCertificate certificate) {
        printFailure(() -> SluiceServer.builder().tls(certificate.key(), certificate.key()));
        for (String url : List.of("jdbc:mysql://db", "jdbc:postgresql://db", "jdbc:postgresql://db/a/b")) {
            printFailure(() -> SluiceServer.builder().dataset("sales", url + "?password=" + SECRET));
        }
        printFailure(() -> SluiceServer.builder().dataset("sales", "jdbc:postgresql://u:" + SECRET + "@db/a"));
        String module = "org.apache.kafka.common.security.plain.PlainLoginModule ";
        for (String login : List.of("required username=\"u\" password=two " + SECRET + ";", SECRET + " required;")) {
            printFailure(() -> SluiceServer.builder()
                    .kafka(kafka)
                    .port(0)
                    .kafka(Map.of(
                            "security.protocol", "SASL_PLAINTEXT",
                            "sasl.mechanism", "PLAIN",
                            "sasl.jaas.config", module + login))
                    .start());
        }
    }

    private static void printPages(SluiceServer server, TestCertificate certificate) throws Exception {
        HttpClient http = certificate.httpClient();
        String export = "/v1/" + EXPORT;
        for (String path : List.of("/metrics", "/readyz", export, export + ":status", export + ":diagnose", "/none")) {
            for (String header : List.of("Bearer " + TOKEN, "Bearer wrong-" + SECRET, "Basic " + SECRET)) {
                HttpResponse<String> page = http.send(
                        HttpRequest.newBuilder(URI.create("https://" + server.endpoint() + path))
                                .header("Authorization", header)
                                .build(),
                        HttpResponse.BodyHandlers.ofString());
                System.out.println(page.headers() + page.body());
            }
        }
    }

    private static void printFailure(ThrowingCallable call) {
        System.out.println(Throwables.getStackTraceAsString(catchThrowable(call)));
    }
}
