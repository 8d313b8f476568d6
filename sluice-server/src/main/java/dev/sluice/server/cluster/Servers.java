package dev.sluice.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.SluiceException;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.ClusterEntry;
import dev.sluice.server.catalog.Fence;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.proto.GroupServer.Phase;
import dev.sluice.server.proto.ServerAddress;
import dev.sluice.server.subscriber.Ownership;
import dev.sluice.spi.CommitStore;
import dev.sluice.spi.KafkaAdmin;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This server's place in the service: which subscriptions are its own, and where the others are. Thread-safe. */
public final class Servers implements Ownership, AutoCloseable {
    /** How often to call {@link #tendCommits}. */
    public static final Duration COMMITS_INTERVAL = CommitStores.INTERVAL;

    /** Whoever holds this shard writes the catalogue. */
    static final int WRITERS_SHARD = 0;

    private static final Logger LOG = LoggerFactory.getLogger(Servers.class);

    /** How long a server that starts waits, beyond the session of one that has crashed. */
    private static final Duration JOIN_TIMEOUT = Duration.ofSeconds(20);

    private static final Duration CLAIM_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration LEAVE_TIMEOUT = Duration.ofSeconds(2);

    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final KafkaSettings kafka;
    private final SharedSettings settings;
    private final CatalogPeers catalogPeers = new CatalogPeers(this::membership);
    private final CommitStores commits;
    private volatile @Nullable ClusterEntry cluster;
    private volatile @Nullable Joined joined;
    private volatile @Nullable GroupMember member;
    private String lastTrouble = "";

    /** What exists from the moment when the server knows its address. */
    private record Joined(Membership membership, ShardHandovers handovers, SettingsCheck check, String token) {}

    public Servers(Catalog catalog, KafkaAdmin admin, KafkaSettings kafka, SharedSettings settings) {
        this.catalog = catalog;
        this.admin = admin;
        this.kafka = kafka;
        this.settings = settings;
        this.commits = new CommitStores(catalog, admin, kafka, this::requireMembership);
    }

    public static ApiException moving() {
        return ApiException.unavailable("The subscription is moving to another server. Try again.");
    }

    /** The part of starting that needs no port. It opens the catalogue. Blocks. */
    public void prepare() {
        catalog.open(catalogPeers);
        cluster = new ClusterSetup(catalog, admin, kafka).run();
    }

