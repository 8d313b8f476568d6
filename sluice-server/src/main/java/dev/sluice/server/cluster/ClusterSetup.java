package dev.sluice.server.cluster;

import com.google.common.base.Throwables;
import com.google.protobuf.ByteString;
import dev.sluice.SluiceException;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.ClusterEntry;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.ServerEntry;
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
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes what the servers share, if this is the first: on a new cluster, or on one that release 0.1.0 has served. Blocks. */
final class ClusterSetup {
    private static final Logger LOG = LoggerFactory.getLogger(ClusterSetup.class);
    private static final Duration OLD_SERVER_TIMEOUT = Duration.ofSeconds(5);

    /** Servers that start together may fail each other's first write. */
    private static final int TRIES = 3;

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
                if (tries == TRIES || Throwables.getRootCause(e) instanceof AuthorizationException) {
                    throw e;
                }
                // Kafka has more than one error for a producer that is fenced in the middle of a request.
                Failures.await(catalog.readToEnd());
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
        for (ServerEntry old : catalog.all(Kind.SERVER).toList()) {
            if (foundStopped.add(old) && answers(old) && isStillListed(old)) {
                throw new SluiceException(
                        "A server of release 0.1.0 is running at " + old.name()
                                + ", and this release cannot serve beside it. Stop all servers of 0.1.0, and then start the new ones.");
            }
        }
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
            if (status.getCode() == Status.Code.DEADLINE_EXCEEDED) {
                LOG.warn("The server of release 0.1.0 at {} does not answer, and is taken to have stopped", old.name());
            }
            return status.getCode() == Status.Code.UNAUTHENTICATED;
        }
    }
}
