package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.iam.v1.Binding;
import com.google.iam.v1.GetIamPolicyRequest;
import com.google.iam.v1.IAMPolicyGrpc;
import com.google.iam.v1.Policy;
import com.google.iam.v1.SetIamPolicyRequest;
import com.google.iam.v1.TestIamPermissionsRequest;
import com.google.protobuf.ByteString;
import com.google.protobuf.FieldMask;
import com.google.protobuf.Timestamp;
import com.google.protobuf.util.Durations;
import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.CreateSchemaRequest;
import com.google.pubsub.v1.CreateSnapshotRequest;
import com.google.pubsub.v1.DeleteSubscriptionRequest;
import com.google.pubsub.v1.DeleteTopicRequest;
import com.google.pubsub.v1.DetachSubscriptionRequest;
import com.google.pubsub.v1.GetSubscriptionRequest;
import com.google.pubsub.v1.ModifyAckDeadlineRequest;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.SchemaServiceGrpc;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.Snapshot;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateSubscriptionRequest;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.MetadataUtils;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Google's gRPC stubs on one connection, with short ways to say the usual calls. */
final class Pubsub implements AutoCloseable {
    static final Duration PATIENCE = Duration.ofSeconds(40);

    private static final AtomicInteger NAMES = new AtomicInteger();

    final String endpoint;
    final ManagedChannel channel;
    final PublisherGrpc.PublisherBlockingStub publisher;
    final SubscriberGrpc.SubscriberBlockingStub subscriber;
    final SchemaServiceGrpc.SchemaServiceBlockingStub schemas;
    final IAMPolicyGrpc.IAMPolicyBlockingStub iam;

    Pubsub(String endpoint) {
        this(endpoint, ManagedChannelBuilder.forTarget(endpoint).usePlaintext());
    }

    /** Over TLS, with a token unless it is empty. */
    Pubsub(String endpoint, TestCertificate certificate, String token) {
        this(
                endpoint,
                Grpc.newChannelBuilder(
                                endpoint,
                                TlsChannelCredentials.newBuilder()
                                        .trustManager(certificate.trustManagers())
                                        .build())
                        .intercept(MetadataUtils.newAttachHeadersInterceptor(bearer(token))));
    }

    private Pubsub(String endpoint, ManagedChannelBuilder<?> builder) {
        this.endpoint = endpoint;
        channel = builder.maxInboundMessageSize(20 << 20).build();
        iam = IAMPolicyGrpc.newBlockingStub(channel);
        schemas = SchemaServiceGrpc.newBlockingStub(channel);
        publisher = PublisherGrpc.newBlockingStub(channel);
        subscriber = SubscriberGrpc.newBlockingStub(channel);
    }

