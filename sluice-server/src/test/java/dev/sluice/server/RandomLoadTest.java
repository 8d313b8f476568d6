package dev.sluice.server;

import static dev.sluice.server.RawCalls.field;
import static dev.sluice.server.RawCalls.gzip;
import static dev.sluice.server.RawCalls.publishOf;
import static dev.sluice.server.RawCalls.repeat;
import static dev.sluice.server.RawCalls.utf8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.UnsafeByteOperations;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.SchemaServiceGrpc;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.ValidateMessageRequest;
import com.linecorp.armeria.client.ClientFactory;
import io.grpc.CallOptions;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Sends random large, deep and slow requests to a server with a small heap. Each must get a status, and a client with small
 * messages must be served throughout, with no retry. {@code -Dload.seed} and {@code -Dload.requests} vary the run.
 */
@Isolated // It keeps the processors busy, which would delay the other tests' deadlines.
class RandomLoadTest {
    private static final long SEED = Long.getLong("load.seed", 1);
    private static final int REQUESTS_EACH = Integer.getInteger("load.requests", 12);
    private static final int CLIENTS = 12;

    private final Queue<AutoCloseable> leftOpen = new ConcurrentLinkedQueue<>();
    private String topic;
    private String subscription;

    @Test
    @Timeout(900)
    void aSmallClientIsServedThroughout(@TempDir Path temp) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(CLIENTS);
        try (ServerProcess server = new ServerProcess(temp);
                Pubsub small = new Pubsub(server.endpoint)) {
            topic = small.topic();
            subscription = small.subscription(topic, s -> s.setAckDeadlineSeconds(10));
            String ownTopic = small.topic();
            String own = small.subscription(ownTopic);
            SplittableRandom seeds = new SplittableRandom(SEED);
            List<Future<?>> clients = new ArrayList<>();
            for (int i = 0; i < CLIENTS; i++) {
                SplittableRandom random = seeds.split();
                clients.add(threads.submit(() -> load(server.endpoint, random)));
            }

            try {
                do {
                    small.publish(ownTopic, "small");
                    small.ack(own, small.pullOne(own));
                } while (!clients.stream().allMatch(Future::isDone));
                for (Future<?> client : clients) {
                    client.get();
                }
                // The slow clients are still there, and must not keep a large publish out for good.
                byte[] large = publishOf(topic, field(2, field(1, new byte[9_900_000])));
                Awaiting.until(
                        () -> RawCalls.grpc(small.channel, PublisherGrpc.getPublishMethod(), large, CallOptions.DEFAULT)
                                .isOk());
            } finally {
                threads.shutdownNow();
                for (AutoCloseable client : leftOpen) {
                    client.close();
                }
                server.assertHealthy();
            }
        }
    }

    private boolean load(String endpoint, SplittableRandom random) throws Exception {
        Pubsub pubsub = new Pubsub(endpoint);
        leftOpen.add(pubsub);
        for (int i = 0; i < REQUESTS_EACH; i++) {
            int size = random.nextBoolean() ? random.nextInt(9_000_000, 9_900_000) : 1 << random.nextInt(10, 25);
            switch (random.nextInt(7)) {
                case 0, 1 -> overGrpc(pubsub, random, size);
                case 2, 3 -> overRest(endpoint, random, size);
                case 4 -> stallOverGrpc(endpoint, size, random.nextInt(size));
                case 5 -> stallOverRest(endpoint, size, random.nextInt(size));
                default -> {
                    TestStream neverReads = new TestStream(pubsub.channel, false);
                    neverReads.send(TestStream.opening(subscription).setStreamAckDeadlineSeconds(10));
                }
            }
        }
        return true;
    }

    private void overGrpc(Pubsub pubsub, SplittableRandom random, int size) {
        MethodDescriptor<?, ?> method = PublisherGrpc.getPublishMethod();
        byte[] request;
        switch (random.nextInt(7)) {
            case 0, 1 -> request = publishOf(topic, field(2, field(1, new byte[size])));
            case 2 -> request = publishOf(topic, repeat(field(2, new byte[0]), size / 2));
            case 3 -> request = publishOf(topic, repeat(new byte[] {0x7B}, size));
            case 4 -> request = publishOf(topic, repeat(field(2, repeat(field(2, field(1, utf8("k"))), 100)), 1000));
            case 5 -> {
                method = SubscriberGrpc.getAcknowledgeMethod();
                request = repeat(field(2, new byte[0]), Math.min(size / 2, 390_000));
            }
            default -> {
                method = SchemaServiceGrpc.getValidateMessageMethod();
                request = ValidateMessageRequest.newBuilder()
                        .setParent("projects/local")
                        .setSchema(Schema.newBuilder()
                                .setType(Schema.Type.PROTOCOL_BUFFER)
                                .setDefinition("syntax = \"proto3\"; message A { message B {} repeated B b = 1; }"))
                        .setEncoding(Encoding.BINARY)
                        .setMessage(UnsafeByteOperations.unsafeWrap(repeat(field(1, new byte[0]), size / 2)))
                        .build()
                        .toByteArray();
            }
        }
        CallOptions options =
                random.nextInt(4) == 0 ? CallOptions.DEFAULT.withCompression("gzip") : CallOptions.DEFAULT;

        Status status = RawCalls.grpc(pubsub.channel, method, request, options);

        assertThat(status.getCode())
                .as("seed %d: %s", SEED, status)
                .isIn(Status.Code.OK, Status.Code.INVALID_ARGUMENT, Status.Code.UNAVAILABLE);
        // A connection that was dropped would give UNAVAILABLE too, but with a cause.
        assertThat(status.getCause()).as("seed %d: %s", SEED, status).isNull();
    }

    private void overRest(String endpoint, SplittableRandom random, int size) throws Exception {
        String path = topic + ":publish";
        String body;
        switch (random.nextInt(8)) {
            case 0, 1 -> body = "{'messages':[{'data':'" + "AAAA".repeat(size / 3) + "'}]}";
            case 2 -> body = "{'messages':[" + "{},".repeat(size) + "{}]}";
            case 3 -> body = "{'messages':" + "[".repeat(size);
            case 4 -> body = "{\"messages\":[{\"attributes\":{\"k\":\"" + "é".repeat(size) + "\"}}]}";
            case 5 -> {
                path = subscription + ":pull";
                body = "{'maxMessages':'" + "9".repeat(size) + "'}";
            }
            default -> {
                path = subscription + ":pull";
                body = "{'maxMessages':1000,'returnImmediately':true}";
            }
        }

        var response = random.nextInt(4) == 0
                ? RawCalls.rest(endpoint, path, gzip(utf8(body)), "Content-Encoding", "gzip")
                : RawCalls.rest(endpoint, path, utf8(body));

        assertThat(response.statusCode()).as("seed %d", SEED).isIn(200, 400, 503);
    }

    private void stallOverGrpc(String endpoint, int declared, int sent) {
        ClientFactory connection = ClientFactory.builder().build();
        leftOpen.add(connection);
        var unused = RawCalls.beginPublish(connection, endpoint, declared, sent);
    }

    private void stallOverRest(String endpoint, int declared, int sent) throws IOException {
        Socket socket = new Socket(
                InetAddress.getLoopbackAddress(), URI.create("//" + endpoint).getPort());
        leftOpen.add(socket);
        socket.getOutputStream()
                .write(utf8("POST /v1/" + topic + ":publish HTTP/1.1\r\nHost: localhost\r\nContent-Length: " + declared
                        + "\r\n\r\n" + " ".repeat(Math.min(sent, 50_000))));
    }
}
