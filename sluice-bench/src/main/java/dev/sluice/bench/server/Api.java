package dev.sluice.bench.server;

import com.google.common.net.HostAndPort;
import com.google.protobuf.ByteString;
import com.google.protobuf.Timestamp;
import com.google.pubsub.v1.DeleteSubscriptionRequest;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** One connection to a Pub/Sub server, through gRPC's own Java client. Callbacks run on its network thread. */
final class Api implements AutoCloseable {
    final ManagedChannel channel;

    Api(String endpoint) {
        channel = Grpc.newChannelBuilder(endpoint, InsecureChannelCredentials.create())
                .directExecutor()
                .build();
    }

    static String topicName(String id) {
        return "projects/local/topics/" + id;
    }

    /** The last part of a resource's name. */
    static String id(String name) {
        return name.substring(name.lastIndexOf('/') + 1);
    }

    static int port(String endpoint) {
        return HostAndPort.fromString(endpoint).getPort();
    }

    static Subscription.Builder subscription(String topic) {
        return Subscription.newBuilder()
                .setName("projects/local/subscriptions/s-" + UUID.randomUUID())
                .setTopic(topic);
    }

    static PublishRequest.Builder add(PublishRequest.Builder request, byte[] value) {
        return request.addMessages(PubsubMessage.newBuilder().setData(ByteString.copyFrom(value)));
    }

    PublisherGrpc.PublisherBlockingStub publisher() {
        return PublisherGrpc.newBlockingStub(channel).withDeadlineAfter(1, TimeUnit.MINUTES);
    }

    SubscriberGrpc.SubscriberBlockingStub subscriber() {
        return SubscriberGrpc.newBlockingStub(channel).withDeadlineAfter(1, TimeUnit.MINUTES);
    }

    String newTopic() {
        return publisher()
                .createTopic(Topic.newBuilder()
                        .setName(topicName("t-" + UUID.randomUUID()))
                        .build())
                .getName();
    }

    String create(Subscription.Builder subscription) {
        return subscriber().createSubscription(subscription.build()).getName();
    }

    /** Creates a subscription whose backlog is the whole topic. */
    String createAtStart(Subscription.Builder subscription) {
        String name = create(subscription);
        subscriber()
                .seek(SeekRequest.newBuilder()
                        .setSubscription(name)
                        .setTime(Timestamp.getDefaultInstance())
                        .build());
        return name;
    }

    void delete(String subscription) {
        subscriber()
                .deleteSubscription(DeleteSubscriptionRequest.newBuilder()
                        .setSubscription(subscription)
                        .build());
    }

    @Override
    public void close() {
        channel.shutdownNow();
    }
}
