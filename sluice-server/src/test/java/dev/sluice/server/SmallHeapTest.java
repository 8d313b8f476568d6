package dev.sluice.server;

import static dev.sluice.server.Pubsub.idOf;
import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.CreateSchemaRequest;
import com.google.pubsub.v1.DeleteSchemaRequest;
import com.google.pubsub.v1.ListSchemasRequest;
import com.google.pubsub.v1.ListSchemasResponse;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.SchemaView;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateTopicRequest;
import com.linecorp.armeria.client.ClientFactory;
import com.linecorp.armeria.common.AggregatedHttpResponse;
import com.sun.net.httpserver.HttpServer;
import io.grpc.CallOptions;
import io.grpc.Status;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;

/** Legal requests and records that together are far larger than the server's heap. One server must last through them all. */
@Isolated // It keeps the processors busy, which would delay the other tests' deadlines.
@Execution(ExecutionMode.SAME_THREAD)
@Timeout(300)
class SmallHeapTest {
    private static final int LARGE = 9_900_000;
    private static final Duration LONG = Duration.ofMinutes(3);

    private static ServerProcess server;

    private final Pubsub pubsub = new Pubsub(server.endpoint);
    private final String topic = pubsub.topic();
    private final List<String> subscriptions = new ArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @BeforeAll
    static void start(@TempDir Path temp) throws IOException {
        server = new ServerProcess(temp);
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @AfterEach
    void checkAndCleanUp() {
        try (pubsub) {
            threads.shutdownNow();
            server.assertHealthy();
            subscriptions.forEach(pubsub::delete);
        }
    }

    @Test
    void fortyPushSubscriptionsEachGetOneLargeMessageThoughFortyOthersKeepFailingIt() throws Exception {
        Set<String> pushed = ConcurrentHashMap.newKeySet();
        Set<String> failed = ConcurrentHashMap.newKeySet();
        HttpServer endpoint = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 100);
        endpoint.setExecutor(threads);
        endpoint.createContext("/", exchange -> {
            try (exchange) {
                String path = exchange.getRequestURI().getPath();
                boolean good = path.startsWith("/good");
                if (exchange.getRequestBody().transferTo(OutputStream.nullOutputStream()) > LARGE) {
                    (good ? pushed : failed).add(path);
                }
                exchange.sendResponseHeaders(good ? 204 : 500, -1);
            }
        });
        endpoint.start();
        try {
            for (int i = 0; i < 80; i++) {
                String url =
                        "http://127.0.0.1:" + endpoint.getAddress().getPort() + (i % 2 == 0 ? "/good" : "/bad") + i;
                subscriptions.add(pubsub.subscription(
                        topic, s -> s.setPushConfig(PushConfig.newBuilder().setPushEndpoint(url))));
            }

            pubsub.publish(topic, sized(LARGE));

            Awaiting.patiently().atMost(LONG).failFast(server::assertHealthy).until(() -> pushed.size() == 40);
            assertThat(failed).isNotEmpty();
            assertSmallClientIsServed();
        } finally {
            endpoint.stop(0);
        }
    }

    @Test
    void largeMessagesThatNobodyAcksOrReadsLeaveRoomForSmallOnes() {
        List<TestStream> streams = new ArrayList<>();
        for (int i = 0; i < 60; i++) {
            subscriptions.add(pubsub.subscription(topic));
            TestStream stream = new TestStream(pubsub.channel, false);
            stream.send(TestStream.opening(subscriptions.get(i)));
            streams.add(stream);
        }

        pubsub.publish(topic, sized(LARGE));

        Awaiting.patiently().during(Duration.ofSeconds(3)).untilAsserted(this::assertSmallClientIsServed);
        streams.forEach(TestStream::close);
    }

    @Test
    void aLargeMessageThatFindsTheMemoryFullHoldsUpNoOtherTopic() {
        List<TestStream> streams = new ArrayList<>();
        for (int i = 0; i < 40; i++) {
            subscriptions.add(pubsub.subscription(topic));
            streams.add(pubsub.stream(subscriptions.get(i)));
        }
        pubsub.publish(topic, sized(LARGE));
        String other = pubsub.topic();
        String quiet = pubsub.subscription(other);
        String late = pubsub.topic();
        subscriptions.addAll(List.of(quiet, pubsub.subscription(late)));
        streams.add(pubsub.stream(subscriptions.get(subscriptions.size() - 1)));

        try (TestStream small = pubsub.stream(quiet)) {
            Awaiting.patiently()
                    .ignoreExceptions()
                    .until(() -> !pubsub.publish(late, sized(LARGE)).isEmpty());
            // Each pause is long enough for the quiet topic's read to move to the consumer that all quiet topics share.
            Awaiting.patiently()
                    .pollInterval(Duration.ofSeconds(3))
                    .during(Duration.ofSeconds(5))
                    .untilAsserted(() -> {
                        pubsub.publish(other, "small");
                        small.ack(small.take(1));
                    });
        }
        streams.forEach(TestStream::close);
    }

