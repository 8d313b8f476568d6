package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.Subscription;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.sluice.embedded.EmbeddedKafka;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Push to HTTPS endpoints. The trust store is the JVM's, so the server runs in a JVM of its own. */
class PushTlsTest {
    private static final String PASSWORD = "secret";
    private static final String TOOLS = System.getProperty("java.home") + "/bin/";

    @TempDir
    Path folder;

    /** The server. */
    public static void main(String[] args) throws IOException {
        System.out.println(SluiceServer.builder().kafka(args[0]).port(0).start().endpoint());
        System.in.read();
        System.exit(0);
    }

    @Test
    void onlyATrustedCertificateForTheHostGetsTheMessage() throws Exception {
        try (var trusted = new Endpoint("trusted", "localhost");
                var unknown = new Endpoint("unknown", "localhost");
                var misnamed = new Endpoint("misnamed", "other.invalid");
                var kafka = EmbeddedKafka.start()) {
            Process server = serve(kafka, trustStore(trusted, misnamed));
            try (var pubsub = new Pubsub(server.inputReader(UTF_8).readLine())) {
                String topic = pubsub.topic();
                List<String> refused = Stream.of(unknown, misnamed)
                        .map(endpoint -> pubsub.subscription(topic, s -> s.setPushConfig(endpoint.config())))
                        .toList();
                pubsub.publish(topic, "private");
                until(() -> refused.stream()
                        .allMatch(name -> pubsub.get(name).getState() == Subscription.State.RESOURCE_ERROR));
                assertThat(unknown.bodies).isEmpty();
                assertThat(misnamed.bodies).isEmpty();
                Awaiting.patiently()
                        .untilAsserted(() -> assertThat(folder.resolve("server.log"))
                                .content()
                                .contains("certification path", "subject alternative"));

                refused.forEach(name -> PushEndpoint.modify(pubsub, name, trusted.config()));
                until(() -> trusted.bodies.size() == 2);
                assertThat(trusted.bodies).containsOnly("private");
            } finally {
                server.destroyForcibly().waitFor();
            }
        }
    }

    private Process serve(EmbeddedKafka kafka, Path trustStore) throws IOException {
        return new ProcessBuilder(
                        TOOLS + "java",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-Djavax.net.ssl.trustStore=" + trustStore,
                        "-Djavax.net.ssl.trustStorePassword=" + PASSWORD,
                        "-Dorg.slf4j.simpleLogger.log.dev.sluice=warn",
                        "-cp",
                        System.getProperty("java.class.path"),
                        PushTlsTest.class.getName(),
                        kafka.bootstrapServers())
                .redirectError(folder.resolve("server.log").toFile())
                .start();
    }

    private Path trustStore(Endpoint... endpoints) throws Exception {
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        for (Endpoint endpoint : endpoints) {
            store.setCertificateEntry(endpoint.name, endpoint.keys.getCertificate(endpoint.name));
        }
        Path file = folder.resolve("trust.p12");
        try (OutputStream out = Files.newOutputStream(file)) {
            store.store(out, PASSWORD.toCharArray());
        }
        return file;
    }

    /** Listens on loopback, with a self-signed certificate for a host. */
    private final class Endpoint implements AutoCloseable {
        final List<String> bodies = new CopyOnWriteArrayList<>();
        final String name;
        final KeyStore keys;
        private final HttpsServer server;

        Endpoint(String name, String host) throws Exception {
            this.name = name;
            Path file = folder.resolve(name + ".p12");
            List<String> keytool = new ArrayList<>(List.of(TOOLS + "keytool", "-keystore", file.toString()));
            keytool.addAll(List.of("-genkeypair -keyalg EC -alias %s -dname CN=%s -ext san=dns:%s -storepass %s"
                    .formatted(name, name, host, PASSWORD)
                    .split(" ")));
            assertThat(new ProcessBuilder(keytool).start().waitFor()).isZero();
            keys = KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray());
            var managers = KeyManagerFactory.getInstance("PKIX");
            managers.init(keys, PASSWORD.toCharArray());
            SSLContext tls = SSLContext.getInstance("TLS");
            tls.init(managers.getKeyManagers(), null, null);
            server = HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
            server.setHttpsConfigurator(new HttpsConfigurator(tls));
            server.createContext("/", exchange -> {
                try (exchange) {
                    bodies.add(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
                    exchange.sendResponseHeaders(204, -1);
                }
            });
            server.start();
        }

        PushConfig.Builder config() {
            return PushConfig.newBuilder()
                    .setPushEndpoint("https://localhost:" + server.getAddress().getPort() + "/push")
                    .setNoWrapper(PushConfig.NoWrapper.getDefaultInstance());
        }

        @Override
        public void close() {
            server.stop(0);
        }
    }
}
