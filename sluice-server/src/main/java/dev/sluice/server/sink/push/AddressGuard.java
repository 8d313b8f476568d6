package dev.sluice.server.sink.push;

import com.google.common.net.InetAddresses;
import com.google.common.primitives.Ints;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Where a push may not go: to the services that hand a cloud machine its credentials. Pure functions. */
final class AddressGuard {
    private static final Set<String> METADATA_NAMES = Set.of(
            "metadata.google.internal", "metadata.goog", "instance-data.ec2.internal", "metadata.tencentyun.com");

    /** Those that are not link-local: Alibaba's, Azure's, Oracle's, Amazon's and Google's. */
    private static final Set<InetAddress> METADATA_ADDRESSES = Set.copyOf(Stream.of(
                    "100.100.100.200",
                    "168.63.129.16",
                    "192.0.0.192",
                    "fd00:c1::a9fe:a9fe",
                    "fd00:ec2::254",
                    "fd00:ec2::23",
                    "fd20:ce::254")
            .map(InetAddresses::forString)
            .toList());

    /** Resolvers read hosts such as {@code 2130706433} and {@code 0x7f.1} as addresses, and not all in the same way. */
    private static final Pattern ENDS_IN_NUMBER = Pattern.compile("(.*\\.)?(\\d+|0x\\p{XDigit}*)");

    private static final byte[] NAT64 = HexFormat.of().parseHex("0064ff9b");
    private static final int IPV6_BYTES = 16;

    private AddressGuard() {}

    /** Why a host is refused as it is written, if it is. The reason reads on from the host. */
    static Optional<String> refusal(String host) {
        String name = host.toLowerCase(Locale.ROOT).replaceFirst("\\.$", "");
        if (name.contains("%")) {
            return Optional.of("has a zone, as only link-local addresses need");
        }
        if (InetAddresses.isInetAddress(name)) {
            return refusal(InetAddresses.forString(name));
        }
        if (ENDS_IN_NUMBER.matcher(name).matches()) {
            return Optional.of("is neither a name nor an address in the usual form");
        }
        return METADATA_NAMES.contains(name) ? Optional.of("is a cloud metadata service") : Optional.empty();
    }

    static Optional<String> refusal(InetAddress address) {
        if (address.isLinkLocalAddress()) {
            return Optional.of("is a link-local address");
        }
        if (METADATA_ADDRESSES.contains(address)) {
            return Optional.of("is a cloud metadata address");
        }
        if (address.isAnyLocalAddress() || address.isMulticastAddress()) {
            return Optional.of("is not the address of one machine");
        }
        return address instanceof Inet6Address v6 ? embedded(v6).flatMap(AddressGuard::refusal) : Optional.empty();
    }

    /** The IPv4 address that a gateway would deliver to. */
    private static Optional<Inet4Address> embedded(Inet6Address address) {
        byte[] bytes = address.getAddress();
        if (Arrays.equals(bytes, 0, NAT64.length, NAT64, 0, NAT64.length) || isMapped(bytes)) {
            int last = Ints.fromByteArray(Arrays.copyOfRange(bytes, IPV6_BYTES - Integer.BYTES, IPV6_BYTES));
            return Optional.of(InetAddresses.fromInteger(last));
        }
        return InetAddresses.hasEmbeddedIPv4ClientAddress(address)
                ? Optional.of(InetAddresses.getEmbeddedIPv4ClientAddress(address))
                : Optional.empty();
    }

    private static boolean isMapped(byte[] bytes) {
        return HexFormat.of().formatHex(bytes).startsWith("00000000000000000000ffff");
    }
}
