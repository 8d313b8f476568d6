package dev.sluice.server.cluster;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.ByteString;
import dev.sluice.SluiceException;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.ClusterEntry;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.ServerEntry;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.FencedWriter;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.kafka.StateTopics;
import dev.sluice.server.proto.CatchUpRequest;
import dev.sluice.server.proto.PeersGrpc;
import dev.sluice.spi.KafkaAdmin;
import io.grpc.Status;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes what the servers share, if this is the first: on a new cluster, or on one that release 0.1.0 has served. Blocks. */
final class ClusterSetup {
    private static final Logger LOG = LoggerFactory.getLogger(ClusterSetup.class);
    private static final Duration OLD_SERVER_TIMEOUT = Duration.ofSeconds(5);

    /** How long a broker or a group coordinator may take to learn what is already so. */
    private static final Duration KAFKA_DELAY = Duration.ofSeconds(3);

    /** Release 0.1.0 left its consumers' session at Kafka's default. */
    private static final int OLD_SESSION_MILLIS = 45_000;

    /** Servers that start together may fail each other's first write. */
    private static final int TRIES = 10;

    /** The pause after a failed try is random, and at most this long for each try so far. */
    private static final long PAUSE_MILLIS = 400;

    private final Catalog catalog;
    private final KafkaAdmin admin;
    private final KafkaSettings kafka;
    private final Set<ServerEntry> foundStopped = new HashSet<>();

    ClusterSetup(Catalog catalog, KafkaAdmin admin, KafkaSettings kafka) {
        this.kafka = kafka;
        this.catalog = catalog;
        this.admin = admin;
    }

    ClusterEntry run() {
        // This comes before any write, which would fence an old server's.
        requireOldServersStopped();
        if (stored().isPresent()) {
            requireShardsTopic();
        }
        StateTopics.ensure(admin, ShardLog.TOPIC);
        int partitions =
                admin.describe(ShardLog.NAME).orElseThrow().partitions().size();
        if (stored().isEmpty()) {
            requireRightsToShards();
        }
        for (int tries = 1; stored().isEmpty(); tries++) {
            try {
                catalog.changeFirst(change -> create(change, partitions));
            } catch (ApiException | KafkaException e) {
                if (Throwables.getRootCause(e) instanceof AuthorizationException) {
                    throw e;
                }
                // Kafka has more than one error for a producer that is fenced in the middle of a request.
                LOG.debug("Another server may be starting too", e);
                // Each try fences the others, so without a pause none of them might finish.
                Uninterruptibles.sleepUninterruptibly(
                        Duration.ofMillis(ThreadLocalRandom.current().nextLong(PAUSE_MILLIS * tries)));
                Failures.await(catalog.readToEnd());
                if (tries == TRIES && stored().isEmpty()) {
                    throw e;
                }
            }
        }
        ClusterEntry cluster = stored().orElseThrow();
        if (partitions < cluster.shards()) {
            throw new SluiceException("Topic '" + ShardLog.NAME + "' has " + partitions
                    + " partitions, but the servers use " + cluster.shards() + ". Give it " + cluster.shards() + ".");
        }
        return cluster;
    }

    private Optional<ClusterEntry> stored() {
        return catalog.find(Kind.CLUSTER, ClusterEntry.NAME);
    }

    /** An empty one in its place would bring acked messages back, which is for the operator to decide. */
    private void requireShardsTopic() {
        if (!holdsWithin(KAFKA_DELAY, () -> admin.describe(ShardLog.NAME).isPresent())) {
            throw new SluiceException("Topic '" + ShardLog.NAME + "' is missing, and it held the subscriptions' acks."
                    + " Restore it. Or make it by hand, with "
                    + stored().orElseThrow().shards()
                    + " partitions and cleanup.policy=compact, and accept that acked messages may come again.");
        }
    }

    /** An ACL that an upgrade has missed should stop the first start, and not each subscription later. */
    private void requireRightsToShards() {
        try (FencedWriter writer = ShardLog.newWriter(kafka, 0)) {
            writer.takeOver();
        } catch (KafkaException e) {
            if (Throwables.getRootCause(e) instanceof AuthorizationException) {
                throw e;
            }
            LOG.debug("Another server may be starting too", e);
        }
    }

    private void create(Change change, int shards) {
        if (stored().isEmpty()) {
            requireOldServersStopped();
            byte[] secret = new byte[32];
            new SecureRandom().nextBytes(secret);
            catalog.all(Kind.SERVER).forEach(change::remove);
            change.put(new ClusterEntry(ByteString.copyFrom(secret), shards));
        }
    }

    /** One that crashed is still listed, so each is asked. */
    private void requireOldServersStopped() {
        List<ServerEntry> unchecked = catalog.all(Kind.SERVER)
                .filter(old -> !foundStopped.contains(old))
                .toList();
        for (ServerEntry old : unchecked) {
            if (answers(old) && isStillListed(old)) {
                throw oldServerRuns("is running at " + old.name());
            }
        }
        if (!unchecked.isEmpty()) {
            requireOldConsumersGone(unchecked.stream().map(ServerEntry::name).toList());
        }
        foundStopped.addAll(unchecked);
    }

    /** A server that cannot be reached from here may still be delivering, and then its consumers outlast their session. */
    private void requireOldConsumersGone(List<String> silent) {
        LOG.warn("Release 0.1.0 has listed servers that do not answer, at {}", silent);
        if (groupInUse().isEmpty()) {
            return;
        }
        Object session = kafka.operator().getOrDefault("session.timeout.ms", OLD_SESSION_MILLIS);
        Duration wait = KAFKA_DELAY.plusMillis(Long.parseLong(session.toString().strip()));
        LOG.warn(
                "Waiting up to {} s for Kafka to give up their consumers, which shows that they have stopped",
                wait.toSeconds());
        if (!holdsWithin(wait, () -> groupInUse().isEmpty())) {
            groupInUse().ifPresent(group -> {
                throw oldServerRuns(
                        "seems to be running at one of " + silent + ", since group " + group + " still has a member");
            });
        }
    }

    /** Finds a subscription's group that has a member. This release joins none. */
    private Optional<String> groupInUse() {
        return admin
                .withMembers(catalog.all(Kind.SUBSCRIPTION)
                        .map(SubscriptionEntry::group)
                        .toList())
                .stream()
                .findFirst();
    }

    private static SluiceException oldServerRuns(String how) {
        return new SluiceException("A server of release 0.1.0 " + how
                + ", and this release cannot serve beside it. Stop all servers of 0.1.0, and then start the new ones.");
    }

    private static boolean holdsWithin(Duration timeout, BooleanSupplier condition) {
        long deadline = System.nanoTime() + timeout.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(500));
        }
        return true;
    }

    /** A new server may have started at the old one's address just now. */
    private boolean isStillListed(ServerEntry old) {
        Failures.await(catalog.readToEnd());
        return catalog.find(Kind.SERVER, old.name()).isPresent();
    }

    /** A live server refuses this call, while a proxy with nothing behind it only takes the connection. */
    private static boolean answers(ServerEntry old) {
        try (PeerConnection link = new PeerConnection(old.name(), old.fingerprint(), "")) {
            Status status = link.ask(
                            PeersGrpc.getCatchUpMethod(), CatchUpRequest.getDefaultInstance(), OLD_SERVER_TIMEOUT)
                    .handle((done, failure) -> failure == null ? Status.OK : Status.fromThrowable(failure))
                    .join();
            return status.getCode() == Status.Code.UNAUTHENTICATED;
        }
    }
}
