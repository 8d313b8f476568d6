package dev.sluice.server;

import static dev.sluice.server.Refusals.assertRefused;
import static dev.sluice.server.Secured.assertLacks;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.proto.PeersGrpc;
import dev.sluice.server.proto.WriteRequest;
import io.grpc.Status.Code;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Access control across two servers, each with a self-signed certificate. One owns the subscription, so the other forwards. */
@Timeout(60)
@ExtendWith(Secured.Shared.class)
class SecuredServersTest {
    private static final String TOPIC = "projects/local/topics/orders";
    private static final String BILLING = "projects/local/subscriptions/billing";

    @Test
    void whatOneServerConfirmedHoldsAtOnceOnTheOther(Secured secured, @TempDir Path folder) throws Exception {
        TestCertificate second = TestCertificate.makeIn(folder);
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer one = startWhileAsked(declaring(secured.builder(kafka), 500), secured.certificate);
                SluiceServer other = declaring(secured.builder(kafka), 600)
                        .tls(second.chain(), second.key())
                        .token("stranger", Secured.token("stranger"))
                        .grant("stranger", "admin", "*")
                        .start()) {
            BiFunction<SluiceServer, String, Pubsub> client = (server, user) ->
                    new Pubsub(server.endpoint(), server == one ? secured.certificate : second, Secured.token(user));
            for (List<SluiceServer> pair : List.of(List.of(one, other), List.of(other, one))) {
                try (Pubsub root = client.apply(pair.get(0), "root");
                        Pubsub ann = client.apply(pair.get(1), "ann")) {
                    assertThat(root.get(BILLING).getAckDeadlineSeconds()).isEqualTo(600);
                    assertRightsComeAndGo(root, ann);
                }
            }

            // The owner checks the caller again.
            String owned = Stream.generate(() -> Pubsub.newName("subscriptions"))
                    .filter(one.assembly().servers()::owns)
                    .findFirst()
                    .orElseThrow();
            try (Pubsub stranger = client.apply(other, "stranger")) {
                stranger.publish(TOPIC, "m");
                assertRefused(Code.UNAUTHENTICATED, "not know that token", () -> stranger.pullNow(owned));
            }
        }
    }

    @Test
    void noUsersTokenOpensTheCallsBetweenServers(Secured secured) throws Exception {
        PeersGrpc.PeersBlockingStub peers = PeersGrpc.newBlockingStub(secured.as("root").channel);
        assertRefused(Code.UNAUTHENTICATED, "servers", () -> peers.write(WriteRequest.getDefaultInstance()));
        assertThat(secured.https("root", "POST", "/sluice.v1.Peers/Write", "{}").statusCode())
                .isEqualTo(401);
    }

    private static void assertRightsComeAndGo(Pubsub root, Pubsub ann) {
        root.bind(TOPIC, "publisher", "user:ann");
        ann.publish(TOPIC, "m");
        root.bind(TOPIC, "publisher");
        assertLacks("pubsub.topics.publish", () -> ann.publish(TOPIC, "m"));

        root.bind(BILLING, "subscriber", "user:ann");
        try (TestStream stream = ann.stream(BILLING)) {
            ann.ack(BILLING, stream.take(1));
            root.bind(BILLING, "subscriber");
            assertLacks("pubsub.subscriptions.consume", () -> ann.pullNow(BILLING));
            stream.assertEnds(Code.PERMISSION_DENIED, "user:ann lacks");
        }
    }

    /** A server that is still making what it declares is alive, but takes no call. */
    private static SluiceServer startWhileAsked(SluiceServer.Builder builder, TestCertificate certificate)
            throws Exception {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        HttpClient http = certificate.httpClient();
        List<Integer> statuses = new ArrayList<>();
        // Making a subscription reads the clock, which holds the start up at that point.
        InstantSource asking = () -> {
            if (StackWalker.getInstance()
                    .walk(frames ->
                            frames.anyMatch(frame -> frame.getClassName().equals(DeclaredResources.class.getName())))) {
                List.of("/readyz", "/v1/" + BILLING, "/livez").forEach(path -> statuses.add(status(http, port, path)));
            }
            return Instant.now();
        };
        SluiceServer server =
                builder.port(port).clock(asking.withZone(ZoneOffset.UTC)).start();
        assertThat(statuses).startsWith(503, 503, 200);
        return server;
    }

    private static int status(HttpClient http, int port, String path) {
        HttpRequest request = HttpRequest.newBuilder(URI.create("https://127.0.0.1:" + port + path))
                .header("Authorization", "Bearer " + Secured.token("root"))
                .build();
        return http.sendAsync(request, HttpResponse.BodyHandlers.discarding())
                .join()
                .statusCode();
    }

    private static SluiceServer.Builder declaring(SluiceServer.Builder server, int ackDeadline) {
        return server.topic(Topic.newBuilder().setName(TOPIC).build())
                .subscription(Subscription.newBuilder()
                        .setName(BILLING)
                        .setTopic(TOPIC)
                        .setAckDeadlineSeconds(ackDeadline)
                        .build());
    }
}
