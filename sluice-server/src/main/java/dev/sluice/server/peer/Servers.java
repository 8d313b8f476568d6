package dev.sluice.server.peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.Empty;
import dev.sluice.SluiceException;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.Others;
import dev.sluice.server.catalog.ServerEntry;
import dev.sluice.server.delivery.Ownership;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.proto.PeerRequest;
import dev.sluice.server.proto.PeersGrpc;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * This server's view of the service, and what it asks of the others. Thread-safe.
 *
 * <p>A change is confirmed only once every listed server shows it. One that does not answer is struck off the list, and the
 * writer waits out {@link Catalog#LEASE}, after which that server takes no call until it has read the catalogue again.
 */
public final class Servers implements Others, Ownership, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Servers.class);
    private static final Duration RETRY = Duration.ofMillis(50);

    private final Catalog catalog;
    private final SharedSettings settings;
    private final String secret = UUID.randomUUID().toString();
    private volatile Roster roster = Roster.EMPTY;
    private volatile Runnable onChange = () -> {};

    public Servers(Catalog catalog, SharedSettings settings) {
        this.catalog = catalog;
        this.settings = settings;
        catalog.watch(removed -> readRoster());
    }

    /** The listener hears when servers come or go, and must not block. */
    public void onChange(Runnable listener) {
        onChange = listener;
    }

    public boolean isAlone() {
        return roster.others().isEmpty();
    }

    /** Refuses calls while this server could answer from an outdated catalogue. */
    public void requireServing() {
        catalog.requireCurrent();
        if (roster.self().isEmpty()) {
            throw ApiException.unavailable("The server is joining or leaving the service. Try again.");
        }
    }

    /** The other servers that may own something. */
    public List<Link> others() {
        return roster.others().stream().filter(link -> !link.isGone()).toList();
    }

    public Optional<Link> ownerElsewhere(String name) {
        return roster.ownerElsewhere(name);
    }

    @Override
    public boolean owns(String name) {
        Roster now = roster;
        return now.self().isPresent() && now.ownerElsewhere(name).isEmpty();
    }

    @Override
    public void claim(ResourceName subscription) {
        requireOwned(subscription);
        ask(
                PeersGrpc::getHandOverMethod,
                request -> request.setOffset(catalog.position()).setSubscription(subscription.toString()),
                Catalog.LEASE);
        requireOwned(subscription);
    }

    @Override
    public void askForTurn(long ticket) {
        if (!ask(PeersGrpc::getYieldMethod, request -> request.setTicket(ticket), KafkaSettings.PATIENCE).stream()
                .allMatch(Link::isLost)) {
            throw ApiException.unavailable("Another server is still changing the catalogue. Try again.");
        }
    }

    @Override
    public void announce(long offset) {
        strikeOff(ask(PeersGrpc::getCatchUpMethod, request -> request.setOffset(offset), Catalog.LEASE));
    }

    @Override
    public void close() {
        roster.others().forEach(Link::close);
    }

    Roster roster() {
        return roster;
    }

    SharedSettings settings() {
        return settings;
    }

    /** Throws if another server's settings differ from this one's. Returns the servers that did not answer. */
    List<Link> compareSettings() {
        if (roster.others().stream().allMatch(Link::isLost)) {
            return roster.others();
        }
        return settings.show(
                shown -> ask(PeersGrpc::getPingMethod, request -> request.putAllSettings(shown), Catalog.LEASE));
    }

    String secret() {
        return secret;
    }

    boolean isSecret(String shown) {
        return MessageDigest.isEqual(shown.getBytes(UTF_8), secret.getBytes(UTF_8));
    }

    /**
     * Takes the lost servers off the list, and returns once they can take no more calls. For the
     * catalogue's writer.
     */
    void strikeOff(List<Link> lost, ServerEntry... arriving) {
        Change change = new Change();
        for (Link link : lost) {
            if (roster.others().contains(link)) {
                // A server that starts after a crash finds its predecessor listed, which is no news.
                LOG.atLevel(arriving.length > 0 && link.isGone() ? Level.INFO : Level.WARN)
                        .log(
                                "Going on without the server at {}: {}",
                                link.server().name(),
                                link.trouble());
                change.remove(link.server());
            }
        }
        Stream.of(arriving).forEach(change::put);
        catalog.commit(change);
        if (!lost.stream().allMatch(Link::isGone)) {
            catalog.outwaitLease();
        }
    }

    /** Makes a call on every other server, again where it fails, and returns those that did not answer in time. */
    List<Link> ask(
            Supplier<MethodDescriptor<PeerRequest, Empty>> method,
            UnaryOperator<PeerRequest.Builder> request,
            Duration patience) {
        List<Link> others = roster.others();
        if (others.isEmpty()) {
            return others;
        }
        long deadline = System.nanoTime() + patience.toNanos();
        Function<Link, CompletableFuture<Empty>> call =
                link -> link.ask(method.get(), request.apply(PeerRequest.newBuilder()), patience);
        Map<Link, CompletableFuture<Empty>> calls = new HashMap<>();
        others.stream().filter(link -> !link.isLost()).forEach(link -> calls.put(link, call.apply(link)));
        return others.stream()
                .filter(link -> !answers(link, calls.get(link), call, deadline))
                .toList();
    }

    private static boolean answers(
            Link link,
            @Nullable CompletableFuture<Empty> first,
            Function<Link, CompletableFuture<Empty>> again,
            long deadline) {
        for (CompletableFuture<Empty> answer = first; answer != null; ) {
            boolean last = link.isLost() || System.nanoTime() - deadline > 0;
            try {
                answer.get(last ? 0 : RETRY.toMillis(), TimeUnit.MILLISECONDS);
                return true;
            } catch (TimeoutException slow) {
                answer = last ? null : answer;
            } catch (ExecutionException failed) {
                Status status = Status.fromThrowable(failed);
                if (status.getCode() == Status.Code.FAILED_PRECONDITION) {
                    throw new SluiceException("This server cannot join the one at "
                            + link.server().name()
                            + ", because they differ in: " + status.getDescription()
                            + ". Give all servers the same settings, and share each folder among them.");
                }
                if (last || link.isLost()) {
                    return false;
                }
                Uninterruptibles.sleepUninterruptibly(RETRY);
                answer = again.apply(link);
            } catch (InterruptedException e) {
                throw new InterruptException(e);
            }
        }
        return false;
    }

    private void requireOwned(ResourceName subscription) {
        requireServing();
        if (!owns(subscription.toString())) {
            throw moving();
        }
    }

    public static ApiException moving() {
        return ApiException.unavailable("The subscription is moving to another server. Try again.");
    }

    private synchronized void readRoster() {
        Roster before = roster;
        Map<ServerEntry, Link> unused = new HashMap<>();
        before.others().forEach(link -> unused.put(link.server(), link));
        Optional<String> self = Optional.empty();
        List<Link> others = new ArrayList<>();
        for (ServerEntry server : catalog.all(Kind.SERVER).toList()) {
            if (server.secret().equals(secret)) {
                self = Optional.of(server.name());
            } else {
                others.add(Objects.requireNonNullElseGet(unused.remove(server), () -> new Link(server)));
            }
        }
        Roster after = new Roster(self, List.copyOf(others));
        if (!after.equals(before)) {
            roster = after;
            unused.values().forEach(Link::close);
            onChange.run();
        }
    }
}
