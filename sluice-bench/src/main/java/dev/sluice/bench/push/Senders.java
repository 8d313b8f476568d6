package dev.sluice.bench.push;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.protobuf.Timestamp;
import com.google.pubsub.v1.ModifyPushConfigRequest;
import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import com.linecorp.armeria.client.WebClient;
import com.linecorp.armeria.client.grpc.GrpcClients;
import com.linecorp.armeria.common.AggregatedHttpResponse;
import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpMethod;
import com.linecorp.armeria.common.MediaType;
import com.linecorp.armeria.common.RequestHeaders;
import dev.sluice.bench.library.Clients;
import dev.sluice.bench.library.Stamp;
import dev.sluice.server.SluiceServer;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.TopicPartition;

/** The contenders that post. All use the HTTP client that Sluice does, and send requests of one size. */
final class Senders {
    private static final String SUBSCRIPTION = "projects/local/subscriptions/pushed";
    private static final int PARTITIONS = 8;
    private static final RequestHeaders POST = RequestHeaders.builder(HttpMethod.POST, "/")
            .contentType(MediaType.JSON)
            .build();

    private Senders() {}

    static AutoCloseable sluice(Delivering job) {
        SluiceServer server =
                SluiceServer.builder().kafka(job.topic().kafka()).port(0).start();
        var api = GrpcClients.newClient("http://" + server.endpoint(), SubscriberGrpc.SubscriberBlockingStub.class);
        api.createSubscription(Subscription.newBuilder()
                .setName(SUBSCRIPTION)
                .setTopic("projects/local/topics/" + job.topic().topic())
                .setEnableMessageOrdering(job.ordered())
                .build());
        api.seek(SeekRequest.newBuilder()
                .setSubscription(SUBSCRIPTION)
                .setTime(Timestamp.getDefaultInstance())
                .build());
        api.modifyPushConfig(ModifyPushConfigRequest.newBuilder()
                .setSubscription(SUBSCRIPTION)
                .setPushConfig(PushConfig.newBuilder().setPushEndpoint(job.url()))
                .build());
        return server;
    }

    /** The ceiling: no Kafka and no JSON, only a new stamp in a copy of one body. */
    static AutoCloseable fromMemory(Delivering job, int atOnce) {
        FromMemory sender = new FromMemory(client(job), job.topic().messages());
        for (int i = 0; i < atOnce; i++) {
            sender.sendNext();
        }
        return sender::stop;
    }

    /** The usual way to keep order: a thread for each partition, which waits for each reply. */
    static AutoCloseable consumerPerPartition(Delivering job) {
        WebClient client = client(job);
        AtomicBoolean stopped = new AtomicBoolean();
        for (int partition = 0; partition < PARTITIONS; partition++) {
            TopicPartition own = new TopicPartition(job.topic().topic(), partition);
            new Thread(() -> {
                        try (var consumer = Clients.consumer(job.topic().kafka(), Map.of())) {
                            consumer.assign(List.of(own));
                            while (!stopped.get()) {
                                consumer.poll(Duration.ofMillis(100))
                                        .forEach(record -> post(client, wrap(record.value()))
                                                .join());
                            }
                        }
                    })
                    .start();
        }
        return () -> stopped.set(true);
    }

    private static WebClient client(Delivering job) {
        return WebClient.of("h1c://127.0.0.1:" + job.port());
    }

    private static CompletableFuture<AggregatedHttpResponse> post(WebClient client, byte[] body) {
        return client.execute(POST, HttpData.wrap(body)).aggregate();
    }

    private static byte[] wrap(byte[] value) {
        return ("{\"message\":{" + Endpoint.DATA + Base64.getEncoder().encodeToString(value)
                        + "\",\"messageId\":\"10000000000\",\"message_id\":\"10000000000\",\"orderingKey\":\"key-10000\","
                        + "\"publishTime\":\"2026-01-01T00:00:00.001Z\",\"publish_time\":\"2026-01-01T00:00:00.001Z\"},"
                        + "\"subscription\":\"" + SUBSCRIPTION + "\"}")
                .getBytes(US_ASCII);
    }

    private static final class FromMemory {
        private final byte[] template = wrap(new byte[100]);
        private final int dataAt = new String(template, US_ASCII).indexOf(Endpoint.DATA) + Endpoint.DATA.length();
        private final AtomicInteger next = new AtomicInteger();
        private final WebClient client;
        private final int messages;

        FromMemory(WebClient client, int messages) {
            this.client = client;
            this.messages = messages;
        }

        @SuppressWarnings("FutureReturnValueIgnored") // The endpoint keeps the count.
        void sendNext() {
            int number = next.getAndIncrement();
            if (number < messages) {
                byte[] stamp = new byte[Stamp.BYTES];
                Stamp.write(stamp, number, Stamp.NONE, false);
                byte[] body = template.clone();
                System.arraycopy(Base64.getEncoder().encode(stamp), 0, body, dataAt, Endpoint.STAMP_CHARACTERS);
                post(client, body).whenComplete((response, failure) -> sendNext());
            }
        }

        void stop() {
            next.set(messages);
        }
    }
}
