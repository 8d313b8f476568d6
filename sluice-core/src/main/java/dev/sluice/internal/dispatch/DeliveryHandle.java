package dev.sluice.internal.dispatch;

import dev.sluice.Delivery;
import dev.sluice.Receipt;
import dev.sluice.SluiceException;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.spi.Throwables;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** A leased message that the application acks or nacks itself. */
final class DeliveryHandle<K, V> extends LeasedMessage<K, V> implements Delivery<K, V> {
    static final String NO_CAUSE = "it was nacked";

    private final DispatchContext context;

    /** It is read and written only in steps of the engine. */
    private boolean acked;

    DeliveryHandle(LaneEntry entry, DispatchContext context) {
        super(entry);
        this.context = context;
    }

    @Override
    public boolean ack() {
        return context.lock.call(engine -> noteAck(engine.ack(entry, token)));
    }

    @Override
    public CompletableFuture<Void> ackDurably() {
        CompletableFuture<Long> stored = new CompletableFuture<>();
        if (!context.lock.call(engine -> noteAck(engine.ackDurably(entry, token, stored)))) {
            stored.completeExceptionally(new SluiceException("The handle for " + this + " is stale"));
        }
        return context.lock.scheduler.handOver(stored.thenAccept(floor -> {}));
    }

    private boolean noteAck(boolean accepted) {
        acked |= accepted;
        return accepted;
    }

    @Override
    public boolean isCancelled() {
        return super.isCancelled() && !isAcked();
    }

    @Override
    public boolean isAcked() {
        return context.lock.call(engine -> acked);
    }

    @Override
    public boolean nack() {
        return apply(new FailureAction.Failed(NO_CAUSE, Engine.BACKOFF));
    }

    @Override
    public boolean nack(Throwable cause) {
        return applyAndReport(FailureAction.of(Checks.given("the cause", cause), context.settings.deadLetterOn), cause);
    }

    @Override
    public boolean nack(Duration delay) {
        return apply(new FailureAction.Failed(NO_CAUSE, Checks.nanos("delay", delay)));
    }

    @Override
    public boolean defer(Duration delay) {
        return apply(new FailureAction.Deferred(Checks.nanos("delay", delay)));
    }

    @Override
    public boolean deadLetter(Throwable cause) {
        if (!context.settings.hasDeadLetters()) {
            throw new IllegalStateException(
                    "The subscription has no dead-letter topic: call deadLetter(topic, attempts)");
        }
        return applyAndReport(new FailureAction.Rejected(Throwables.describe(Checks.given("the cause", cause))), cause);
    }

    private boolean apply(FailureAction action) {
        return context.lock.call(engine -> action.apply(engine, this));
    }

    private boolean applyAndReport(FailureAction action, Throwable cause) {
        boolean current = apply(action);
        if (current) {
            context.report(this, cause, action);
        }
        return current;
    }

    @Override
    public boolean release() {
        return context.lock.call(engine -> engine.giveBack(entry, token));
    }

    @Override
    public boolean extend(Duration lease) {
        long nanos = Checks.nanos("lease", lease);
        return context.lock.call(engine -> engine.extend(entry, token, nanos));
    }

    @Override
    public boolean isStale() {
        return context.lock.call(engine -> !entry.isLeasedAs(token));
    }

    @Override
    public Receipt receipt() {
        return new Receipt(entry.partition().id, offset(), entry.hash, token);
    }
}
