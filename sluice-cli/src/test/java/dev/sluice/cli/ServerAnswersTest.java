package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** What the command makes of answers that a real server gives only when something breaks. */
class ServerAnswersTest {
    @Test
    void aSeekWhoseAnswerIsLostIsNotSentAgainNorCalledFailed() throws IOException {
        AtomicInteger seeks = new AtomicInteger();
        Run run = against("subscription seek billing --ago 2h", exchange -> {
            exchange.getRequestBody().readAllBytes();
            seeks.incrementAndGet();
            exchange.close();
        });
        assertThat(seeks).hasValue(1);
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.err()).contains("Check whether the command took effect");
    }

    @Test
    void aSeekWithNoTokenIsToldToGiveOne() throws IOException {
        Run run = against("subscription seek billing --end", exchange -> {
            exchange.getResponseHeaders().add("WWW-Authenticate", "Bearer");
            answer(exchange, 401, "{}");
        });
        assertThat(run.err()).contains("wants a token");
    }

    @Test
    void aBacklogThatTheServerCouldNotLookUpIsNotShownAsZero() throws IOException {
        HttpHandler unmeasured =
                exchange -> answer(exchange, 200, "{'needsAction': true, 'summary': {'health': 'NEEDS_ACTION'}}");
        assertThat(against("doctor billing", unmeasured).out()).contains("Unacked messages: unknown.");
        assertThat(against("subscription describe billing", unmeasured).out()).containsPattern("backlog +unknown");

        HttpHandler empty = exchange -> answer(exchange, 200, "{'summary': {'health': 'HEALTHY', 'backlog': '0'}}");
        assertThat(against("doctor billing", empty).out()).contains("Unacked messages: 0.");
    }

    @Test
    void theSettingsAreShownEvenIfTheStatusIsUnavailable() throws IOException {
        HttpHandler noStatus = exchange -> {
            if (exchange.getRequestURI().getPath().endsWith(":status")) {
                answer(exchange, 503, "{'error': {'status': 'UNAVAILABLE', 'message': 'Its owner does not answer.'}}");
            } else {
                answer(exchange, 200, "{'name': 'billing', 'ackDeadlineSeconds': 42}");
            }
        };

        Run run = against("subscription describe billing", noStatus);
        assertThat(run.out()).containsPattern("ackDeadlineSeconds +42").doesNotContain("backlog");
        assertThat(run.err()).contains("Its owner does not answer.");
        assertThat(run.status()).isEqualTo(1);
        assertThat(against("subscription describe billing --json", noStatus).out())
                .contains("ackDeadlineSeconds")
                .doesNotContain("status");
    }

    private static Run against(String line, HttpHandler handler) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", handler);
        server.start();
        try {
            return Run.sluice(
                    line + " --server 127.0.0.1:" + server.getAddress().getPort());
        } finally {
            server.stop(0);
        }
    }

    private static void answer(HttpExchange exchange, int status, String json) throws IOException {
        byte[] body = json.replace('\'', '"').getBytes(UTF_8);
        exchange.getRequestBody().readAllBytes();
        exchange.sendResponseHeaders(status, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }
}
