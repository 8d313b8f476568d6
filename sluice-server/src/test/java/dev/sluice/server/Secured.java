package dev.sluice.server;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.sluice.embedded.EmbeddedKafka;
import io.grpc.Status.Code;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * A server with TLS and tokens, on a broker of its own. {@code root} may do everything, {@code ann} and {@code bob} nothing,
 * and each of {@link #ROLES} has that role in the project {@code local}.
 */
final class Secured implements AutoCloseable {
    static final List<String> ROLES = List.of("publisher", "subscriber", "viewer", "editor", "admin");

    final Path folder = Files.createTempDirectory("sluice-secured");
    final TestCertificate certificate = TestCertificate.makeIn(folder);
    final EmbeddedKafka kafka = EmbeddedKafka.start();
    final SluiceServer server = builder(kafka).start();

    private final HttpClient http = certificate.httpClient();
    private final Map<String, Pubsub> clients = new ConcurrentHashMap<>();

    /** Gives all tests the same one. */
    static final class Shared implements ParameterResolver {
        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            return parameter.getParameter().getType() == Secured.class;
        }

        @Override
        public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
            return context.getRoot().getStore(Namespace.GLOBAL).getOrComputeIfAbsent(Secured.class, key -> {
                try {
                    return new Secured();
                } catch (Exception e) {
                    throw new ParameterResolutionException("The server did not start", e);
                }
            });
        }
    }

    private Secured() throws Exception {}

    static String token(String user) {
        return user.isEmpty() ? "" : "the-secret-token-of-" + user;
    }

    static void assertLacks(String permission, ThrowingCallable call) {
        Refusals.assertRefused(Code.PERMISSION_DENIED, "lacks " + permission + " on", call);
    }

    SluiceServer.Builder builder(EmbeddedKafka broker) {
        SluiceServer.Builder builder = SharedServer.on(broker)
                .tls(certificate.chain(), certificate.key())
                .exportRoot(folder)
                .embeddedDatasets(folder)
                .grant("root", "admin", "*")
                .grant("monitor", "viewer", "*")
                .grant("exporter", "editor", "projects/local")
                .grant("exporter", "user", "serviceAccounts/push@example.com")
                .grant("exporter", "user", "datasets/local.sales")
                .grant("exporter", "user", "tables/local.staff.holidays")
                .grant("exporter", "user", "buckets/archive")
                .grant("bob", "editor", "projects/bobs");
        List.of("root", "monitor", "exporter", "ann", "bob").forEach(user -> builder.token(user, token(user)));
        ROLES.forEach(role -> builder.token(role, token(role)).grant(role, role, "projects/local"));
        return builder;
    }

    /** With no token, if the name is empty. */
    Pubsub as(String user) {
        return clients.computeIfAbsent(user, key -> new Pubsub(server.endpoint(), certificate, token(user)));
    }

    HttpResponse<String> https(String user, String method, String path, String body, String... headers)
            throws IOException, InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("https://" + server.endpoint() + path))
                .method(method, HttpRequest.BodyPublishers.ofString(body))
                .header("Content-Type", "application/json");
        if (!user.isEmpty()) {
            request.header("Authorization", "Bearer " + token(user));
        }
        if (headers.length > 0) {
            request.headers(headers);
        }
        return http.send(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    @Override
    public void close() throws IOException {
        clients.values().forEach(Pubsub::close);
        server.close();
        kafka.close();
        MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
    }
}
