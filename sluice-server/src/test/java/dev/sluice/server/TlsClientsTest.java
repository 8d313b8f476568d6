package dev.sluice.server;

import static dev.sluice.server.Secured.token;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.api.gax.core.CredentialsProvider;
import com.google.api.gax.core.FixedCredentialsProvider;
import com.google.api.gax.grpc.GrpcTransportChannel;
import com.google.api.gax.rpc.FixedTransportChannelProvider;
import com.google.api.gax.rpc.TransportChannelProvider;
import com.google.auth.oauth2.AccessToken;
import com.google.auth.oauth2.OAuth2Credentials;
import com.google.cloud.pubsub.v1.AckResponse;
import com.google.cloud.pubsub.v1.MessageReceiverWithAckResponse;
import com.google.cloud.pubsub.v1.Publisher;
import com.google.cloud.pubsub.v1.Subscriber;
import com.google.cloud.pubsub.v1.TopicAdminClient;
import com.google.cloud.pubsub.v1.TopicAdminSettings;
import com.google.common.hash.Hashing;
import com.google.iam.v1.Binding;
import com.google.iam.v1.GetIamPolicyRequest;
import com.google.iam.v1.Policy;
import com.google.iam.v1.SetIamPolicyRequest;
import io.grpc.Status.Code;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Google's Java client, plain HTTPS and a browser, against a server with TLS and tokens. */
@ExtendWith(Secured.Shared.class)
class TlsClientsTest {
    private final Secured secured;
    private final Pubsub root;

    TlsClientsTest(Secured secured) {
        this.secured = secured;
        root = secured.as("root");
    }

    @Test
    void googlesJavaClientSendsItsCredentials() throws Exception {
        TransportChannelProvider channel =
                FixedTransportChannelProvider.create(GrpcTransportChannel.create(secured.as("").channel));
        String topic = Pubsub.newName("topics");
        try (TopicAdminClient topics = TopicAdminClient.create(TopicAdminSettings.newBuilder()
                .setTransportChannelProvider(channel)
                .setCredentialsProvider(credentials("admin"))
                .build())) {
            topics.createTopic(topic);
            Policy policy = topics.getIamPolicy(
                    GetIamPolicyRequest.newBuilder().setResource(topic).build());
            topics.setIamPolicy(SetIamPolicyRequest.newBuilder()
                    .setResource(topic)
                    .setPolicy(policy.toBuilder()
                            .addBindings(Binding.newBuilder()
                                    .setRole("roles/pubsub.publisher")
                                    .addMembers("user:ann")))
                    .build());
        }
        String subscription = root.subscription(topic, s -> s.setEnableExactlyOnceDelivery(true));
        root.bind(subscription, "subscriber", "user:bob");

        CompletableFuture<Future<AckResponse>> acked = new CompletableFuture<>();
        MessageReceiverWithAckResponse receiver = (message, reply) -> acked.complete(reply.ack());
        Publisher publisher = Publisher.newBuilder(topic)
                .setChannelProvider(channel)
                .setCredentialsProvider(credentials("ann"))
                .build();
        Subscriber subscriber = Subscriber.newBuilder(subscription, receiver)
                .setChannelProvider(channel)
                .setCredentialsProvider(credentials("bob"))
                .build();
        try {
            subscriber.startAsync().awaitRunning();
            publisher.publish(Pubsub.message("m").build()).get();
            assertThat(acked.get()).succeedsWithin(Pubsub.PATIENCE).isEqualTo(AckResponse.SUCCESSFUL);

            root.bind(subscription, "subscriber");
            Awaiting.until(() -> subscriber.state() == Subscriber.State.FAILED);
            assertThat(subscriber.failureCause()).hasStackTraceContaining("lacks pubsub.subscriptions.consume");
        } finally {
            subscriber.stopAsync();
            publisher.shutdown();
        }
    }

    @Test
    void restTakesTheSameTokensAndPolicies() throws Exception {
        String topic = "/v1/" + root.topic();
        String messages = "{\"messages\": [{\"data\": \"bQ==\"}]}";
        HttpResponse<String> anonymous = secured.https("", "POST", topic + ":publish", messages);
        assertThat(anonymous.statusCode()).isEqualTo(401);
        assertThat(anonymous.headers().firstValue("WWW-Authenticate")).hasValue("Bearer");
        assertThat(status("ann", "POST", topic + ":publish", messages)).isEqualTo(403);
        assertThat(secured.https("viewer", "GET", topic, "", "x-http-method-override", "DELETE")
                        .statusCode())
                .isEqualTo(403);

        assertThat(secured.https("admin", "GET", topic + ":getIamPolicy?options.requestedPolicyVersion=3", "")
                        .body())
                .isEqualToIgnoringWhitespace("{\"etag\": \"ACAB\"}");
        String policy = """
                {"policy": {"etag": "ACAB", "bindings": [{"role": "roles/pubsub.publisher", "members": ["user:ann"]}]}}
                """;
        assertThat(status("admin", "POST", topic + ":setIamPolicy", policy)).isEqualTo(200);
        assertThat(status("admin", "POST", topic + ":setIamPolicy", policy)).isEqualTo(409);
        assertThat(status("ann", "POST", topic + ":publish", messages)).isEqualTo(200);
        String asked = "{\"permissions\": [\"pubsub.topics.publish\", \"pubsub.topics.get\"]}";
        assertThat(secured.https("ann", "POST", topic + ":testIamPermissions", asked)
                        .body())
                .isEqualToIgnoringWhitespace("{\"permissions\": [\"pubsub.topics.publish\"]}");
    }

    @Test
    void onlyTheProbesTheKeysAndTheConsolesFilesArePublic() throws Exception {
        for (String path : List.of("/", "/livez", "/readyz", "/console/", "/.well-known/jwks.json")) {
            assertThat(status("", "GET", path, "")).as(path).isEqualTo(200);
        }
        for (String path : List.of("/metrics", "/v1/projects/local/topics", "/unknown")) {
            assertThat(status("", "GET", path, "")).as(path).isEqualTo(401);
        }
        assertThat(status("admin", "GET", "/metrics", "")).isEqualTo(403);
        assertThat(status("monitor", "GET", "/metrics", "")).isEqualTo(200);
        try (Pubsub plaintext = new Pubsub(secured.server.endpoint())) {
            Refusals.assertRefused(Code.FAILED_PRECONDITION, "only over TLS", plaintext::topic);
        }
    }

    @Test
    void theConsoleAsksForATokenAndDoesWhatItMay() throws Throwable {
        Browser browser = new Browser("https://localhost:" + secured.server.port());
        String topic = root.topic("projects/guarded/topics/orders");
        String billing = root.subscription(topic, s -> s.setName("projects/guarded/subscriptions/billing"));
        root.bind(topic, "publisher", "user:ann");
        root.bind(billing, "editor", "user:ann");
        root.publish(topic, "card number");
        byte[] key = secured.certificate.certificate().getPublicKey().getEncoded();

        browser.given(
                        "keyDigest",
                        Base64.getEncoder()
                                .encodeToString(Hashing.sha256().hashBytes(key).asBytes()))
                .given("viewer", token("monitor"))
                .given("owner", token("ann"))
                .run("token.js");
        root.drain(billing, "card number", "from the console");
    }

    private int status(String user, String method, String path, String body) throws Exception {
        return secured.https(user, method, path, body).statusCode();
    }

    private static CredentialsProvider credentials(String user) {
        return FixedCredentialsProvider.create(OAuth2Credentials.create(
                AccessToken.newBuilder().setTokenValue(token(user)).build()));
    }
}
