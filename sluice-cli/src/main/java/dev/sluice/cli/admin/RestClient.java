package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.cli.terminal.CommandFailure;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import org.jspecify.annotations.Nullable;

/** Calls a server's REST API, and turns its errors into plain failures. */
final class RestClient {
    private static final int CONNECT_TIMEOUT_MS = 10_000;
    private static final int READ_TIMEOUT_MS = 60_000;

    private final ObjectMapper mapper = new ObjectMapper();
    private final String server;

    RestClient(String server) {
        this.server = server;
    }

    JsonNode call(String method, String path, @Nullable String query, @Nullable Object body) {
        try {
            var connection = (HttpURLConnection) address(path, query).toURL().openConnection(Proxy.NO_PROXY);
            connection.setConnectTimeout(CONNECT_TIMEOUT_MS);
            connection.setReadTimeout(READ_TIMEOUT_MS);
            connection.setRequestMethod(method);
            if (body != null) {
                connection.setDoOutput(true);
                connection.setRequestProperty("Content-Type", "application/json");
                try (OutputStream out = connection.getOutputStream()) {
                    mapper.writeValue(out, body);
                }
            }
            return read(connection);
        } catch (IOException e) {
            throw new CommandFailure(
                    "No Sluice server answers at " + server
                            + ". Start one with 'sluice serve', or name one with --server.",
                    e);
        }
    }

    private JsonNode read(HttpURLConnection connection) throws IOException {
        int status = connection.getResponseCode();
        boolean failed = status != HttpURLConnection.HTTP_OK;
        try (InputStream in = failed ? connection.getErrorStream() : connection.getInputStream()) {
            JsonNode reply = in == null ? mapper.missingNode() : mapper.readTree(in);
            if (failed) {
                throw new CommandFailure(reply.at("/error/message").asText("The server answered " + status));
            }
            return reply;
        }
    }

    private URI address(String path, @Nullable String query) {
        try {
            return new URI("http", server, path, query, null).parseServerAuthority();
        } catch (URISyntaxException e) {
            throw new CommandFailure("--server must be HOST:PORT, but is '" + server + "'", e);
        }
    }
}
