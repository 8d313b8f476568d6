package dev.sluice.server.sink.push;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.net.HostAndPort;
import com.linecorp.armeria.client.Endpoint;
import com.linecorp.armeria.common.RequestTarget;
import dev.sluice.server.api.Fields;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Objects;

/**
 * A push endpoint's URL, checked.
 *
 * @param authority as the Host header gives it
 * @param target the path and query
 */
record PushUrl(boolean secure, String authority, String host, int port, String target) {
    private static final String FIELD = "push_config.push_endpoint";
    private static final int MAX_BYTES = 4096;

    /** Refuses a bad one without quoting more than its host, because the rest often holds a secret. */
    static PushUrl parse(String text) {
        Fields.atMostBytes(FIELD, text.length(), MAX_BYTES);
        URI uri;
        try {
            uri = new URI(new URI(text).toASCIIString());
        } catch (URISyntaxException e) {
            throw invalid(FIELD, "is not a URL: " + e.getReason() + " at character " + (e.getIndex() + 1));
        }
        boolean secure = "https".equalsIgnoreCase(uri.getScheme());
        String authority = uri.getRawAuthority();
        if (authority == null || !(secure || "http".equalsIgnoreCase(uri.getScheme()))) {
            throw invalid(FIELD, "must begin with http:// or https:// and a host");
        }
        if (authority.contains("@") || uri.getRawFragment() != null) {
            throw invalid(FIELD, "may not have a user name, a password or a #fragment");
        }
        String target = (uri.getRawPath().isEmpty() ? "/" : uri.getRawPath())
                + (uri.getRawQuery() == null ? "" : "?" + uri.getRawQuery());
        if (target.startsWith("//") || RequestTarget.forClient(target) == null) {
            throw invalid(FIELD, "has a path that cannot be sent");
        }
        HostAndPort server = server(authority, secure ? 443 : 80);
        return new PushUrl(secure, authority, server.getHost(), server.getPort(), target);
    }

    /** {@link URI} does not split an authority with an underscore, which the names of containers often have. */
    private static HostAndPort server(String authority, int defaultPort) {
        try {
            HostAndPort server =
                    HostAndPort.fromString(authority).requireBracketsForIPv6().withDefaultPort(defaultPort);
            AddressGuard.refusal(server.getHost()).ifPresent(reason -> {
                throw invalid(FIELD, "is refused, because " + server.getHost() + " " + reason);
            });
            Objects.requireNonNull(Endpoint.of(server.getHost(), server.getPort()));
            return server;
        } catch (IllegalArgumentException e) {
            throw invalid(FIELD, "has a malformed host or port: " + authority);
        }
    }
}
