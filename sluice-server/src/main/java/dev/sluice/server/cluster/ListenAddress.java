package dev.sluice.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.google.common.net.HostAndPort;
import java.io.UncheckedIOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.security.cert.CertificateEncodingException;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;

/**
 * Where a server takes calls.
 *
 * @param bound the socket that it listens on
 * @param advertised where the others reach that socket
 */
public record ListenAddress(InetSocketAddress bound, HostAndPort advertised, Optional<X509Certificate> certificate) {
    /** The SHA-256 of the certificate in hex, or empty without TLS. */
    String fingerprint() {
        try {
            return certificate.isEmpty()
                    ? ""
                    : Hashing.sha256().hashBytes(certificate.get().getEncoded()).toString();
        } catch (CertificateEncodingException e) {
            throw new IllegalArgumentException(e);
        }
    }

    /**
     * Names the socket, which only one process can have. So a server that finds its instance id in the group has a predecessor
     * that is dead, and may take its place without waiting.
     */
    String instanceId() {
        List<String> hosts = bound.getAddress().isAnyLocalAddress()
                ? addressesOfMachine()
                : List.of(bound.getAddress().getHostAddress());
        return "sluice-"
                + Hashing.sha256()
                        .hashString(advertised + " " + hosts + " " + bound.getPort(), UTF_8)
                        .toString()
                        .substring(0, 16);
    }

    private static List<String> addressesOfMachine() {
        try {
            // A machine's IPv6 addresses may change by the hour.
            return NetworkInterface.networkInterfaces()
                    .flatMap(NetworkInterface::inetAddresses)
                    .filter(Inet4Address.class::isInstance)
                    .map(InetAddress::getHostAddress)
                    .sorted()
                    .toList();
        } catch (SocketException e) {
            throw new UncheckedIOException(e);
        }
    }
}
