package dev.sluice.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.sluice.server.proto.GroupServer;
import dev.sluice.server.proto.GroupServer.Phase;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The servers and their shards, as of the latest assignment that this server was given.
 *
 * @param self empty while this server is not in the group
 * @param holders the other servers, by the shards that they hold
 */
record GroupView(Optional<GroupServer> self, List<Peer> others, Map<Integer, PeerConnection> holders) {
    static final GroupView EMPTY = of(Optional.empty(), List.of());

    /** Another server, and the way to it. */
    record Peer(GroupServer server, PeerConnection link) {}

    static GroupView of(Optional<GroupServer> self, List<Peer> others) {
        Map<Integer, PeerConnection> holders = new HashMap<>();
        others.forEach(peer -> peer.server().getShardsList().forEach(shard -> holders.put(shard, peer.link())));
        return new GroupView(self, List.copyOf(others), Map.copyOf(holders));
    }

    /** Servers of all releases must agree on this. */
    static int shardOf(String name, int shards) {
        return Math.floorMod(Hashing.murmur3_32_fixed().hashString(name, UTF_8).asInt(), shards);
    }

    boolean isIn(Phase phase) {
        return self.isPresent() && self.get().getPhase() == phase;
    }

    Optional<PeerConnection> holderElsewhere(int shard) {
        return Optional.ofNullable(holders.get(shard));
    }

    /** The others that take calls, or are about to. */
    Stream<Peer> staying() {
        return others.stream()
                .filter(peer -> peer.server().getPhase() == Phase.SERVING
                        || peer.server().getPhase() == Phase.JOINING);
    }

    List<PeerConnection> serving() {
        return others.stream()
                .filter(peer -> peer.server().getPhase() == Phase.SERVING)
                .map(Peer::link)
                .toList();
    }
}
