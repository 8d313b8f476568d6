package dev.sluice.bench.soak;

import com.google.api.core.ApiFuture;
import com.google.api.core.ApiFutureCallback;
import com.google.api.core.ApiFutures;
import com.google.api.core.ApiService;
import com.google.api.gax.core.ExecutorProvider;
import com.google.api.gax.core.FixedExecutorProvider;
import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.GrpcTransportChannel;
import com.google.api.gax.retrying.RetrySettings;
import com.google.api.gax.rpc.FixedTransportChannelProvider;
import com.google.api.gax.rpc.TransportChannelProvider;
import com.google.cloud.pubsub.v1.AckResponse;
import com.google.cloud.pubsub.v1.MessageReceiverWithAckResponse;
import com.google.cloud.pubsub.v1.Publisher;
import com.google.cloud.pubsub.v1.Subscriber;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.bench.process.Parent;
import dev.sluice.bench.process.Task;
import dev.sluice.bench.process.Threads;
import dev.sluice.bench.soak.Event.Kind;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Google's Java client. Each server has a publisher and, for every pull subscription, a subscriber that know no other server. So
 * two thirds of them are forwarded, and a fault always hits some.
 */
record Clients(List<String> servers, String file, int rate, long seed) implements Task {
    /** All subscriptions are ordered. */
    static final List<String> PULLED =
            List.of("plain-a", "plain-b", "plain-c", "exactly-once-a", "exactly-once-b", "exactly-once-c");

    static final List<String> PUSHED = List.of("push-a", "push-b");
    static final List<String> EXPORTED = List.of("table_a", "table_b");

    /** The shortest that Google's client takes. Under exactly-once, a crash holds messages up for that long. */
    static final Duration LEASE = Duration.ofSeconds(10);

    private static final String TOPIC = topicName(Load.TOPIC);

    static String name(int server) {
        return "client" + server;
    }

    static String topicName(String id) {
        return "projects/local/topics/" + id;
    }

    static String subscriptionName(String id) {
        return "projects/local/subscriptions/" + id;
    }

    static ManagedChannel channel(String server) {
        return Grpc.newChannelBuilder(server, InsecureChannelCredentials.create())
                .maxInboundMetadataSize(4 << 20)
                .build();
    }

    static PubsubMessage message(int key, int sequence) {
        return PubsubMessage.newBuilder()
                .setOrderingKey(String.valueOf(key))
                .setData(ByteString.copyFromUtf8(String.valueOf(sequence)))
                .build();
    }

    static int key(PubsubMessage message) {
        return Integer.parseInt(message.getOrderingKey());
    }

    static int sequence(PubsubMessage message) {
        return Integer.parseInt(message.getData().toStringUtf8());
    }

    static void record(History history, Kind kind, String subscription, PubsubMessage message) {
        history.add(kind, subscription, key(message), sequence(message), message.getMessageId());
    }

    @Override
    public void run(Parent parent) throws Exception {
        ScheduledExecutorService pool = Executors.newScheduledThreadPool(8);
        ExecutorProvider threads = FixedExecutorProvider.create(pool);
        var endpoint = new PushEndpoint(new History(Path.of(file), "endpoint"));
        List<History> histories = new ArrayList<>();
        List<Publisher> publishers = new ArrayList<>();
        for (String server : servers) {
            ManagedChannel channel = channel(server);
            // Waiting out gRPC's own backoff after each fault would only make the run longer.
            var unused = pool.scheduleWithFixedDelay(channel::resetConnectBackoff, 0, 500, TimeUnit.MILLISECONDS);
            if (histories.isEmpty()) {
                create(channel, endpoint);
            }
            var history = new History(Path.of(file), name(histories.size()));
            histories.add(history);
            var transport = FixedTransportChannelProvider.create(GrpcTransportChannel.create(channel));
            PULLED.forEach(subscription -> subscribe(subscription, transport, threads, history));
            publishers.add(publisher(transport, threads));
        }
        try (var publishing = Threads.run(running -> Load.pace(
                rate,
                seed,
                running,
                (key, sequence) -> publish(publishers.get(key % Fleet.SIZE), key, sequence, histories.get(0))))) {
            parent.send("started");
            parent.awaitStop();
        }
        publishers.forEach(Publisher::shutdown);
        parent.send("all is published");
        Thread.sleep(Long.MAX_VALUE);
    }

