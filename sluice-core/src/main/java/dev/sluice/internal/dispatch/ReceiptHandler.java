package dev.sluice.internal.dispatch;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.sluice.Receipt;
import dev.sluice.Receipt.Result;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.runtime.EngineLock;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;

/** Acks and extends leases by their receipts. Under exactly-once, it answers only when the change is stored. */
public final class ReceiptHandler {
    private final EngineLock lock;
    private final boolean exactlyOnce;

    @GuardedBy("this")
    private CompletableFuture<?> lastExtension = CompletableFuture.completedFuture(null);

    public ReceiptHandler(EngineLock lock, boolean exactlyOnce) {
        this.lock = lock;
        this.exactlyOnce = exactlyOnce;
    }

    public CompletableFuture<List<Result>> ack(List<Receipt> receipts) {
        return apply(receipts, Engine::ack, (engine, partition) -> true);
    }

    /** A lease of zero is a nack. */
    public CompletableFuture<List<Result>> extend(List<Receipt> receipts, long lease) {
        CompletableFuture<List<Result>> answer = apply(
                receipts,
                (engine, receipt) -> extend(engine, receipt, lease),
                (engine, partition) -> !engine.isLeaseCovered(partition, lease));
        return exactlyOnce ? afterEarlierExtensions(answer) : answer;
    }

    /**
     * Google's Java client holds a message whose first extension is confirmed until all earlier ones are answered, and then handles
     * it however late that is. So no extension is confirmed while an earlier one waits for a commit, or if that commit fails.
     */
    private synchronized <T> CompletableFuture<T> afterEarlierExtensions(CompletableFuture<T> answer) {
        CompletableFuture<T> inTurn = lastExtension.isDone() ? answer : lastExtension.thenCompose(earlier -> answer);
        lastExtension = inTurn;
        return inTurn.copy();
    }

    private static Result extend(Engine engine, Receipt receipt, long lease) {
        LaneEntry entry = engine.findLeased(receipt);
        if (entry != null && lease == 0) {
            engine.nack(entry, receipt.token(), DeliveryHandle.NO_CAUSE, Engine.BACKOFF);
        } else if (entry != null) {
            engine.extend(entry, receipt.token(), lease);
        }
        return entry == null ? Result.STALE : Result.DONE;
    }

    private CompletableFuture<List<Result>> apply(
            List<Receipt> receipts,
            BiFunction<Engine, Receipt, Result> action,
            BiPredicate<Engine, OwnedPartition> needsCommit) {
        Receipt[] asked = receipts.toArray(Receipt[]::new);
        Result[] results = new Result[asked.length];
        return lock.call(engine -> {
            Arrays.setAll(results, i -> action.apply(engine, asked[i]));
            if (!exactlyOnce) {
                return CompletableFuture.completedFuture(Arrays.asList(results));
            }
            // The order within one request is chance, and no reason to refuse.
            IntStream.range(0, asked.length)
                    .filter(i -> results[i] == Result.OUT_OF_ORDER)
                    .boxed()
                    .sorted(Comparator.comparingLong(i -> asked[i].offset()))
                    .forEach(i -> results[i] = action.apply(engine, asked[i]));
            Set<OwnedPartition> changed = new LinkedHashSet<>();
            for (int i = 0; i < asked.length; i++) {
                OwnedPartition partition = results[i] == Result.DONE ? engine.partition(asked[i].partition()) : null;
                if (partition != null && needsCommit.test(engine, partition)) {
                    changed.add(partition);
                }
            }
            return lock.scheduler.handOver(engine.nextCommit(changed).thenApply(offsets -> Arrays.asList(results)));
        });
    }
}
