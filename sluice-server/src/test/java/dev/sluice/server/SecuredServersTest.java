package dev.sluice.server;

import static dev.sluice.server.Refusals.assertRefused;
import static dev.sluice.server.Secured.assertLacks;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.proto.PeerRequest;
import dev.sluice.server.proto.PeersGrpc;
import io.grpc.Status.Code;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Access control across two servers. One owns the subscription, so the other forwards. */
@ExtendWith(Secured.Shared.class)
class SecuredServersTest {
    private static final String TOPIC = "projects/local/topics/orders";
    private static final String BILLING = "projects/local/subscriptions/billing";

    @Test
    void whatOneServerConfirmedHoldsAtOnceOnTheOther(Secured secured) {
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer one = declaring(secured.builder(kafka), 500).start();
                SluiceServer other = declaring(secured.builder(kafka), 600).start()) {
            for (List<SluiceServer> pair : List.of(List.of(one, other), List.of(other, one))) {
                try (Pubsub root = new Pubsub(pair.get(0).endpoint(), secured.certificate, Secured.token("root"));
                        Pubsub ann = new Pubsub(pair.get(1).endpoint(), secured.certificate, Secured.token("ann"))) {
                    assertThat(root.get(BILLING).getAckDeadlineSeconds()).isEqualTo(600);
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
            }
        }
    }

    @Test
    void noUsersTokenOpensTheCallsBetweenServers(Secured secured) throws Exception {
        PeersGrpc.PeersBlockingStub peers = PeersGrpc.newBlockingStub(secured.as("root").channel);
        assertRefused(Code.UNAUTHENTICATED, "servers", () -> peers.ping(PeerRequest.getDefaultInstance()));
        assertThat(secured.https("root", "POST", "/sluice.v1.Peers/Ping", "{}").statusCode())
                .isEqualTo(415);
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
