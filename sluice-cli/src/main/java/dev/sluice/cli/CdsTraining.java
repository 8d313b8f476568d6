package dev.sluice.cli;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublisherGrpc.PublisherBlockingStub;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.SubscriberGrpc.SubscriberBlockingStub;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.linecorp.armeria.client.grpc.GrpcClients;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.SluiceServer;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * The training run for the JVM's class data sharing (CDS) archive, which {@code sluice prepare} makes. It loads the
 * classes that a server needs up to its first message, using free loopback ports and a temporary folder.
 */
public final class CdsTraining {
    private static final String TOPIC = "projects/local/topics/rehearsal";
    private static final String SUBSCRIPTION = "projects/local/subscriptions/rehearsal";

    private CdsTraining() {}

    public static void main(String[] args) {
        var silent = new Terminal(
                InputStream.nullInputStream(),
                OutputStream.nullOutputStream(),
                System.err,
                Terminal.Target.FILE,
                Terminal.Target.FILE);
        SluiceCommand.run(silent, "--help");
        try (var kafka = EmbeddedKafka.start();
                var server = SluiceServer.builder()
                        .kafka(kafka.bootstrapServers())
                        .port(0)
                        .start()) {
            sendOneMessage("http://" + server.endpoint());
        }
        System.exit(0);
    }

    private static void sendOneMessage(String url) {
        var publisher = GrpcClients.newClient(url, PublisherBlockingStub.class);
        var subscriber = GrpcClients.newClient(url, SubscriberBlockingStub.class);
        publisher.createTopic(Topic.newBuilder().setName(TOPIC).build());
        subscriber.createSubscription(
                Subscription.newBuilder().setName(SUBSCRIPTION).setTopic(TOPIC).build());
        publisher.publish(PublishRequest.newBuilder()
                .setTopic(TOPIC)
                .addMessages(PubsubMessage.newBuilder().setData(ByteString.copyFromUtf8("hello")))
                .build());
        String ackId = subscriber
                .pull(PullRequest.newBuilder()
                        .setSubscription(SUBSCRIPTION)
                        .setMaxMessages(1)
                        .build())
                .getReceivedMessages(0)
                .getAckId();
        subscriber.acknowledge(AcknowledgeRequest.newBuilder()
                .setSubscription(SUBSCRIPTION)
                .addAckIds(ackId)
                .build());
    }
}
