package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.pubsub.v1.ModifyPushConfigRequest;
import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.Subscription;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.UnaryOperator;

/** An HTTP endpoint on loopback that records what it is sent. */
final class PushEndpoint implements AutoCloseable {
    private final List<Request> requests = new CopyOnWriteArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer server;

    /** Gives the status, and may set headers or block. */
    interface Behaviour {
        int answer(Request request) throws Exception;
    }

    @SuppressWarnings("ArrayRecordComponent") // Requests are read, and never compared.
    record Request(HttpExchange exchange, byte[] body, long nanos) {
        JsonNode json() {
            try {
                return new ObjectMapper().readTree(body);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        /** The data of a wrapped message. */
        String text() {
            return new String(
                    Base64.getDecoder().decode(json().at("/message/data").asText()), UTF_8);
        }

        String header(String name) {
            return exchange.getRequestHeaders().getFirst(name);
        }

        Duration after(Request earlier) {
            return Duration.ofNanos(nanos - earlier.nanos);
        }
    }

    PushEndpoint() throws IOException {
        this(request -> 204);
    }

    PushEndpoint(Behaviour behaviour) throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 1000);
        server.setExecutor(threads);
        server.createContext("/", exchange -> {
            try (exchange) {
                Request request =
                        new Request(exchange, exchange.getRequestBody().readAllBytes(), System.nanoTime());
                requests.add(request);
                int status = behaviour.answer(request);
                if (exchange.getResponseCode() < 0) {
                    exchange.sendResponseHeaders(status, -1);
                }
            } catch (Exception e) {
                throw new IOException(e);
            }
        });
        server.start();
    }

    static void modify(Pubsub pubsub, String subscription, PushConfig.Builder config) {
        pubsub.subscriber.modifyPushConfig(ModifyPushConfigRequest.newBuilder()
                .setSubscription(subscription)
                .setPushConfig(config)
                .build());
    }

    String url() {
        return "http://localhost:" + server.getAddress().getPort() + "/push%7e?token=a%20b%2f;c";
    }

    PushConfig.Builder config() {
        return PushConfig.newBuilder().setPushEndpoint(url());
    }

    String subscribe(Pubsub pubsub, String topic) {
        return subscribe(pubsub, topic, settings -> settings);
    }

    String subscribe(Pubsub pubsub, String topic, UnaryOperator<Subscription.Builder> more) {
        return pubsub.subscription(topic, settings -> more.apply(settings.setPushConfig(config())));
    }

    /** Waits until there are at least this many. */
    List<Request> await(int count) {
        until(() -> requests.size() >= count);
        return List.copyOf(requests);
    }

    List<String> texts() {
        return requests.stream().map(Request::text).toList();
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
    }
}
