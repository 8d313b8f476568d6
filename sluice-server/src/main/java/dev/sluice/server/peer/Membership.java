package dev.sluice.server.peer;

import com.google.common.hash.Hashing;
import com.google.common.net.HostAndPort;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.ServerEntry;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.proto.PeersGrpc;
import java.security.cert.CertificateEncodingException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Puts this server on the catalogue's list and keeps it there, and takes off those that are lost. Thread-safe, and blocks. */
public final class Membership {
    /** How often to {@link #ping} and to {@link #tend}. */
    public static final Duration INTERVAL = Link.PING_INTERVAL;

    private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

    /** Servers that start together may fail each other's first write. */
    private static final int TRIES = 3;

    private final Catalog catalog;
    private final Servers servers;
    private volatile @Nullable ServerEntry self;
    private boolean left;
    private boolean askedForRoom;
    private String lastFailure = "";

    public Membership(Catalog catalog, Servers servers) {
        this.catalog = catalog;
        this.servers = servers;
    }

    /** The part of joining that needs no port. A server that finds no other alive becomes the catalogue's writer. */
    public void prepare() {
        others().forEach(Link::knock);
        if (others().stream().allMatch(Link::isGone)) {
            catalog.exclusively(() -> true);
        }
    }

    /** Says where this server listens. It takes no calls before it has {@linkplain #join joined}. */
    public synchronized void listenAt(HostAndPort address, Optional<X509Certificate> certificate) {
        String name = address.toString();
        self = new ServerEntry(
                name, servers.secret(), certificate.map(Membership::fingerprint).orElse(""));
        others().stream()
                .filter(this::hasThisAddress)
                .forEach(link -> link.markGone("this server has taken its place"));
    }

    public synchronized void join() {
        for (int tries = 1; ; tries++) {
            try {
                enrol();
                return;
            } catch (ApiException e) {
                if (tries == TRIES) {
                    throw e;
                }
            }
        }
    }

    /** Never waits for an answer. */
    public void ping() {
        others().stream().filter(link -> !hasThisAddress(link)).forEach(link -> link.ping(catalog.isCurrent()));
    }

    /** Joins again if the others have given this server up, and gives up those that are lost. */
    public synchronized void tend() {
        if (left || self == null || !catalog.isCurrent()) {
            return;
        }
        try {
            if (!isListed()) {
                enrol();
            } else if (!lost().isEmpty()) {
                asWriter(() -> servers.strikeOff(isListed() ? lost() : List.of()));
            }
            lastFailure = "";
        } catch (RuntimeException e) {
            String failure = String.valueOf(Failures.explain(e).getMessage());
            if (!failure.equals(lastFailure) && !Thread.currentThread().isInterrupted()) {
                LOG.warn("Failed in changing the list of servers, and will try again: {}", failure);
            }
            lastFailure = failure;
        }
    }

    /** Hands this server's subscriptions to the others. If that fails, they find it gone. */
    public synchronized void leave() {
        left = true;
        try {
            if (isListed()) {
                catalog.change(change -> listed().ifPresent(change::remove));
            }
        } catch (RuntimeException e) {
            LOG.debug("The server stays listed until another finds it gone", e);
        }
    }

    private void enrol() {
        ServerEntry entry = Objects.requireNonNull(self);
        requireVacant(entry);
        // The others pause what is to move, so a server that keeps failing to join must not keep asking.
        if (!askedForRoom) {
            // A server that is refused must not disturb them at all.
            servers.compareSettings();
            askedForRoom = true;
            servers.ask(PeersGrpc::getMakeRoomMethod, request -> request.setNewcomer(entry.name()), Catalog.LEASE);
        }
        asWriter(() -> {
            requireVacant(entry);
            // Nobody joins during this turn. One that does not answer compares its settings when it joins again.
            servers.strikeOff(servers.compareSettings(), entry);
        });
        askedForRoom = false;
        if (!servers.isAlone()) {
            LOG.info(
                    "Serving as {}, with {}",
                    entry.name(),
                    others().stream().map(link -> link.server().name()).toList());
        }
    }

    /** Of two servers with one address the later stays, or they would replace each other without end. */
    private void requireVacant(ServerEntry entry) {
        if (others().stream().anyMatch(link -> hasThisAddress(link) && !link.isGone())) {
            throw ApiException.unavailable("Another server has joined as " + entry.name()
                    + ", so this one takes no calls. Give each its own address with --advertise.");
        }
    }

    private boolean hasThisAddress(Link link) {
        ServerEntry entry = self;
        return entry != null && link.server().name().equals(entry.name());
    }

    private void asWriter(Runnable work) {
        catalog.change(nothing -> work.run());
    }

    private boolean isListed() {
        return listed().isPresent();
    }

    private Optional<ServerEntry> listed() {
        return catalog.all(Kind.SERVER).filter(server -> server.equals(self)).findAny();
    }

    private List<Link> others() {
        return servers.roster().others();
    }

    private List<Link> lost() {
        return others().stream().filter(Link::isLost).toList();
    }

    private static String fingerprint(X509Certificate certificate) {
        try {
            return Hashing.sha256().hashBytes(certificate.getEncoded()).toString();
        } catch (CertificateEncodingException e) {
            throw new IllegalArgumentException(e);
        }
    }
}