    /** Returns once the server takes calls and, unless another is slow to give them up, has its shards. */
    public void join(ListenAddress listening, Ownership.Listener subscribers) {
        ClusterEntry shared = Objects.requireNonNull(cluster);
        ClusterSecret secret = new ClusterSecret(shared.secret());
        ServerAddress address = secret.sign(listening.advertised().toString(), listening.fingerprint());
        ShardHandovers handovers = new ShardHandovers(catalog, this::requireMembership, commits, subscribers);
        Membership membership = new Membership(secret, address, shared.shards(), handovers);
        SettingsCheck check = new SettingsCheck(membership, settings);
        joined = new Joined(membership, handovers, check, secret.tokenFor(address));
        GroupMember started = new GroupMember(kafka, admin, membership, listening.instanceId(), catalog::position);
        member = started;

        AtomicReference<String> trouble =
                new AtomicReference<>("Kafka has not let this server into group " + GroupMember.GROUP + " in time.");
        within(started.session().plus(JOIN_TIMEOUT), () -> {
            started.failure().or(handovers::denial).ifPresent(failure -> {
                throw new KafkaException(failure);
            });
            check.run().ifPresent(unreachable -> {
                trouble.set(unreachable);
                Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(200));
            });
            return hasItsShards();
        });
        if (!membership.isServing()) {
            throw new SluiceException(String.valueOf(trouble.get()));
        }
    }

    /** Whether the server takes calls, and runs just the shards that are planned for it. */
    public boolean hasItsShards() {
        return membership()
                .filter(Membership::isServing)
                .filter(membership -> {
                    List<ShardTerm> terms = membership.terms();
                    Set<Integer> planned = Set.copyOf(membership
                            .view()
                            .self()
                            .map(self -> self.getPlannedList())
                            .orElse(List.of()));
                    return terms.size() == planned.size()
                            && terms.stream()
                                    .allMatch(
                                            term -> term.is(ShardTerm.Phase.ACTIVE) && planned.contains(term.shard()));
                })
                .isPresent();
    }

    /** To run every second, on one thread. Blocks. */
    public void tend() {
        String trouble;
        try {
            catalog.followGroup();
            trouble = Objects.requireNonNull(joined).check().run().orElse("");
        } catch (RuntimeException e) {
            trouble = String.valueOf(Failures.explain(e).getMessage());
        }
        if (!trouble.isEmpty()
                && !trouble.equals(lastTrouble)
                && !Thread.currentThread().isInterrupted()) {
            LOG.warn("Failed in taking this server's part in the service, and will try again: {}", trouble);
        }
        lastTrouble = trouble;
    }

    /** Times out commits, and copies them to the subscriptions' consumer groups. Never blocks for long. */
    public void tendCommits() {
        commits.tend();
    }

    /** Removes the commits of subscriptions that are gone, and checks the topic that holds commits. To run every minute. Blocks. */
    public void sweepCommits() {
        commits.sweep();
    }

    /** Whether the token is that which other servers show to this one. */
    public boolean isToken(String shown) {
        Joined now = joined;
        return now != null
                && MessageDigest.isEqual(shown.getBytes(UTF_8), now.token().getBytes(UTF_8));
    }

    public boolean isAlone() {
        return catalogPeers.isAlone();
    }

    /** The other servers that may own something. */
    public List<PeerConnection> others() {
        return view().serving();
    }

    @Override
    public int serverCount() {
        GroupView view = view();
        return view.serving().size() + (view.isIn(Phase.SERVING) ? 1 : 0);
    }

    /** Refuses calls while this server is not in the group, or has long been unable to read the catalogue. */
    public void requireServing() {
        catalog.requireCurrent();
        if (!requireMembership().isServing()) {
            throw notServing();
        }
    }

    public Optional<PeerConnection> ownerElsewhere(String name) {
        return membership().flatMap(membership -> membership.view().holderElsewhere(membership.shardOf(name)));
    }

    @Override
    public boolean owns(String name) {
        return termOf(name).filter(term -> term.is(ShardTerm.Phase.ACTIVE)).isPresent();
    }

    @Override
    public void claim(ResourceName subscription) {
        requireServing();
        ShardTerm term = termOf(subscription.toString()).orElseThrow(Servers::moving);
        BooleanSupplier ready =
                () -> term.is(ShardTerm.Phase.ACTIVE) && requireMembership().isConfirmed(term);
        within(
                CLAIM_TIMEOUT,
                () -> ready.getAsBoolean() || term.is(ShardTerm.Phase.CLOSING) || term.is(ShardTerm.Phase.ENDED));
        if (!ready.getAsBoolean()) {
            throw moving();
        }
    }

    @Override
    public CompletableFuture<CommitStore> open(SubscriptionEntry subscription) {
        return termOf(subscription.name())
                .map(term -> commits.open(term, subscription))
                .orElseGet(() -> CompletableFuture.failedFuture(moving()));
    }

    @Override
    public void drop(SubscriptionEntry subscription) {
        commits.drop(subscription);
    }

    @Override
    public Fence fence(ResourceName subscription) {
        ShardTerm term = termOf(subscription.toString()).orElseThrow(Servers::moving);
        return () -> requireMembership().generationOf(term);
    }

    /** Stores the last commits, and hands all shards to the other servers. Call it once the subscribers have closed. Blocks. */
    public synchronized void leave() {
        GroupMember leaving = member;
        if (leaving == null) {
            return;
        }
        member = null;
        Membership membership = requireMembership();
        List<ShardTerm> terms = membership.terms();
        terms.forEach(term -> term.advanceTo(ShardTerm.Phase.CLOSING));
        commits.drainAtStop(terms);
        membership.leave();
        if (!terms.isEmpty() && !others().isEmpty()) {
            // Clients are sent away next, and should find the new owners at their first try.
            within(LEAVE_TIMEOUT, () -> !membership.needsRebalance());
        }
        leaving.leave(LEAVE_TIMEOUT);
    }

    /** Copies the last commits to the subscriptions' consumer groups, for as long as a stop can spare. Blocks. */
    public void mirrorLastCommits() {
        commits.flushMirror();
    }

    /** Without {@link #leave}, the others get this server's shards only when its session has run out. */
    @Override
    public synchronized void close() {
        Joined was = joined;
        if (was != null) {
            was.handovers().close();
            was.membership().leave();
            Optional.ofNullable(member).ifPresent(GroupMember::close);
            was.membership().closeLinks();
        }
        commits.close();
    }

    private Optional<Membership> membership() {
        return Optional.ofNullable(joined).map(Joined::membership);
    }

    private Membership requireMembership() {
        return membership().orElseThrow(Servers::notServing);
    }

    private GroupView view() {
        return membership().map(Membership::view).orElse(GroupView.EMPTY);
    }

    private Optional<ShardTerm> termOf(String name) {
        return membership().flatMap(membership -> membership.term(membership.shardOf(name)));
    }

    private static ApiException notServing() {
        return ApiException.unavailable("The server is joining or leaving the service. Try again.");
    }

    /** Waits for the condition, for at most this long. */
    private static void within(Duration timeout, BooleanSupplier condition) {
        long deadline = System.nanoTime() + timeout.toNanos();
        while (!condition.getAsBoolean() && System.nanoTime() - deadline < 0) {
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(3));
        }
    }
}
