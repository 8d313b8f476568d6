package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.cli.terminal.CommandFailure;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Calls a server's REST API, and turns its errors into readable failures. */
final class RestClient {
    private static final int CONNECT_TIMEOUT_MS = 10_000;

    /** A server waits 60 s for members to confirm a command, and its answer must arrive first. */
    private static final int READ_TIMEOUT_MS = 90_000;

    private final ObjectMapper mapper = new ObjectMapper();
    private final ServerEndpoint server;

    RestClient(ServerEndpoint server) {
        this.server = server;
    }

    JsonNode call(String method, String path, @Nullable String query, @Nullable Object body) {
        boolean changeSent = false;
        try {
            var connection = server.open(path, query);
            connection.setConnectTimeout(CONNECT_TIMEOUT_MS);
            connection.setReadTimeout(READ_TIMEOUT_MS);
            connection.setRequestMethod(method);
            byte[] content = body == null ? new byte[0] : mapper.writeValueAsBytes(body);
            if (body != null) {
                connection.setDoOutput(true);
                connection.setRequestProperty("Content-Type", "application/json");
            }
            if (method.equals("POST")) {
                // Otherwise Java sends it again if the connection breaks, and a second seek replays a second time.
                connection.setFixedLengthStreamingMode(content.length);
            }
            connection.connect();
            changeSent = !method.equals("GET");
            if (body != null) {
                try (OutputStream out = connection.getOutputStream()) {
                    out.write(content);
                }
            }
            return read(connection);
        } catch (SSLException e) {
            throw new CommandFailure(
                    "Cannot set up TLS with " + server + ". If its certificate is not from a public authority, give"
                            + " --ca-file. " + e.getMessage(),
                    e);
        } catch (IOException e) {
            if (changeSent) {
                throw new CommandFailure(
                        "No answer came from " + server
                                + ". Check whether the command took effect before you try again."
                                + " A server with TLS needs https://.",
                        e);
            }
            throw new CommandFailure(
                    "No Sluice server answers at " + server
                            + ". Start one with 'sluice serve', or name one with --server. One with TLS needs https://.",
                    e);
        }
    }

    private JsonNode read(HttpURLConnection connection) throws IOException {
        int status = connection.getResponseCode();
        boolean failed = status != HttpURLConnection.HTTP_OK;
        try (InputStream in = failed ? connection.getErrorStream() : connection.getInputStream()) {
            JsonNode reply = in == null ? mapper.missingNode() : mapper.readTree(in);
            if (status == HttpURLConnection.HTTP_UNAUTHORIZED) {
                throw new CommandFailure(server + (server.hasToken() ? " does not know this token" : " wants a token")
                        + ". Give one in SLUICE_TOKEN or with --token-file.");
            }
            if (failed) {
                String message = reply.at("/error/message").asText("The server answered " + status);
                boolean pending =
                        reply.at("/error/details").findValuesAsText("reason").contains("COMMAND_PENDING");
                throw pending ? CommandFailure.pending(message) : new CommandFailure(message);
            }
            return reply;
        }
    }
}
