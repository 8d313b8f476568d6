package dev.sluice.server.subscriber;

import dev.sluice.PartitionListener;
import dev.sluice.PollingSubscriber;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.fetch.SubscriberMemory;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.sink.Sink;
import dev.sluice.spi.StateSource;
import dev.sluice.spi.SubscriberState;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.TopicPartition;

/** One subscriber of the library, serving one subscription from its start to its close. Thread-safe. */
public final class ActiveSubscriber {
    /** A share of the memory that changes by less than one part in so many is left as it is. */
    private static final int SLIGHT_CHANGE = 32;

    /** A subscriber that was paused for a handover is closed this long after its clients' time to settle, at the latest. */
    private static final Duration HANDOVER = Duration.ofSeconds(3);

    private final SubscriptionEntry subscription;
    private final SubscriberPlan plan;
    private final Optional<Sink> sink;
    private final PollingSubscriber<byte[], byte[]> subscriber;
    private final ClientPollers pollers;
    private final SubscriberMemory memory;
    private final ExpiryLog expiryLog;
    private final Runnable onEnd;
    private final CompletableFuture<ActiveSubscriber> assigned = new CompletableFuture<>();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private final AtomicInteger clients = new AtomicInteger();
    private final long startedAt = System.nanoTime();
    private final Instant countsSince;

    private volatile SubscriptionEntry followed;
    private volatile long usedAt = startedAt;
    private volatile Optional<Long> faultySince = Optional.empty();
    private volatile Optional<Long> pausedUntil = Optional.empty();
    private volatile boolean closed;

    ActiveSubscriber(SubscriberFactory factory, SubscriptionEntry subscription, long bytes, Runnable onEnd) {
        this.subscription = subscription;
        this.onEnd = onEnd;
        followed = subscription;
        memory = factory.memoryFor(subscription);
        countsSince = factory.now();
        plan = factory.plan(subscription);
        expiryLog = new ExpiryLog(subscription.name());
        MemoryShare share = new MemoryShare(bytes);
        CompletableFuture<Boolean> joined = new CompletableFuture<>();
        CompletableFuture<Optional<Sink>> started = new CompletableFuture<>();
        Subscription<byte[], byte[]> described = factory.describe(subscription, plan, expiryLog, started)
                .readWithin(memory)
                .readAhead(share.readAhead())
                .listener(new PartitionListener() {
                    @Override
                    public void assigned(Subscriber member, Set<TopicPartition> partitions) {
                        joined.complete(true);
                    }
                });
        sink = factory.sinks().of(subscription.settings()).map(provider -> provider.start(subscription, described));
        started.complete(sink);
        subscriber = sink.map(Sink::subscriber).orElseGet(described::startPolling);
        pollers = new ClientPollers(subscriber, ackDeadline(subscription), plan.exactlyOnce(), share);
        apply(share);
        Futures.whenDone(joined, Runnable::run, done -> assigned.complete(this), assigned::completeExceptionally);
    }

    private static Duration ackDeadline(SubscriptionEntry subscription) {
        return Duration.ofSeconds(subscription.settings().getAckDeadlineSeconds());
    }

    /** Returns the subscription as it was when this subscriber started. */
    public SubscriptionEntry subscription() {
        return subscription;
    }

    public SubscriberPlan plan() {
        return plan;
    }

    public PollingSubscriber<byte[], byte[]> subscriber() {
        return subscriber;
    }

    public ClientPollers pollers() {
        return pollers;
    }

    Instant countsSince() {
        return countsSince;
    }

    ExpiryLog expiryLog() {
        return expiryLog;
    }

    /** Completes once the subscriber has loaded its checkpoints, or was closed before that. */
    CompletableFuture<ActiveSubscriber> assigned() {
        return assigned;
    }

    /** Takes on those settings that need no restart. */
    void follow(SubscriptionEntry latest) {
        followed = latest;
        pollers.pulls().lease(ackDeadline(latest));
    }

    /** Returns the entry that it last {@linkplain #follow followed}. */
    SubscriptionEntry followed() {
        return followed;
    }

