package dev.sluice.server;

import static dev.sluice.server.Pubsub.texts;
import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.PERMISSION_DENIED;
import static io.grpc.Status.Code.UNAUTHENTICATED;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.iam.v1.Binding;
import com.google.iam.v1.Policy;
import com.google.iam.v1.SetIamPolicyRequest;
import com.google.pubsub.v1.ReceivedMessage;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.catalog.Kind;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Two servers with tokens, and each with a self-signed certificate of its own. */
@Timeout(60)
class SeveralGuardedServersTest {
    private static final String ADMIN = "the-token-of-the-admin";
    private static final String READER = "the-token-of-the-reader";
    private static final String STRANGER = "a-token-that-the-owner-lacks";

    @Test
    void theyTrustEachOtherAndTheOwnerChecksTheCallerAgain(@TempDir Path folder) throws Exception {
        TestCertificate one = TestCertificate.makeIn(folder);
        TestCertificate other = TestCertificate.makeIn(folder);
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer owner = guarded(kafka, one).start();
                SluiceServer forwarder = guarded(kafka, other)
                        .token("stranger", STRANGER)
                        .grant("stranger", "admin", "*")
                        .start();
                Pubsub admin = new Pubsub(owner.endpoint(), one, ADMIN);
                Pubsub reader = new Pubsub(forwarder.endpoint(), other, READER);
                Pubsub stranger = new Pubsub(forwarder.endpoint(), other, STRANGER)) {
            Awaiting.until(() -> owner.assembly().catalog().count(Kind.SERVER) == 2);
            String topic = admin.topic();
            String subscription = Stream.generate(() -> Pubsub.newName("subscriptions"))
                    .filter(owner.assembly().servers()::owns)
                    .findFirst()
                    .orElseThrow();
            admin.subscription(topic, s -> s.setName(subscription));
            admin.publish(topic, "secret");

            setPolicy(
                    admin,
                    subscription,
                    Policy.newBuilder()
                            .addBindings(Binding.newBuilder()
                                    .setRole("roles/pubsub.subscriber")
                                    .addMembers("user:reader")));
            TestStream stream = reader.stream(subscription);
            List<ReceivedMessage> received = stream.take(1);
            assertThat(texts(received)).containsExactly("secret");
            reader.ack(subscription, received);
            assertRefused(UNAUTHENTICATED, "", () -> stranger.pullNow(subscription));

            setPolicy(admin, subscription, Policy.newBuilder());
            assertRefused(PERMISSION_DENIED, "", () -> reader.pullNow(subscription));
            stream.assertEnds(PERMISSION_DENIED, "");
        }
    }

    private static SluiceServer.Builder guarded(EmbeddedKafka kafka, TestCertificate certificate) {
        return SharedServer.on(kafka)
                .tls(certificate.chain(), certificate.key())
                .token("admin", ADMIN)
                .token("reader", READER)
                .grant("admin", "admin", "*");
    }

    private static void setPolicy(Pubsub admin, String resource, Policy.Builder policy) {
        admin.iam.setIamPolicy(SetIamPolicyRequest.newBuilder()
                .setResource(resource)
                .setPolicy(policy)
                .build());
    }
}