    @Test
    void moreSubscriptionsThanFitTakeTurnsAtOneLargeMessage() throws Exception {
        List<Callable<Integer>> clients = new ArrayList<>();
        for (int i = 0; i < 60; i++) {
            String subscription = subscribe();
            clients.add(() -> {
                List<ReceivedMessage> received = Awaiting.patiently()
                        .atMost(LONG)
                        .ignoreExceptions()
                        .until(() -> pubsub.pullOnce(subscription, 1, Pubsub.PATIENCE), any -> !any.isEmpty());
                pubsub.ack(subscription, received);
                return received.get(0).getMessage().getData().size();
            });
        }
        pubsub.publish(topic, sized(LARGE));

        for (Future<Integer> size : threads.invokeAll(clients)) {
            assertThat(size.get()).isEqualTo(LARGE);
        }
    }

    @Test
    void aHundredPublishersOfLargeMessagesEachGetAStatusAndInTheEndSucceed() throws Exception {
        byte[] request =
                RawCalls.publishOf(topic, RawCalls.field(2, sized(LARGE).build().toByteArray()));
        Callable<Status.Code> publisher = () -> {
            try (Pubsub own = new Pubsub(server.endpoint)) {
                return RawCalls.grpc(own.channel, PublisherGrpc.getPublishMethod(), request, CallOptions.DEFAULT)
                        .getCode();
            }
        };

        List<Status.Code> codes = new ArrayList<>();
        for (Future<Status.Code> call : threads.invokeAll(Collections.nCopies(100, publisher))) {
            codes.add(call.get());
        }

        assertThat(codes).contains(Status.Code.OK).isSubsetOf(Status.Code.OK, UNAVAILABLE);
        Awaiting.until(() -> publisher.call() == Status.Code.OK);
    }

    @Test
    void uploadsThatStallAreRefusedOnceOthersNeedTheirMemory() {
        byte[] request =
                RawCalls.publishOf(topic, RawCalls.field(2, sized(LARGE).build().toByteArray()));
        try (ClientFactory connection = ClientFactory.builder().build()) {
            List<CompletableFuture<AggregatedHttpResponse>> stalled = IntStream.range(0, 10)
                    .mapToObj(i -> RawCalls.beginPublish(connection, server.endpoint, LARGE, 1000))
                    .toList();
            Awaiting.until(() -> stalled.stream().anyMatch(Future::isDone));

            Awaiting.until(
                    () -> RawCalls.grpc(pubsub.channel, PublisherGrpc.getPublishMethod(), request, CallOptions.DEFAULT)
                            .isOk());

            Awaiting.patiently()
                    .untilAsserted(() -> assertThat(stalled)
                            .filteredOn(Future::isDone)
                            .map(call -> call.join().headers())
                            .allMatch(headers -> headers.getInt("grpc-status") == UNAVAILABLE.value())
                            .anyMatch(headers -> headers.get("grpc-message").contains("too slowly")));
        }
    }

    @Test
    void recordsThatExpandToTwiceTheHeapAreAllDeliveredInOrder() throws Exception {
        String subscription = subscribe();
        produceCompressed(1200, i -> new ProducerRecord<>(idOf(topic), new byte[] {'k'}, new byte[900_000]));

        long last = 0;
        for (int received = 0; received < 1200; ) {
            List<ReceivedMessage> more = pubsub.pullOnce(subscription, 1000, Pubsub.PATIENCE);
            for (ReceivedMessage message : more) {
                assertThat(message.getMessage().getData().size()).isEqualTo(900_000);
                assertThat(Long.parseLong(message.getMessage().getMessageId())).isGreaterThan(last);
                last = Long.parseLong(message.getMessage().getMessageId());
            }
            received += more.size();
            pubsub.ack(subscription, more);
        }
    }