    private static Metadata bearer(String token) {
        Metadata headers = new Metadata();
        if (!token.isEmpty()) {
            headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + token);
        }
        return headers;
    }

    static String unique(String id) {
        return id + "-" + NAMES.incrementAndGet();
    }

    static String newName(String collection) {
        return "projects/local/" + collection + "/" + unique("test");
    }

    static String idOf(String name) {
        return name.substring(name.lastIndexOf('/') + 1);
    }

    static PubsubMessage.Builder message(String data) {
        return PubsubMessage.newBuilder().setData(ByteString.copyFromUtf8(data));
    }

    static List<String> texts(List<ReceivedMessage> messages) {
        return messages.stream().map(Pubsub::text).toList();
    }

    static String text(ReceivedMessage message) {
        return message.getMessage().getData().toStringUtf8();
    }

    static List<String> ackIds(List<ReceivedMessage> messages) {
        return messages.stream().map(ReceivedMessage::getAckId).toList();
    }

    static com.google.protobuf.Duration duration(Duration duration) {
        return Durations.fromMillis(duration.toMillis());
    }

    static FieldMask mask(String... paths) {
        return FieldMask.newBuilder().addAllPaths(List.of(paths)).build();
    }

    String topic() {
        return topic(newName("topics"));
    }

    String topic(String name) {
        return publisher.createTopic(Topic.newBuilder().setName(name).build()).getName();
    }

    void deleteTopic(String topic) {
        publisher.deleteTopic(DeleteTopicRequest.newBuilder().setTopic(topic).build());
    }

    String subscription(String topic) {
        return subscription(topic, settings -> settings);
    }

    /** Its leases are long, so that nothing comes again unless a test asks for it. */
    String subscription(String topic, UnaryOperator<Subscription.Builder> settings) {
        Subscription.Builder request = Subscription.newBuilder()
                .setName(newName("subscriptions"))
                .setTopic(topic)
                .setAckDeadlineSeconds(600);
        return subscriber.createSubscription(settings.apply(request).build()).getName();
    }

    Subscription get(String subscription) {
        return subscriber.getSubscription(GetSubscriptionRequest.newBuilder()
                .setSubscription(subscription)
                .build());
    }

    Subscription update(String subscription, UnaryOperator<Subscription.Builder> settings, String... paths) {
        return subscriber.updateSubscription(UpdateSubscriptionRequest.newBuilder()
                .setSubscription(settings.apply(Subscription.newBuilder().setName(subscription)))
                .setUpdateMask(mask(paths))
                .build());
    }

    void delete(String subscription) {
        subscriber.deleteSubscription(DeleteSubscriptionRequest.newBuilder()
                .setSubscription(subscription)
                .build());
    }

    void detach(String subscription) {
        publisher.detachSubscription(DetachSubscriptionRequest.newBuilder()
                .setSubscription(subscription)
                .build());
    }

    List<String> publish(String topic, String... texts) {
        return publishKeyed(topic, "", texts);
    }

    List<String> publishKeyed(String topic, String key, String... texts) {
        return publish(
                topic,
                Stream.of(texts)
                        .map(text -> message(text).setOrderingKey(key).build())
                        .toList());
    }

    List<String> publish(String topic, PubsubMessage.Builder message) {
        return publish(topic, List.of(message.build()));
    }

    List<String> publish(String topic, List<PubsubMessage> messages) {
        return publisher
                .publish(PublishRequest.newBuilder()
                        .setTopic(topic)
                        .addAllMessages(messages)
                        .build())
                .getMessageIdsList();
    }

    /** One call, which waits up to this long. */
    List<ReceivedMessage> pullOnce(String subscription, int max, Duration wait) {
        return subscriber
                .withDeadlineAfter(wait)
                .pull(PullRequest.newBuilder()
                        .setSubscription(subscription)
                        .setMaxMessages(max)
                        .build())
                .getReceivedMessagesList();
    }

    @SuppressWarnings("deprecation")
    List<ReceivedMessage> pullNow(String subscription) {
        return subscriber
                .pull(PullRequest.newBuilder()
                        .setSubscription(subscription)
                        .setMaxMessages(1000)
                        .setReturnImmediately(true)
                        .build())
                .getReceivedMessagesList();
    }

    /** Pulls until it has this many. */
    List<ReceivedMessage> pull(String subscription, int count) {
        List<ReceivedMessage> received = new ArrayList<>();
        while (received.size() < count) {
            List<ReceivedMessage> more = pullOnce(subscription, count - received.size(), PATIENCE);
            assertThat(more).as("more after %s", received.size()).isNotEmpty();
            received.addAll(more);
        }
        return received;
    }

    ReceivedMessage pullOne(String subscription) {
        return pull(subscription, 1).get(0);
    }

    /** Checks that these are all that the subscription delivers, and acks them. */
    void drain(String subscription, String... expected) {
        List<ReceivedMessage> received = pull(subscription, expected.length);
        assertThat(texts(received)).containsExactlyInAnyOrder(expected);
        if (!received.isEmpty()) {
            ack(subscription, received);
        }
        assertThat(texts(pullNow(subscription))).isEmpty();
    }

    void ack(String subscription, ReceivedMessage... messages) {
        ack(subscription, List.of(messages));
    }

    void ack(String subscription, List<ReceivedMessage> messages) {
        subscriber.acknowledge(AcknowledgeRequest.newBuilder()
                .setSubscription(subscription)
                .addAllAckIds(ackIds(messages))
                .build());
    }

    void modifyDeadline(String subscription, int seconds, ReceivedMessage... messages) {
        subscriber.modifyAckDeadline(ModifyAckDeadlineRequest.newBuilder()
                .setSubscription(subscription)
                .addAllAckIds(ackIds(List.of(messages)))
                .setAckDeadlineSeconds(seconds)
                .build());
    }

    void nack(String subscription, ReceivedMessage... messages) {
        modifyDeadline(subscription, 0, messages);
    }

    void seek(String subscription, Timestamp time) {
        subscriber.seek(SeekRequest.newBuilder()
                .setSubscription(subscription)
                .setTime(time)
                .build());
    }

    void seek(String subscription, Snapshot snapshot) {
        subscriber.seek(SeekRequest.newBuilder()
                .setSubscription(subscription)
                .setSnapshot(snapshot.getName())
                .build());
    }

    Snapshot snapshot(String subscription) {
        return subscriber.createSnapshot(CreateSnapshotRequest.newBuilder()
                .setName(newName("snapshots"))
                .setSubscription(subscription)
                .build());
    }

    String schema(String name) {
        return schemas.createSchema(CreateSchemaRequest.newBuilder()
                        .setParent(name.substring(0, name.indexOf("/schemas/")))
                        .setSchemaId(idOf(name))
                        .setSchema(
                                Schema.newBuilder().setType(Schema.Type.AVRO).setDefinition("{\"type\": \"string\"}"))
                        .build())
                .getName();
    }

    Policy policy(String resource) {
        return iam.getIamPolicy(
                GetIamPolicyRequest.newBuilder().setResource(resource).build());
    }

    Policy setPolicy(String resource, Policy.Builder policy) {
        return iam.setIamPolicy(SetIamPolicyRequest.newBuilder()
                .setResource(resource)
                .setPolicy(policy)
                .build());
    }

    /** Replaces the policy with one binding, of a role such as {@code viewer}. */
    Policy bind(String resource, String role, String... members) {
        return setPolicy(
                resource,
                Policy.newBuilder()
                        .addBindings(Binding.newBuilder()
                                .setRole("roles/pubsub." + role)
                                .addAllMembers(List.of(members))));
    }

    List<String> permitted(String resource, String... permissions) {
        return iam.testIamPermissions(TestIamPermissionsRequest.newBuilder()
                        .setResource(resource)
                        .addAllPermissions(List.of(permissions))
                        .build())
                .getPermissionsList();
    }

    TestStream stream(String subscription) {
        return stream(subscription, first -> first);
    }

    TestStream stream(String subscription, UnaryOperator<StreamingPullRequest.Builder> first) {
        TestStream stream = new TestStream(channel, true);
        stream.send(first.apply(TestStream.opening(subscription)));
        return stream;
    }

    @Override
    public void close() {
        channel.shutdownNow();
    }
}
