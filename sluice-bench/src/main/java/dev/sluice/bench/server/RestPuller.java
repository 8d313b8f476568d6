package dev.sluice.bench.server;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.bench.process.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/** Threads that each call Pull and Acknowledge in turn, as JSON over HTTP/1.1. */
final class RestPuller {
    private static final int THREADS = 4;
    private static final ObjectMapper JSON = new ObjectMapper();

    private RestPuller() {}

    static AutoCloseable start(String endpoint, String subscription, int failingPercent) {
        String url = "http://" + endpoint + "/v1/" + subscription;
        return Threads.run(THREADS, Thread::new, running -> {
            while (running.getAsBoolean()) {
                List<String> acks = new ArrayList<>();
                List<String> nacks = new ArrayList<>();
                for (JsonNode message :
                        post(url + ":pull", Map.of("maxMessages", 1000)).path("receivedMessages")) {
                    boolean fails = ThreadLocalRandom.current().nextInt(100) < failingPercent;
                    (fails ? nacks : acks).add(message.path("ackId").asText());
                }
                if (!nacks.isEmpty()) {
                    post(url + ":modifyAckDeadline", Map.of("ackIds", nacks));
                }
                if (!acks.isEmpty()) {
                    post(url + ":acknowledge", Map.of("ackIds", acks));
                }
            }
        });
    }

    private static JsonNode post(String url, Map<String, ?> body) throws IOException {
        return post(url, JSON.writeValueAsBytes(body));
    }

    /** Empty once the subscription is deleted, which is how a waiting pull is ended. */
    static JsonNode post(String url, byte[] body) throws IOException {
        var call = (HttpURLConnection) URI.create(url).toURL().openConnection(Proxy.NO_PROXY);
        call.setDoOutput(true);
        call.setRequestProperty("Content-Type", "application/json");
        try (OutputStream out = call.getOutputStream()) {
            out.write(body);
        }
        if (call.getResponseCode() == HttpURLConnection.HTTP_NOT_FOUND) {
            return JSON.missingNode();
        }
        try (InputStream in = call.getInputStream()) {
            return JSON.readTree(in);
        }
    }
}
