package dev.sluice.internal;

import dev.sluice.Delivery;
import dev.sluice.Poller;
import dev.sluice.PollingSubscriber;
import dev.sluice.Receipt;
import dev.sluice.Receipt.Result;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.dispatch.FlowControlledPoller;
import dev.sluice.internal.dispatch.PollDispatcher;
import dev.sluice.internal.dispatch.ReceiptHandler;
import dev.sluice.internal.engine.FlowControl;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A running subscriber that the application polls. */
final class RunningPollingSubscriber<K, V> extends RunningSubscriber implements PollingSubscriber<K, V> {
    final PollDispatcher<K, V> polls;

    private final ReceiptHandler receiptHandler;
    private final Poller<K, V> defaultPoller;

    RunningPollingSubscriber(Settings settings) {
        super(settings);
        receiptHandler = new ReceiptHandler(lock, settings.exactlyOnce);
        polls = new PollDispatcher<>(context, lifecycle::closedException);
        defaultPoller = poller(
                new FlowControl(settings.outstandingFor(1, 1), settings.maxBytes, settings.leaseNanos(true), 1, false));
    }

    private Poller<K, V> poller(FlowControl flow) {
        return new FlowControlledPoller<>(polls, flow, config.maxPollRecords);
    }

    @Override
    public Poller<K, V> newPoller(int maxMessages, long maxBytes, Duration lease, int perKey) {
        return poller(new FlowControl(
                Checks.atLeast("maxMessages", maxMessages, 1),
                Checks.atLeast("maxBytes", maxBytes, 1),
                Checks.positive("lease", lease).toNanos(),
                Checks.atLeast("perKey", perKey, 1),
                false));
    }

    @Override
    public Poller<K, V> newSequentialPoller(Duration lease) {
        long nanos = Checks.positive("lease", lease).toNanos();
        return poller(new FlowControl(Integer.MAX_VALUE, Long.MAX_VALUE, nanos, Integer.MAX_VALUE, true));
    }

    @Override
    public void limitLeased(long bytes) {
        Checks.atLeast("limitLeased", bytes, 1);
        lock.run(engine -> engine.limitLeased(bytes));
    }

    @Override
    public CompletableFuture<List<Result>> ack(List<Receipt> receipts) {
        return receiptHandler.ack(receipts);
    }

    @Override
    public CompletableFuture<List<Result>> extend(List<Receipt> receipts, Duration lease) {
        return receiptHandler.extend(receipts, Checks.nanos("lease", lease));
    }

    @Override
    public List<Delivery<K, V>> poll(Duration timeout) {
        return defaultPoller.poll(timeout);
    }

    @Override
    public CompletableFuture<List<Delivery<K, V>>> pollAsync(int maxMessages, long maxBytes) {
        return defaultPoller.pollAsync(maxMessages, maxBytes);
    }

    @Override
    public void wakeup() {
        defaultPoller.wakeup();
    }

    @Override
    public void lease(Duration lease) {
        defaultPoller.lease(lease);
    }
}
