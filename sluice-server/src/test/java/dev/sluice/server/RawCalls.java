package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import com.google.protobuf.UnsafeByteOperations;
import com.google.pubsub.v1.PublisherGrpc;
import com.linecorp.armeria.client.ClientFactory;
import com.linecorp.armeria.client.WebClient;
import com.linecorp.armeria.common.AggregatedHttpResponse;
import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpMethod;
import com.linecorp.armeria.common.HttpRequestWriter;
import com.linecorp.armeria.common.RequestHeaders;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.zip.GZIPOutputStream;

/** Calls whose bytes a test writes itself. */
final class RawCalls {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private static final MethodDescriptor.Marshaller<byte[]> AS_IS = new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(byte[] value) {
            return new ByteArrayInputStream(value);
        }

        @Override
        public byte[] parse(InputStream response) {
            return new byte[0];
        }
    };

    private RawCalls() {}

    static Status grpc(Channel channel, MethodDescriptor<?, ?> method, byte[] request, CallOptions options) {
        try {
            ClientCalls.blockingUnaryCall(
                    channel,
                    method.toBuilder(AS_IS, AS_IS).build(),
                    options.withDeadlineAfter(Pubsub.PATIENCE),
                    request);
            return Status.OK;
        } catch (StatusRuntimeException e) {
            return e.getStatus();
        }
    }

    static HttpResponse<String> rest(String endpoint, String path, byte[] body, String... headers)
            throws IOException, InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://" + endpoint + "/v1/" + path))
                .timeout(Pubsub.PATIENCE)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(body)));
        if (headers.length > 0) {
            request.headers(headers);
        } else {
            request.POST(HttpRequest.BodyPublishers.fromPublisher(
                    HttpRequest.BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(body)), body.length));
        }
        return HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    /** Announces a gRPC publish of some length, sends only part of it, and leaves the call open. */
    static CompletableFuture<AggregatedHttpResponse> beginPublish(
            ClientFactory connection, String endpoint, int declared, int sent) {
        HttpRequestWriter request = com.linecorp.armeria.common.HttpRequest.streaming(RequestHeaders.of(
                HttpMethod.POST,
                "/" + PublisherGrpc.getPublishMethod().getFullMethodName(),
                "content-type",
                "application/grpc"));
        request.write(HttpData.wrap(
                ByteBuffer.allocate(5 + sent).put((byte) 0).putInt(declared).array()));
        return WebClient.builder("h2c://" + endpoint)
                .factory(connection)
                .responseTimeoutMillis(0)
                .build()
                .execute(request)
                .aggregate();
    }

    /** A Protobuf field that holds these bytes. */
    static byte[] field(int number, byte[] value) {
        ByteString bytes = UnsafeByteOperations.unsafeWrap(value);
        return UnknownFieldSet.newBuilder()
                .addField(
                        number,
                        UnknownFieldSet.Field.newBuilder()
                                .addLengthDelimited(bytes)
                                .build())
                .build()
                .toByteArray();
    }

    /** A publish to this topic, whose other fields are these bytes. */
    static byte[] publishOf(String topic, byte[] rest) {
        return Bytes.concat(field(1, utf8(topic)), rest);
    }

    static byte[] repeat(byte[] piece, int times) {
        byte[] whole = new byte[piece.length * times];
        for (int at = 0; at < whole.length; at += piece.length) {
            System.arraycopy(piece, 0, whole, at, piece.length);
        }
        return whole;
    }

    static byte[] utf8(String text) {
        return text.getBytes(UTF_8);
    }

    static byte[] gzip(byte[] plain) throws IOException {
        ByteArrayOutputStream compressed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(compressed)) {
            out.write(plain);
        }
        return compressed.toByteArray();
    }
}
