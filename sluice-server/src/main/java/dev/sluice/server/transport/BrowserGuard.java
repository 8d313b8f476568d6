package dev.sluice.server.transport;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import dev.sluice.server.api.ApiException;
import io.grpc.Status.Code;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps web pages from driving the server through the user's browser. Another site's page gives itself away by its
 * Origin, and one whose name was made to resolve to this server by its Host. The second gets nowhere against TLS, since
 * the certificate is not for its name, or against tokens, since it has none.
 *
 * @param exposed whether the server listens beyond loopback
 * @param names the host names that the operator has given the server
 */
public record BrowserGuard(boolean tls, boolean tokens, boolean exposed, List<String> names) {
    /** Throws the refusal, if there is one. */
    void check(String authority, @Nullable String origin, boolean http2) {
        // No browser speaks HTTP/2 without TLS, so gRPC clients may know an exposed server by any name.
        if (!(tls || tokens || (exposed && http2) || isOwn(authority))) {
            throw denied("The Host header must name this machine, as localhost or the advertised address does, but is '"
                    + authority + "'.");
        }
        // A server without TLS may stand behind a proxy that has it.
        if (origin != null
                && !origin.equalsIgnoreCase("https://" + authority)
                && (tls || !origin.equalsIgnoreCase("http://" + authority))) {
            throw denied("Pages from '" + origin + "' may not call this server.");
        }
    }

    /** No other site can own an address, or a name with no dot, such as a container's. */
    private boolean isOwn(String authority) {
        String host;
        try {
            host = HostAndPort.fromString(authority).getHost();
        } catch (IllegalArgumentException malformed) {
            return false;
        }
        if (host.equalsIgnoreCase("localhost") || names.stream().anyMatch(host::equalsIgnoreCase)) {
            return true;
        }
        return InetAddresses.isInetAddress(host)
                ? exposed || InetAddresses.forString(host).isLoopbackAddress()
                : exposed && !host.contains(".");
    }

    private static ApiException denied(String message) {
        return new ApiException(Code.PERMISSION_DENIED, message);
    }
}
