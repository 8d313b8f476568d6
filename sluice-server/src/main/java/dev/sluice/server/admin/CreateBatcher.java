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
final class CreateBatcher {
    private final Catalog catalog;
    private final int limit;
    private final Queue<Pending> waiting = new ConcurrentLinkedQueue<>();

    private record Pending(SubscriptionEntry entry, Runnable check, CompletableFuture<Boolean> stored) {}

    /** @param limit checks do not see others of their commit, so near this many subscriptions each has one of its own */
    CreateBatcher(Catalog catalog, int limit) {
        this.catalog = catalog;
        this.limit = limit;
    }

    /** @param check runs as the catalogue's writer, and throws to refuse the subscription */
    void store(SubscriptionEntry entry, Runnable check) {
        Pending mine = new Pending(entry, check, new CompletableFuture<>());
        waiting.add(mine);
        Map<String, Pending> taken = new LinkedHashMap<>();
        try {
            catalog.change(change -> {
                if (waiting.remove(mine)) {
                    taken.put(entry.name(), mine);
                    takeOthers(taken);
                }
                taken.values().stream().filter(CreateBatcher::passes).forEach(pending -> change.put(pending.entry()));
            });
            taken.values().forEach(pending -> pending.stored().complete(true));
        } catch (RuntimeException | Error e) {
            taken.values().forEach(pending -> pending.stored().completeExceptionally(e));
            if (waiting.remove(mine)) {
                throw e;
            }
        }
        Failures.await(mine.stored());
    }

    private void takeOthers(Map<String, Pending> taken) {
        for (Pending other : List.copyOf(waiting)) {
            if (catalog.count(Kind.SUBSCRIPTION) + taken.size() < limit
                    && !taken.containsKey(other.entry().name())
                    && waiting.remove(other)) {
                taken.put(other.entry().name(), other);
            }
        }
    }

    private static boolean passes(Pending pending) {
        try {
            pending.check().run();
        } catch (ApiException | KafkaException refusal) {
            // Any other exception may be the catalogue's, which asks for the whole change to be decided again.
            pending.stored().completeExceptionally(refusal);
        }
        return !pending.stored().isDone();
    }
}