    private static void create(ManagedChannel channel, PushEndpoint endpoint) {
        PublisherGrpc.newBlockingStub(channel)
                .createTopic(Topic.newBuilder().setName(TOPIC).build());
        Stream.of(
                        PULLED.stream().map(id -> subscription(id).setEnableExactlyOnceDelivery(isExactlyOnce(id))),
                        PUSHED.stream().map(id -> subscription(id).setPushConfig(endpoint.config(id))),
                        EXPORTED.stream().map(id -> subscription(id).setBigqueryConfig(Tables.config(id))))
                .flatMap(Function.identity())
                .forEach(each -> SubscriberGrpc.newBlockingStub(channel).createSubscription(each.build()));
    }

    private static Subscription.Builder subscription(String id) {
        return Subscription.newBuilder()
                .setName(subscriptionName(id))
                .setTopic(TOPIC)
                .setEnableMessageOrdering(true);
    }

    private static Publisher publisher(TransportChannelProvider transport, ExecutorProvider threads)
            throws IOException {
        return Publisher.newBuilder(TOPIC)
                .setChannelProvider(transport)
                .setCredentialsProvider(NoCredentialsProvider.create())
                .setExecutorProvider(threads)
                .setEnableMessageOrdering(true)
                .setRetrySettings(RetrySettings.newBuilder()
                        .setInitialRetryDelayDuration(Duration.ofMillis(100))
                        .setRetryDelayMultiplier(2)
                        .setMaxRetryDelayDuration(Duration.ofSeconds(1))
                        .setInitialRpcTimeoutDuration(Duration.ofSeconds(30))
                        .setMaxRpcTimeoutDuration(Duration.ofSeconds(30))
                        .setTotalTimeoutDuration(Fleet.PATIENCE)
                        .build())
                .build();
    }

    private static void publish(Publisher publisher, int key, int sequence, History history) {
        ApiFuture<String> id = publisher.publish(message(key, sequence));
        whenDone(id, history, confirmed -> history.add(Kind.SENT, Event.NONE, key, sequence, confirmed));
    }

    private static void subscribe(
            String subscription, TransportChannelProvider transport, ExecutorProvider threads, History history) {
        MessageReceiverWithAckResponse receiver = (message, reply) -> {
            record(history, Kind.BEGAN, subscription, message);
            record(history, Kind.DONE, subscription, message);
            whenDone(reply.ack(), history, response -> {
                if (isExactlyOnce(subscription) && response == AckResponse.SUCCESSFUL) {
                    record(history, Kind.CONFIRMED, subscription, message);
                }
            });
        };
        Subscriber subscriber = Subscriber.newBuilder(subscriptionName(subscription), receiver)
                .setChannelProvider(transport)
                .setCredentialsProvider(NoCredentialsProvider.create())
                .setExecutorProvider(threads)
                .setSystemExecutorProvider(threads)
                .setMinDurationPerAckExtensionDuration(LEASE.minusSeconds(1))
                .setMaxDurationPerAckExtensionDuration(LEASE)
                .build();
        subscriber.addListener(
                new ApiService.Listener() {
                    @Override
                    public void failed(ApiService.State from, Throwable failure) {
                        history.add(Kind.BROKE, subscription, "the subscriber gave up: " + failure);
                    }
                },
                Runnable::run);
        subscriber.startAsync().awaitRunning();
    }

    private static <T> void whenDone(ApiFuture<T> future, History history, Consumer<T> action) {
        ApiFutures.addCallback(
                future,
                new ApiFutureCallback<T>() {
                    @Override
                    public void onSuccess(T result) {
                        action.accept(result);
                    }

                    @Override
                    public void onFailure(Throwable failure) {
                        history.add(Kind.BROKE, Event.NONE, "a call failed for good: " + failure);
                    }
                },
                Runnable::run);
    }

    private static boolean isExactlyOnce(String id) {
        return id.startsWith("exactly-once");
    }
}
