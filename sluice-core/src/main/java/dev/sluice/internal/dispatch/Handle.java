package dev.sluice.internal.dispatch;

import dev.sluice.Delivery;
import dev.sluice.Receipt;
import dev.sluice.SluiceException;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Leases;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** A message that the application settles itself. */
final class Handle<K, V> extends Received<K, V> implements Delivery<K, V> {
    private static final String NO_CAUSE = "it was nacked";

    private final Desk desk;

    /** Guarded by the hub's lock. */
    private boolean acked;

    Handle(Entry entry, Desk desk) {
        super(entry);
        this.desk = desk;
    }

    @Override
    public boolean ack() {
        desk.hub.lock();
        try {
            boolean accepted = desk.leases.ack(entry, token);
            acked |= accepted;
            return accepted;
        } catch (Error e) {
            desk.hub.death.record(e);
            throw e;
        } finally {
            desk.hub.unlock();
        }
    }

    @Override
    public CompletableFuture<Void> ackDurably() {
        CompletableFuture<Long> stored = new CompletableFuture<>();
        if (!desk.hub.get(() -> ackDurably(stored))) {
            stored.completeExceptionally(new SluiceException("The handle for " + this + " is stale"));
        }
        return desk.hub.threads.handOver(stored.thenAccept(floor -> {}));
    }

    private boolean ackDurably(CompletableFuture<Long> stored) {
        boolean accepted = desk.hub.engine.commits.ackDurably(entry, token, stored);
        acked |= accepted;
        return accepted;
    }

    @Override
    public boolean isCancelled() {
        return super.isCancelled() && !isAcked();
    }

    @Override
    public boolean isAcked() {
        return desk.hub.get(() -> acked);
    }

    @Override
    public boolean nack() {
        return nack(NO_CAUSE, Leases.BACKOFF);
    }

    @Override
    public boolean nack(Throwable cause) {
        return nack(desk.describe(this, cause), Leases.BACKOFF);
    }

    @Override
    public boolean nack(Duration delay) {
        return nack(NO_CAUSE, Checks.nanos("delay", delay));
    }

    private boolean nack(String error, long delay) {
        return desk.hub.get(() -> desk.leases.nack(entry, token, error, delay));
    }

    @Override
    public boolean release() {
        return desk.hub.get(() -> desk.leases.giveBack(entry, token));
    }

    @Override
    public boolean extend(Duration lease) {
        long nanos = Checks.nanos("lease", lease);
        return desk.hub.get(() -> desk.leases.extend(entry, token, nanos));
    }

    @Override
    public boolean isStale() {
        return !desk.hub.get(() -> entry.isLeasedAs(token));
    }

    @Override
    public Receipt receipt() {
        return new Receipt(entry.partition().id, offset(), entry.hash, token);
    }
}
