package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.PushConfig;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Push to endpoints whose replies are odd, or that limit a request's headers. */
@ExtendWith(SharedServer.class)
class PushHeadersTest {
    private static final String OK = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";

    @Test
    void aSuccessStatusAcksWhateverFollows(Pubsub pubsub) throws Exception {
        String huge = "x".repeat(200_000);
        List<String> replies = List.of(
                "HTTP/1.1 200 OK\r\nConnection: close\r\nSet-Cookie: " + "x".repeat(9000) + "\r\n\r\n",
                "HTTP/1.1 200 OK\r\nSet-Cookie: " + huge + "\r\n\r\n",
                "HTTP/1.1 200 " + huge + "\r\n\r\n",
                "HTTP/1.1 201 Created\r\nnot a header\r\n\r\n",
                "HTTP/1.1 202 Accepted\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
                "HTTP/1.0 200 OK\nContent-Length: 0\n\n",
                "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnot a chunk\r\n",
                "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\nCut: o",
                OK);
        try (var endpoint = new RawEndpoint(request -> replies.get(Integer.parseInt(request.body())))) {
            String topic = pubsub.topic();
            String name = endpoint.subscribe(pubsub, topic);
            String[] texts =
                    IntStream.range(0, replies.size()).mapToObj(String::valueOf).toArray(String[]::new);
            pubsub.publishKeyed(topic, "k", texts);
            until(() -> endpoint.requests.size() >= texts.length);
            assertThat(endpoint.requests).map(RawRequest::body).containsExactly(texts);
            pubsub.delete(name);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "HTTP/1.1 500 Error\r\nnot a header\r\n\r\nHTTP/1.1 200 OK\r\n\r\n",
                "HTTP/1.1 103 Early Hints\r\nHTTP/1.1 200 OK\r\n\r\n",
                "HTTP/1.1 2000\r\n",
                ""
            })
    void nothingButASuccessStatusAcks(String reply, Pubsub pubsub) throws Exception {
        String keptOpen = "HTTP/1.1 204 No Content\r\n\r\n";
        try (var endpoint = new RawEndpoint(request -> request.body().equals("good") ? keptOpen : reply)) {
            String topic = pubsub.topic();
            String name = endpoint.subscribe(pubsub, topic);
            pubsub.publishKeyed(topic, "k", "good", "bad", "never");
            until(() -> endpoint.requests.size() >= 3);
            assertThat(endpoint.requests).map(RawRequest::body).startsWith("good", "bad", "bad");
            pubsub.delete(name);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"HTTP/1.1 431 Too Large\r\n\r\n", "HTTP/1.1 400 Bad Request\r\n\r\n", ""})
    void headersThatAnEndpointRefusesAreCutUntilItTakesThem(String refusal, Pubsub pubsub) throws Exception {
        try (var endpoint = new RawEndpoint(request -> request.bytes() > 8192 ? refusal : OK)) {
            String topic = pubsub.topic();
            String name = endpoint.subscribe(pubsub, topic);
            PubsubMessage.Builder message = Pubsub.message("large").putAttributes("region", "eu");
            IntStream.range(0, 20).forEach(i -> message.putAttributes("a" + i, "x".repeat(1000)));
            pubsub.publish(topic, message);
            until(() -> endpoint.requests.stream().anyMatch(request -> request.bytes() <= 8192));

            List<RawRequest> requests = List.copyOf(endpoint.requests);
            assertThat(requests.get(0).bytes()).isGreaterThan(20_000);
            assertThat(requests.get(requests.size() - 1).headers()).contains("region: eu", "x-sluice-omitted: 15");
            pubsub.delete(name);
        }
    }

    /** Each row has the size of 40 attributes, and the first replies. A dash closes the connection. */
    @ParameterizedTest
    @CsvSource({"1, 500 400 400 400", "1, 500 - - -", "400, 500 400", "400, 500 -", "400, 500 413 413", "400, 500 - 400"
    })
    void otherFailuresCostNoAttribute(int size, String failures, Pubsub pubsub) throws Exception {
        Iterator<String> replies = Stream.of(failures.split(" "))
                .map(status -> status.equals("-") ? "" : "HTTP/1.1 " + status + " No\r\nConnection: close\r\n\r\n")
                .iterator();
        try (var endpoint = new RawEndpoint(request -> replies.hasNext() ? replies.next() : OK)) {
            String topic = pubsub.topic();
            String name = endpoint.subscribe(pubsub, topic);
            PubsubMessage.Builder message = Pubsub.message("whole");
            IntStream.range(0, 40).forEach(i -> message.putAttributes("attribute-" + i, "x".repeat(size)));
            pubsub.publish(topic, message);
            until(() -> endpoint.requests.size() > failures.split(" ").length);

            assertThat(endpoint.requests)
                    .map(request -> request.headers().stream()
                            .filter(header -> header.startsWith("attribute-"))
                            .count())
                    .containsOnly(40L);
            pubsub.delete(name);
        }
    }

    private record RawRequest(List<String> headers, String body) {
        int bytes() {
            return String.join("\r\n", headers).length();
        }
    }

    /** Sends any text as a reply, and then closes the connection unless that was a plain 204. */
    private static final class RawEndpoint implements AutoCloseable {
        final List<RawRequest> requests = new CopyOnWriteArrayList<>();
        private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());

        RawEndpoint(Function<RawRequest, String> replies) throws IOException {
            Thread thread = new Thread(() -> {
                while (!server.isClosed()) {
                    try (Socket socket = server.accept()) {
                        serve(socket, replies);
                    } catch (IOException closedByEitherSide) {
                        // The next connection is served, or the loop ends.
                    }
                }
            });
            thread.setDaemon(true);
            thread.start();
        }

        private void serve(Socket socket, Function<RawRequest, String> replies) throws IOException {
            var in = new BufferedReader(new InputStreamReader(socket.getInputStream(), ISO_8859_1));
            String reply;
            do {
                List<String> headers = new ArrayList<>();
                int length = 0;
                for (String line = in.readLine(); !"".equals(line); line = in.readLine()) {
                    if (line == null) {
                        return;
                    }
                    headers.add(line);
                    length = line.startsWith("content-length: ") ? Integer.parseInt(line.substring(16)) : length;
                }
                StringBuilder body = new StringBuilder();
                while (body.length() < length) {
                    body.append((char) in.read());
                }
                RawRequest request = new RawRequest(headers, body.toString());
                requests.add(request);
                reply = replies.apply(request);
                socket.getOutputStream().write(reply.getBytes(ISO_8859_1));
            } while (reply.equals("HTTP/1.1 204 No Content\r\n\r\n"));
        }

        String subscribe(Pubsub pubsub, String topic) {
            PushConfig.Builder config =
                    PushConfig.newBuilder().setPushEndpoint("http://127.0.0.1:" + server.getLocalPort());
            config.getNoWrapperBuilder().setWriteMetadata(true);
            return pubsub.subscription(
                    topic, settings -> settings.setPushConfig(config).setEnableMessageOrdering(true));
        }

        @Override
        public void close() throws IOException {
            server.close();
        }
    }
}
