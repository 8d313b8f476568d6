package dev.sluice.server;

import static dev.sluice.server.Pubsub.mask;
import static dev.sluice.server.Pubsub.message;
import static dev.sluice.server.Pubsub.unique;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.api.core.ApiFuture;
import com.google.api.core.ApiFutures;
import com.google.api.gax.core.CredentialsProvider;
import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.GrpcTransportChannel;
import com.google.api.gax.rpc.FixedTransportChannelProvider;
import com.google.api.gax.rpc.NotFoundException;
import com.google.api.gax.rpc.TransportChannelProvider;
import com.google.cloud.pubsub.v1.AckResponse;
import com.google.cloud.pubsub.v1.MessageReceiver;
import com.google.cloud.pubsub.v1.MessageReceiverWithAckResponse;
import com.google.cloud.pubsub.v1.Publisher;
import com.google.cloud.pubsub.v1.Subscriber;
import com.google.cloud.pubsub.v1.TopicAdminClient;
import com.google.cloud.pubsub.v1.TopicAdminSettings;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Topic;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Google's Java client library, connected as docs/clients.md says. */
@ExtendWith(SharedServer.class)
class JavaClientTest {
    private static final CredentialsProvider NOBODY = NoCredentialsProvider.create();

    private final Pubsub pubsub;
    private final TransportChannelProvider channel;

    JavaClientTest(Pubsub pubsub) {
        this.pubsub = pubsub;
        this.channel = FixedTransportChannelProvider.create(GrpcTransportChannel.create(pubsub.channel));
    }

    @Test
    void twoSubscribersHandleEachKeyInOrderThroughNacks() throws Exception {
        int keys = 10;
        int each = 30;
        String topic = pubsub.topic();
        String subscription = pubsub.subscription(topic, s -> s.setEnableMessageOrdering(true));
        Map<String, Integer> handled = new ConcurrentHashMap<>();
        // The client that nacks goes on with the rest of its batch, and all of that comes again, perhaps to the other
        // first.
        record StaleRest(Object client, int last) {}
        Map<String, StaleRest> stale = new HashMap<>();
        Queue<String> overtaken = new ConcurrentLinkedQueue<>();
        Function<Object, MessageReceiver> receiverOf = client -> (message, reply) -> {
            String key = message.getOrderingKey();
            int number = Integer.parseInt(message.getData().toStringUtf8());
            synchronized (stale) {
                int expected = handled.getOrDefault(key, 0);
                if (number == each / 2 && stale.putIfAbsent(key, new StaleRest(client, number)) == null) {
                    reply.nack();
                    return;
                }
                boolean isStale = stale.replace(key, new StaleRest(client, number - 1), new StaleRest(client, number));
                boolean wasStale = number < expected
                        && number > each / 2
                        && number <= stale.get(key).last();
                if (number == expected) {
                    handled.put(key, number + 1);
                } else if (!isStale && !wasStale) {
                    overtaken.add(key + ": " + number + " where " + expected + " was due");
                }
            }
            reply.ack();
        };
        List<Subscriber> subscribers = List.of(
                start(Subscriber.newBuilder(subscription, receiverOf.apply("first"))),
                start(Subscriber.newBuilder(subscription, receiverOf.apply("second"))));
        try {
            publish(topic, keys * each, i -> message(String.valueOf(i / keys)).setOrderingKey("key-" + i % keys));
            Awaiting.patiently()
                    .untilAsserted(
                            () -> assertThat(handled.values()).hasSize(keys).containsOnly(each));
            assertThat(overtaken).isEmpty();
        } finally {
            subscribers.forEach(Subscriber::stopAsync);
        }
    }

    @Test
    void exactlyOnceWithOrderingConfirmsEveryAck() throws Exception {
        int total = 200;
        String topic = pubsub.topic();
        String subscription = pubsub.subscription(
                topic, s -> s.setEnableExactlyOnceDelivery(true).setEnableMessageOrdering(true));
        List<String> ids = publish(topic, total, i -> message("m" + i).setOrderingKey("key-" + i % 20));
        Queue<String> received = new ConcurrentLinkedQueue<>();
        Queue<Future<AckResponse>> acks = new ConcurrentLinkedQueue<>();
        MessageReceiverWithAckResponse receiver = (message, reply) -> {
            received.add(message.getMessageId());
            acks.add(reply.ack());
        };
        Subscriber subscriber = start(Subscriber.newBuilder(subscription, receiver));
        try {
            Awaiting.until(() -> acks.size() >= total);
            for (Future<AckResponse> ack : acks) {
                assertThat(ack.get()).isEqualTo(AckResponse.SUCCESSFUL);
            }
            assertThat(received).containsExactlyInAnyOrderElementsOf(ids);
        } finally {
            subscriber.stopAsync();
        }
    }

    @Test
    void theRestTransportWorksToo() throws Exception {
        TopicAdminSettings settings = TopicAdminSettings.newHttpJsonBuilder()
                .setEndpoint("http://" + pubsub.endpoint)
                .setCredentialsProvider(NOBODY)
                .build();
        String project = "projects/" + unique("rest");
        try (TopicAdminClient topics = TopicAdminClient.create(settings)) {
            Topic topic = topics.createTopic(project + "/topics/orders");
            Topic labelled = topic.toBuilder().putLabels("a", "b").build();
            assertThat(topics.updateTopic(labelled, mask("labels"))).isEqualTo(labelled);
            assertThat(topics.listTopics(project).iterateAll()).containsExactly(labelled);
            assertThat(topics.publish(topic.getName(), List.of(message("one").build()))
                            .getMessageIdsList())
                    .hasSize(1);
            topics.deleteTopic(topic.getName());
            assertThatThrownBy(() -> topics.getTopic(topic.getName())).isInstanceOf(NotFoundException.class);
        }
    }

    private Subscriber start(Subscriber.Builder builder) {
        Subscriber subscriber = builder.setChannelProvider(channel)
                .setCredentialsProvider(NOBODY)
                .build();
        subscriber.startAsync().awaitRunning();
        return subscriber;
    }

    private List<String> publish(String topic, int count, IntFunction<PubsubMessage.Builder> messages)
            throws Exception {
        Publisher publisher = Publisher.newBuilder(topic)
                .setChannelProvider(channel)
                .setCredentialsProvider(NOBODY)
                .setEnableMessageOrdering(true)
                .build();
        try {
            List<ApiFuture<String>> ids = IntStream.range(0, count)
                    .mapToObj(i -> publisher.publish(messages.apply(i).build()))
                    .toList();
            return ApiFutures.allAsList(ids).get();
        } finally {
            publisher.shutdown();
        }
    }
}
