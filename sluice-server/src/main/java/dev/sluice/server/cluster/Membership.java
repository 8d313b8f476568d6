package dev.sluice.server.cluster;

import dev.sluice.server.api.Requests;
import dev.sluice.server.proto.GroupGeneration;
import dev.sluice.server.proto.GroupRoster;
import dev.sluice.server.proto.GroupServer;
import dev.sluice.server.proto.GroupServer.Phase;
import dev.sluice.server.proto.ServerAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What Kafka's group has told this server: the roster, the shards that it holds, and until when it surely holds them.
 * Thread-safe, and never blocks. The {@link GroupMember} does the talking.
 */
final class Membership {
    private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

    private final ClusterSecret secret;
    private final ServerAddress address;
    private final int shards;
    private final Listener listener;
    private final Map<Integer, ShardTerm> terms = new ConcurrentHashMap<>();
    private final Set<ShardTerm> moving = new HashSet<>();
    private final Requests confirmations = new Requests();
    private volatile GroupView view = GroupView.EMPTY;
    private volatile long confirmedUntil = System.nanoTime();
    private volatile boolean rebalancing = true;
    private volatile boolean leaving;
    private GroupGeneration generation = GroupGeneration.getDefaultInstance();
    private boolean admitted;
    private long termsSoFar;

    /** Hears of changes in the order in which they happen. It must not block. */
    interface Listener {
        void gained(List<ShardTerm> terms);

        /** These are planned for another server, which gets them once they are {@linkplain #release released}. */
        void toGiveUp(List<ShardTerm> terms);

        /** These have ended, and another server may have their shards already. */
        void lost(List<ShardTerm> terms);
    }

    Membership(ClusterSecret secret, ServerAddress address, int shards, Listener listener) {
        this.secret = secret;
        this.address = address;
        this.shards = shards;
        this.listener = listener;
    }

    int shards() {
        return shards;
    }

    int shardOf(String name) {
        return GroupView.shardOf(name, shards);
    }

    GroupView view() {
        return view;
    }

    Optional<ShardTerm> term(int shard) {
        return Optional.ofNullable(terms.get(shard));
    }

    List<ShardTerm> terms() {
        return List.copyOf(terms.values());
    }

    boolean isGenuine(GroupServer server) {
        return secret.hasSigned(server.getAddress());
    }

    boolean isServing() {
        return !leaving && view.isIn(Phase.SERVING);
    }

    /** The {@link System#nanoTime} before which Kafka gives the shard to no other server. */
    long ownedUntil(ShardTerm term) {
        // In this order, because a later term's confirmation must not count for one that has ended.
        long until = confirmedUntil;
        return term.is(ShardTerm.Phase.ENDED) ? System.nanoTime() - 1 : until;
    }

    boolean isConfirmed(ShardTerm term) {
        return ownedUntil(term) - System.nanoTime() > 0;
    }

    /** Completes once Kafka has confirmed the term in answer to a request that was sent after this call. */
    CompletableFuture<Void> confirm(ShardTerm term) {
        return confirmations.add().thenRun(() -> requireLasting(term));
    }

    synchronized GroupGeneration generationOf(ShardTerm term) {
        requireLasting(term);
        return generation;
    }

    /** The server's settings agree with those of the servers that were there when it had this member id. */
    synchronized void admit(String memberId) {
        admitted |= memberId.equals(generation.getMemberId());
        confirmations.wake();
    }

    /** Ends the terms, and lets the group give their shards to others. */
    synchronized void release(List<ShardTerm> released) {
        for (ShardTerm term : released) {
            term.advanceTo(ShardTerm.Phase.ENDED);
            terms.remove(term.shard(), term);
            moving.remove(term);
        }
        confirmations.wake();
    }

    /** Releases all shards, and takes no more. */
    synchronized void leave() {
        leaving = true;
        release(terms());
    }

    /** The group member serves these. */
    Requests confirmations() {
        return confirmations;
    }

    void confirmedUntil(long nanoTime) {
        confirmedUntil = nanoTime;
    }

    boolean isRebalancing() {
        return rebalancing;
    }

    /** Whether the group has yet to hear of something that has changed here. */
    synchronized boolean needsRebalance() {
        // A server that replaces its predecessor after a crash is first given that one's assignment.
        return view.self()
                .map(self -> (leaving ? self.getPhase() != Phase.LEAVING : admitted && self.getPhase() == Phase.JOINING)
                        || !terms.keySet().containsAll(self.getShardsList()))
                .orElse(true);
    }

