package dev.sluice.examples;

import dev.sluice.Sluice;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Posts each message to a web service, with no thread waiting for the reply. Arguments: HOST:PORT TOPIC URL. */
public final class Async {
    private Async() {}

    public static void main(String[] args) throws InterruptedException {
        HttpClient http = HttpClient.newHttpClient();
        try (var subscriber = Sluice.subscription("async")
                .kafka(args[0])
                .topics(args[1])
                .concurrency(500)
                .startAsync(message -> post(http, URI.create(args[2]), message.value()))) {
            subscriber.await();
        }
    }

    private static CompletionStage<?> post(HttpClient http, URI target, byte @Nullable [] body) {
        var request = HttpRequest.newBuilder(target)
                .timeout(Duration.ofSeconds(30))
                .POST(body == null ? HttpRequest.BodyPublishers.noBody() : HttpRequest.BodyPublishers.ofByteArray(body))
                .build();
        return http.sendAsync(request, HttpResponse.BodyHandlers.discarding()).thenAccept(response -> {
            if (response.statusCode() / 100 != 2) {
                throw new IllegalStateException(target + " answered " + response.statusCode());
            }
        });
    }
}
