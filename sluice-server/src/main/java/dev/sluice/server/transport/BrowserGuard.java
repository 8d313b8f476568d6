package dev.sluice.server.transport;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import dev.sluice.server.api.ApiException;
import io.grpc.Status.Code;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Keeps web pages from driving the server through the user's browser. Another site's page gives itself away by its
 * Origin, and one whose name was made to resolve to loopback by its Host.
 */
final class BrowserGuard {
    private BrowserGuard() {}

    /** Why the request is refused, if it is. */
    static Optional<ApiException> refusal(String authority, @Nullable String origin) {
        if (!isLoopback(authority)) {
            return denied("The Host header must name this machine, as localhost does, but is '" + authority + "'.");
        }
        if (origin != null && !origin.equalsIgnoreCase("http://" + authority)) {
            return denied("Pages from '" + origin + "' may not call this server.");
        }
        return Optional.empty();
    }

    private static Optional<ApiException> denied(String message) {
        return Optional.of(new ApiException(Code.PERMISSION_DENIED, message));
    }

    private static boolean isLoopback(String authority) {
        String host;
        try {
            host = HostAndPort.fromString(authority).getHost();
        } catch (IllegalArgumentException malformed) {
            return false;
        }
        return InetAddresses.isInetAddress(host)
                ? InetAddresses.forString(host).isLoopbackAddress()
                : host.equalsIgnoreCase("localhost");
    }
}
