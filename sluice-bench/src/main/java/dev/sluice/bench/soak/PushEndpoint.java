package dev.sluice.bench.soak;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.pubsub.v1.PushConfig;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.sluice.bench.soak.Event.Kind;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;

/** Records what is pushed to it, and refuses one request in a hundred. A request's path names its subscription. */
final class PushEndpoint implements AutoCloseable {
    private final History history;
    private final HttpServer server;
    // A sender that freezes in the middle of a request must not hold up the others.
    private final ExecutorService threads = Executors.newCachedThreadPool();

    PushEndpoint(History history) throws IOException {
        this.history = history;
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 1000);
        server.setExecutor(threads);
        server.createContext("/", this::handle);
        server.start();
    }

    PushConfig config(String subscription) {
        return PushConfig.newBuilder()
                .setPushEndpoint("http://127.0.0.1:" + server.getAddress().getPort() + "/" + subscription)
                .setNoWrapper(PushConfig.NoWrapper.newBuilder().setWriteMetadata(true))
                .build();
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
    }

    private void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            String subscription = exchange.getRequestURI().getPath().substring(1);
            int key = Integer.parseInt(exchange.getRequestHeaders().getFirst("x-goog-pubsub-ordering-key"));
            String id = exchange.getRequestHeaders().getFirst("x-goog-pubsub-message-id");
            int sequence = Integer.parseInt(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
            boolean refused = ThreadLocalRandom.current().nextInt(100) == 0;
            // An old owner's request may meet the new owner's, which would look like two calls of a key in one process.
            synchronized (this) {
                history.add(Kind.BEGAN, subscription, key, sequence, id);
                history.add(refused ? Kind.THREW : Kind.DONE, subscription, key, sequence, id);
            }
            exchange.sendResponseHeaders(refused ? 500 : 204, -1);
        }
    }
}
