package dev.sluice.server.sink.push;

import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The addresses of one endpoint's host. For one thread.
 *
 * <p>Connections go only to an address from here, never to the name, so the address that was checked is the one used.
 */
final class Addresses {
    private static final Duration LONGEST_LOOK_UP = Duration.ofSeconds(10);
    private static final long FRESH_NANOS = Duration.ofSeconds(30).toNanos();

    private final String host;
    private final Function<String, CompletableFuture<List<InetAddress>>> resolver;
    private final LongSupplier nanos;
    private @Nullable CompletableFuture<List<InetAddress>> found;
    private long foundAt;
    private volatile int turn;

    Addresses(String host, Function<String, CompletableFuture<List<InetAddress>>> resolver, LongSupplier nanos) {
        this.host = host;
        this.resolver = resolver;

        this.nanos = nanos;
    }

    /** The address to try. It fails with a {@link PushFailure} if there is none, or if any is refused. */
    CompletableFuture<InetAddress> current() {
        if (found == null || found.isCompletedExceptionally() || nanos.getAsLong() - foundAt > FRESH_NANOS) {
            foundAt = nanos.getAsLong();
            found = resolver.apply(host)
                    .thenApply(this::checked)
                    .orTimeout(LONGEST_LOOK_UP.toSeconds(), TimeUnit.SECONDS);
        }
        return found.thenApply(this::pick);
    }

    /** Moves on from an address that took no connection. Returns how many the host has. */
    int skip(InetAddress dead) {
        List<InetAddress> all = found == null || found.isCompletedExceptionally() ? List.of() : found.getNow(List.of());
        if (!all.isEmpty() && pick(all).equals(dead)) {
            turn = (all.indexOf(dead) + 1) % all.size();
        }
        return all.size();
    }

    private InetAddress pick(List<InetAddress> all) {
        return all.get(turn % all.size());
    }

    private List<InetAddress> checked(List<InetAddress> all) {
        for (InetAddress address : all) {
            AddressGuard.refusal(address).ifPresent(reason -> {
                throw new PushFailure(host + " resolves to " + address.getHostAddress() + ", which " + reason);
            });
        }
        return all;
    }
}