    // Its memory.

    void limitMemory(long bytes) {
        // Each change has the subscriber plan its reads anew, so a slight one is not worth making.
        if (Math.abs(bytes - pollers.share().bytes()) > bytes / SLIGHT_CHANGE) {
            apply(new MemoryShare(bytes));
        }
    }

    private synchronized void apply(MemoryShare share) {
        memory.readAhead(share.readAhead());
        subscriber.readAhead(share.readAhead());
        subscriber.limitLeased(share.leased());
        pollers.follow(share);
    }

    /** Says whether it has held a message since the last call. */
    boolean wasBusy() {
        return memory.wasUsed();
    }

    // Its health.

    /** Returns the subscriber's own fault, if it has one. Clients that are slow or nack are not its fault. */
    public Optional<ApiException> problem() {
        return closed ? Optional.empty() : state().fault().map(ApiException::unavailable);
    }

    /** Returns a problem that is final, or has been there at every call for a while, so that clients should hear of it. */
    Optional<ApiException> lastingProblem() {
        Optional<ApiException> problem = problem();
        long now = System.nanoTime();
        long since = faultySince.orElse(now);
        boolean lasting = problem.isPresent() && (now - since >= KafkaSettings.PATIENCE.toNanos() || hasEnded());
        faultySince = problem.map(any -> lasting ? now : since);
        return lasting ? problem : Optional.empty();
    }

    /** Says whether it had a problem when {@link #lastingProblem} last looked. */
    boolean wasFaulty() {
        return faultySince.isPresent();
    }

    /** Says what keeps a push or export subscription from delivering. */
    Optional<String> trouble() {
        return closed ? Optional.empty() : sink.flatMap(Sink::trouble).or(() -> state().fault());
    }

    /** Says whether some messages can go out only after the next commit. */
    public boolean awaitsCommit() {
        return !closed && state().awaitsCommit();
    }

    boolean hasSink() {
        return sink.isPresent();
    }

    boolean hasSinkStopped() {
        return sink.filter(Sink::hasStopped).isPresent();
    }

    boolean hasEnded() {
        return state().ended();
    }

    private SubscriberState state() {
        return ((StateSource) subscriber).state();
    }

    // Its use and its end.

    /** A stream or a waiting pull keeps the subscriber from being closed as idle, until it leaves. */
    public void enter() {
        clients.incrementAndGet();
    }

    public void leave() {
        touch();
        clients.decrementAndGet();
    }

    public void touch() {
        usedAt = System.nanoTime();
    }

    public Duration age() {
        return Duration.ofNanos(System.nanoTime() - startedAt);
    }

    boolean isIdle(Duration duration) {
        return sink.isEmpty()
                && clients.get() == 0
                && System.nanoTime() - usedAt >= duration.toNanos()
                && state().outstanding() == 0;
    }

    /** Hands out no more messages, because it is to be closed after this long. */
    void pause(Duration grace) {
        pausedUntil = Optional.of(System.nanoTime() + grace.plus(HANDOVER).toNanos());
        subscriber.pause();
    }

    /** Says whether it was paused for a server that did not come after all. */
    boolean isLeftPaused() {
        return pausedUntil.filter(until -> System.nanoTime() - until > 0).isPresent();
    }

    boolean hasMessagesOut() {
        return !closed && state().outstanding() > 0;
    }

    /** Once it is closed, a failed poll means only that its caller should move to the subscription's next subscriber. */
    public boolean isClosed() {
        return closed;
    }

    /** Begins to stop the sink and then the subscriber. */
    void close() {
        closed = true;
        var unused = sink.map(Sink::close)
                .orElseGet(() -> CompletableFuture.completedFuture(null))
                .thenCompose(stopped -> ((StateSource) subscriber).closeAsync())
                .whenComplete((done, failure) -> {
                    onEnd.run();
                    ended.complete(true);
                    assigned.complete(this);
                    expiryLog.report();
                });
    }

    /** Completes once it has closed and its last commit is answered. It never fails. */
    CompletableFuture<?> ended() {
        return ended;
    }
}