    @Test
    void recordsWhoseHeadersExpandAreDelivered() throws Exception {
        String subscription = subscribe();
        List<Header> headers = Collections.nCopies(40_000, new RecordHeader("", null));
        produceCompressed(100, i -> new ProducerRecord<>(idOf(topic), 0, (byte[]) null, (byte[]) null, headers));

        for (int received = 0; received < 100; ) {
            List<ReceivedMessage> more = pubsub.pullOnce(subscription, 1000, Pubsub.PATIENCE);
            received += more.size();
            pubsub.ack(subscription, more);
        }
    }

    @Test
    void aRecordThatCannotFitIsNamedAndASeekPassesIt() throws Exception {
        String subscription = subscribe();
        produceCompressed(1, i -> new ProducerRecord<>(idOf(topic), new byte[] {'k'}, new byte[200 << 20]));

        Awaiting.patiently()
                .untilAsserted(
                        () -> assertRefused(UNAVAILABLE, "record at offset 0", () -> pubsub.pullNow(subscription)));

        pubsub.seek(subscription, Timestamps.fromMillis(System.currentTimeMillis()));
        pubsub.publish(topic, "after it");
        pubsub.drain(subscription, "after it");
    }

    @Test
    void resourcesAreRefusedBeforeTheyFillTheHeapAndAreListedInPagesThatAClientTakes() {
        Schema large = Schema.newBuilder()
                .setType(Schema.Type.AVRO)
                .setDefinition("{\"type\": \"string\", \"doc\": \"" + "x".repeat(290_000) + "\"}")
                .build();
        List<String> made = new ArrayList<>();

        assertRefused(Status.Code.RESOURCE_EXHAUSTED, "heap", () -> {
            for (int i = 0; i < 200; i++) {
                CreateSchemaRequest request = CreateSchemaRequest.newBuilder()
                        .setParent("projects/local")
                        .setSchemaId("large-" + i)
                        .setSchema(large)
                        .build();
                made.add(pubsub.schemas.createSchema(request).getName());
            }
        });

        Topic labelled = Topic.newBuilder()
                .setName(topic)
                .putLabels("label", "x".repeat(60))
                .build();
        assertRefused(
                Status.Code.RESOURCE_EXHAUSTED,
                "heap",
                () -> pubsub.publisher.updateTopic(UpdateTopicRequest.newBuilder()
                        .setTopic(labelled)
                        .setUpdateMask(Pubsub.mask("labels"))
                        .build()));
        List<String> listed = new ArrayList<>();
        ListSchemasRequest.Builder list =
                ListSchemasRequest.newBuilder().setParent("projects/local").setView(SchemaView.FULL);
        do {
            ListSchemasResponse page = pubsub.schemas.listSchemas(list.build());
            assertThat(page.getSerializedSize()).isLessThan(4 << 20);
            page.getSchemasList().forEach(schema -> listed.add(schema.getName()));
            list.setPageToken(page.getNextPageToken());
        } while (!list.getPageToken().isEmpty());
        assertThat(listed).containsExactlyInAnyOrderElementsOf(made);
        made.forEach(name -> pubsub.schemas.deleteSchema(
                DeleteSchemaRequest.newBuilder().setName(name).build()));
        assertSmallClientIsServed();
    }

    private String subscribe() {
        subscriptions.add(pubsub.subscription(topic, s -> s.setEnableMessageOrdering(true)));
        return subscriptions.get(subscriptions.size() - 1);
    }

    private void assertSmallClientIsServed() {
        try (Pubsub small = new Pubsub(server.endpoint)) {
            String own = small.topic();
            String subscription = small.subscription(own);
            small.publish(own, "small");
            small.ack(subscription, small.pullOne(subscription));
            small.delete(subscription);
        }
    }

    private static PubsubMessage.Builder sized(int bytes) {
        return PubsubMessage.newBuilder().setData(UnsafeByteOperations.unsafeWrap(new byte[bytes]));
    }

    private static void produceCompressed(int count, IntFunction<ProducerRecord<byte[], byte[]>> record)
            throws Exception {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                server.kafka,
                "compression.type",
                "zstd",
                "max.request.size",
                256 << 20,
                "buffer.memory",
                256 << 20);
        try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            for (Future<?> sent : IntStream.range(0, count)
                    .mapToObj(record)
                    .map(producer::send)
                    .toList()) {
                sent.get();
            }
        }
    }
}
