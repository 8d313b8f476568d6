package dev.sluice.internal;

import static dev.sluice.internal.config.Checks.atLeast;

import dev.sluice.Delivery;
import dev.sluice.Poller;
import dev.sluice.PollingSubscriber;
import dev.sluice.Receipt;
import dev.sluice.Receipt.Result;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.dispatch.Polls;
import dev.sluice.internal.dispatch.TakingPoller;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.engine.Taker;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** A subscriber that is polled. */
final class Polling<K, V> extends Running implements PollingSubscriber<K, V> {
    final Polls<K, V> polls;
    private final Poller<K, V> own;
    private final boolean exactlyOnce;

    Polling(Settings settings) {
        super(settings);
        exactlyOnce = settings.exactlyOnce;
        polls = new Polls<>(desk, lifecycle::closing);
        own = poller(new Taker(settings.outstandingFor(1, 1), settings.maxBytes, settings.leaseNanos(true), 1));
    }

    private Poller<K, V> poller(Taker taker) {
        return new TakingPoller<>(polls, taker, config.maxPollRecords);
    }

    @Override
    public Poller<K, V> newPoller(int maxMessages, long maxBytes, Duration lease, int perKey) {
        return poller(new Taker(
                atLeast("maxMessages", maxMessages, 1),
                atLeast("maxBytes", maxBytes, 1),
                Checks.positive("lease", lease).toNanos(),
                atLeast("perKey", perKey, 1)));
    }

    @Override
    public Poller<K, V> newSequentialPoller(Duration lease) {
        long nanos = Checks.positive("lease", lease).toNanos();
        Taker taker = new Taker(Integer.MAX_VALUE, Long.MAX_VALUE, nanos, Integer.MAX_VALUE);
        taker.sequential = true;
        return poller(taker);
    }

    @Override
    public void limitLeased(long bytes) {
        atLeast("limitLeased", bytes, 1);
        hub.run(() -> engine.leases.limitCost(bytes));
    }

    @Override
    public CompletableFuture<List<Result>> ack(List<Receipt> receipts) {
        return apply(receipts, engine.receipts::ack, partition -> true);
    }

    @Override
    public CompletableFuture<List<Result>> extend(List<Receipt> receipts, Duration lease) {
        long nanos = Checks.nanos("lease", lease);
        return apply(
                receipts,
                receipt -> engine.receipts.extend(receipt, nanos),
                partition -> !engine.receipts.isCovered(partition, nanos));
    }

    private CompletableFuture<List<Result>> apply(
            List<Receipt> receipts, Function<Receipt, Result> action, Predicate<Partition> needsCommit) {
        Receipt[] asked = receipts.toArray(Receipt[]::new);
        Result[] results = new Result[asked.length];
        return hub.get(() -> {
            Arrays.setAll(results, i -> action.apply(asked[i]));
            if (!exactlyOnce) {
                return CompletableFuture.completedFuture(Arrays.asList(results));
            }
            // The order within one request is chance, and no reason to refuse.
            IntStream.range(0, asked.length)
                    .filter(i -> results[i] == Result.OUT_OF_ORDER)
                    .boxed()
                    .sorted(Comparator.comparingLong(i -> asked[i].offset()))
                    .forEach(i -> results[i] = action.apply(asked[i]));
            Set<Partition> changed = new HashSet<>();
            for (int i = 0; i < asked.length; i++) {
                Partition partition = results[i] == Result.DONE ? engine.partition(asked[i].partition()) : null;
                if (partition != null && needsCommit.test(partition)) {
                    changed.add(partition);
                }
            }
            return hub.threads.handOver(stored(changed).thenApply(offsets -> Arrays.asList(results)));
        });
    }

    @Override
    public List<Delivery<K, V>> poll(Duration timeout) {
        return own.poll(timeout);
    }

    @Override
    public CompletableFuture<List<Delivery<K, V>>> pollAsync(int maxMessages, long maxBytes) {
        return own.pollAsync(maxMessages, maxBytes);
    }

    @Override
    public void wakeup() {
        own.wakeup();
    }

    @Override
    public void lease(Duration lease) {
        own.lease(lease);
    }
}