    /** Returns what the server tells the group's leader. */
    synchronized GroupServer beginRebalance() {
        rebalancing = true;
        Phase staying = admitted ? Phase.SERVING : Phase.JOINING;
        return GroupServer.newBuilder()
                .setAddress(address)
                .setMemberId(generation.getMemberId())
                .setRank(view.self().map(GroupServer::getRank).orElse(0L))
                .setPhase(leaving ? Phase.LEAVING : staying)
                .addAllShards(new TreeSet<>(terms.keySet()))
                .build();
    }

    synchronized void endRebalance(GroupRoster assigned, ConsumerGroupMetadata member) {
        if (!member.memberId().equals(generation.getMemberId())) {
            expelled();
        }
        generation = GroupGeneration.newBuilder()
                .setGroup(member.groupId())
                .setGeneration(member.generationId())
                .setMemberId(member.memberId())
                .build();
        GroupView before = view;
        GroupView after = link(assigned, before);
        GroupServer self = after.self().orElse(GroupServer.getDefaultInstance());
        admitted |= self.getPhase() == Phase.SERVING;
        lose(terms().stream()
                .filter(term -> !self.getShardsList().contains(term.shard()))
                .toList());
        follow(self);
        view = after;
        rebalancing = false;
        logChanges(before, after);
    }

    /** The server is no longer the member that it was. */
    synchronized void expelled() {
        if (!terms.isEmpty()) {
            LOG.warn(
                    "Kafka has given this server up, and its subscriptions go to the others until it has joined again");
        }
        lose(terms());
        confirmedUntil = System.nanoTime();
        generation = GroupGeneration.getDefaultInstance();
        admitted = false;
        rebalancing = true;
        view = GroupView.of(Optional.empty(), view.others());
    }

    void closeLinks() {
        view.others().forEach(peer -> peer.link().close());
    }

    private void follow(GroupServer self) {
        List<ShardTerm> gained = new ArrayList<>();
        List<ShardTerm> toGiveUp = new ArrayList<>();
        for (int shard : self.getShardsList()) {
            ShardTerm term = terms.get(shard);
            boolean planned = self.getPlannedList().contains(shard);
            if (term == null && planned && !leaving) {
                term = new ShardTerm(shard, ++termsSoFar);
                terms.put(shard, term);
                gained.add(term);
            } else if (term != null && !planned && moving.add(term)) {
                toGiveUp.add(term);
            }
        }
        if (!gained.isEmpty()) {
            listener.gained(gained);
        }
        if (!toGiveUp.isEmpty()) {
            listener.toGiveUp(toGiveUp);
        }
    }

    private void lose(List<ShardTerm> lost) {
        if (!lost.isEmpty()) {
            release(lost);
            listener.lost(lost);
        }
    }

    /** Keeps the links to servers that are still there, and closes the rest. */
    private GroupView link(GroupRoster assigned, GroupView before) {
        Map<String, PeerConnection> unused = new HashMap<>();
        before.others().forEach(peer -> unused.put(peer.server().getAddress().getId(), peer.link()));
        Optional<GroupServer> self = Optional.empty();
        List<GroupView.Peer> others = new ArrayList<>();
        for (GroupServer server : assigned.getServersList()) {
            ServerAddress at = server.getAddress();
            if (at.getId().equals(address.getId())) {
                self = Optional.of(server);
            } else if (isGenuine(server)) {
                others.add(new GroupView.Peer(
                        server,
                        Objects.requireNonNullElseGet(
                                unused.remove(at.getId()),
                                () -> new PeerConnection(
                                        at.getHostAndPort(), at.getFingerprint(), secret.tokenFor(at)))));
            }
        }
        unused.values().forEach(PeerConnection::close);
        return GroupView.of(self, others);
    }

    private void logChanges(GroupView before, GroupView after) {
        if (after.isIn(Phase.REPLACED) && !before.isIn(Phase.REPLACED)) {
            LOG.warn(
                    "Another server has joined as {}, so this one takes no calls. Give each its own address with --advertise",
                    address.getHostAndPort());
        }
        if (before.isIn(Phase.SERVING)) {
            List<PeerConnection> present =
                    after.others().stream().map(GroupView.Peer::link).toList();
            before.serving().stream()
                    .filter(link -> !present.contains(link))
                    .forEach(link ->
                            LOG.warn("Going on without the server at {}, which Kafka has given up", link.address()));
        }
        if (after.isIn(Phase.SERVING)
                && !after.serving().isEmpty()
                && !(before.isIn(Phase.SERVING) && before.serving().equals(after.serving()))) {
            LOG.info(
                    "Serving as {}, with {}",
                    address.getHostAndPort(),
                    after.serving().stream().map(PeerConnection::address).toList());
        }
    }

    private static void requireLasting(ShardTerm term) {
        if (term.is(ShardTerm.Phase.ENDED)) {
            throw Servers.moving();
        }
    }
}
