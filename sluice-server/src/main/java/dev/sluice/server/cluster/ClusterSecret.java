package dev.sluice.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.HashCode;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.sluice.server.proto.ServerAddress;
import java.security.MessageDigest;
import java.util.UUID;

/**
 * The secret in the catalogue, with which servers recognise each other. The secret itself is never sent. So whoever may describe
 * the servers' group cannot call as a server, and whoever may join it is not sent any call.
 */
final class ClusterSecret {
    private final HashFunction mac;

    ClusterSecret(ByteString secret) {
        mac = Hashing.hmacSha256(secret.toByteArray());
    }

    /** The address of a server that is starting. */
    ServerAddress sign(String hostAndPort, String fingerprint) {
        ServerAddress.Builder address = ServerAddress.newBuilder()
                .setId(UUID.randomUUID().toString())
                .setHostAndPort(hostAndPort)
                .setFingerprint(fingerprint);
        return address.setSignature(
                        ByteString.copyFrom(signature(address.build()).asBytes()))
                .build();
    }

    boolean hasSigned(ServerAddress address) {
        return MessageDigest.isEqual(
                signature(address).asBytes(), address.getSignature().toByteArray());
    }

    /** What others show when they call this server. It opens no other server, and lasts until this one stops. */
    String tokenFor(ServerAddress server) {
        return mac.hashString("token\n" + server.getId(), UTF_8).toString();
    }

    private HashCode signature(ServerAddress address) {
        return mac.hashString(
                String.join("\n", "address", address.getId(), address.getHostAndPort(), address.getFingerprint()),
                UTF_8);
    }
}
