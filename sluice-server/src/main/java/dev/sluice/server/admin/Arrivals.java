package dev.sluice.server.admin;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Failures;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.common.KafkaException;

/** Stores new subscriptions. Those that arrive during one commit share the next. Thread-safe, and blocks. */
final class Arrivals {
    private final Catalog catalog;
    private final int limit;
    private final Queue<Arrival> waiting = new ConcurrentLinkedQueue<>();

    private record Arrival(SubscriptionEntry entry, Runnable check, CompletableFuture<Boolean> stored) {}

    /** @param limit checks do not see others of their commit, so near this many subscriptions each has one of its own */
    Arrivals(Catalog catalog, int limit) {
        this.catalog = catalog;
        this.limit = limit;
    }

    /** @param check runs as the catalogue's writer, and throws to refuse the subscription */
    void store(SubscriptionEntry entry, Runnable check) {
        Arrival mine = new Arrival(entry, check, new CompletableFuture<>());
        waiting.add(mine);
        Map<String, Arrival> taken = new LinkedHashMap<>();
        try {
            catalog.change(change -> {
                if (waiting.remove(mine)) {
                    taken.put(entry.name(), mine);
                    takeOthers(taken);
                }
                taken.values().stream().filter(Arrivals::passes).forEach(arrival -> change.put(arrival.entry()));
            });
            taken.values().forEach(arrival -> arrival.stored().complete(true));
        } catch (RuntimeException | Error e) {
            taken.values().forEach(arrival -> arrival.stored().completeExceptionally(e));
            if (waiting.remove(mine)) {
                throw e;
            }
        }
        Failures.await(mine.stored());
    }

    private void takeOthers(Map<String, Arrival> taken) {
        for (Arrival other : List.copyOf(waiting)) {
            if (catalog.count(Kind.SUBSCRIPTION) + taken.size() < limit
                    && !taken.containsKey(other.entry().name())
                    && waiting.remove(other)) {
                taken.put(other.entry().name(), other);
            }
        }
    }

    private static boolean passes(Arrival arrival) {
        try {
            arrival.check().run();
        } catch (ApiException | KafkaException refusal) {
            // Any other exception may be the catalogue's, which asks for the whole change to be decided again.
            arrival.stored().completeExceptionally(refusal);
        }
        return !arrival.stored().isDone();
    }
}
