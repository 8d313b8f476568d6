package dev.sluice.server.delivery;

import dev.sluice.Delivery;
import dev.sluice.PartitionListener;
import dev.sluice.Poller;
import dev.sluice.PollingSubscriber;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.memory.MemoryBudget.Reservation;
import dev.sluice.spi.StateSource;
import dev.sluice.spi.SubscriberState;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongPredicate;
import org.apache.kafka.common.TopicPartition;

/** One subscriber of the library, serving one subscription from its start to its close. Thread-safe. */
final class Run {
    /** A key's batch takes at most this part of a client's flow control, so that a stuck key leaves room for the others. */
    private static final int KEY_SHARE = 10;

    private static final Duration HANDOVER = Duration.ofSeconds(3);

    private final SubscriptionEntry subscription;
    private final Plan plan;
    private final AckIds ackIds;
    private final Optional<Courier.Round> round;
    private final PollingSubscriber<byte[], byte[]> subscriber;
    private final CompletableFuture<Run> assigned = new CompletableFuture<>();
    private final Poller<byte[], byte[]> pulls;
    private final AtomicInteger takers = new AtomicInteger();
    private final long startedAt = System.nanoTime();
    private final Instant countsSince;
    private final Expiries expiries;
    private final Reservation fixedCost;
    private volatile Share share;
    private volatile long usedAt = startedAt;
    private volatile long healthyAt = startedAt;
    private volatile Optional<Long> pausedUntil = Optional.empty();
    private volatile boolean closed;

    Run(Subscribers subscribers, SubscriptionEntry subscription, long memory, Reservation fixedCost) {
        this.fixedCost = fixedCost;
        this.countsSince = subscribers.now();
        this.subscription = subscription;
        this.plan = subscribers.plan(subscription);
        this.ackIds = AckIds.of(subscription);
        this.expiries = new Expiries(subscription.name());
        this.share = new Share(memory);
        CompletableFuture<Boolean> joined = new CompletableFuture<>();
        CompletableFuture<Optional<Courier.Round>> started = new CompletableFuture<>();
        Subscription<byte[], byte[]> described = subscribers
                .describe(subscription, plan, expiries, started)
                .readAhead(share.readAhead())
                .listener(new PartitionListener() {
                    @Override
                    public void assigned(Subscriber member, Set<TopicPartition> partitions) {
                        joined.complete(true);
                    }
                });
        this.round = subscribers
                .couriers()
                .of(subscription.settings())
                .map(courier -> courier.start(subscription, described));
        started.complete(round);
        this.subscriber = round.map(Courier.Round::subscriber).orElseGet(described::startPolling);
        this.pulls = subscriber.newPoller(
                Integer.MAX_VALUE,
                Long.MAX_VALUE,
                Duration.ofSeconds(subscription.settings().getAckDeadlineSeconds()),
                plan.exactlyOnce() ? 1 : Share.MAX_RESPONSE_MESSAGES);
        limitMemory(memory);
        Futures.whenDone(joined, Runnable::run, done -> assigned.complete(this), assigned::completeExceptionally);
    }

    /** As it was when this run started. */
    SubscriptionEntry subscription() {
        return subscription;
    }

    Instant countsSince() {
        return countsSince;
    }

    Plan plan() {
        return plan;
    }

    PollingSubscriber<byte[], byte[]> subscriber() {
        return subscriber;
    }

    /** Completes once the subscriber has loaded its checkpoints, or was closed before that. */
    CompletableFuture<Run> assigned() {
        return assigned;
    }

    /** The poller that all Pull calls share. */
    Poller<byte[], byte[]> pulls() {
        return pulls;
    }

    /** Divides its share of the server's memory between messages that wait and messages that are out. */
    void limitMemory(long bytes) {
        Share latest = new Share(bytes);
        share = latest;
        subscriber.readAhead(latest.readAhead());
        subscriber.limitLeased(latest.leased());
    }

    /** Asks one of this run's pollers for one response's worth, or less. */
    CompletableFuture<List<Delivery<byte[], byte[]>>> poll(
            Poller<byte[], byte[]> poller, int maxMessages, long maxBytes) {
        Share now = share;
        return poller.pollAsync(Math.min(maxMessages, now.responseMessages()), Math.min(maxBytes, now.responseBytes()));
    }

    Expiries expiries() {
        return expiries;
    }

    /** Takes on those settings that need no restart. */
    void follow(SubscriptionEntry latest) {
        pulls.lease(Duration.ofSeconds(latest.settings().getAckDeadlineSeconds()));
    }

    /** The subscriber's own fault, if it has one. Clients that are slow or nack are not its fault. */
    Optional<ApiException> problem() {
        return closed ? Optional.empty() : state().fault().map(ApiException::unavailable);
    }

    /** What keeps a push or export subscription from delivering. */
    Optional<String> trouble() {
        return closed ? Optional.empty() : round.flatMap(Courier.Round::trouble).or(() -> state().fault());
    }

    private SubscriberState state() {
        return ((StateSource) subscriber).state();
    }

    boolean hasStopped() {
        return round.filter(Courier.Round::hasStopped).isPresent();
    }

    boolean hasEnded() {
        return state().ended();
    }

    /** A problem that is final, or has been there whenever this was asked for a while, so that clients should hear of it. */
    Optional<ApiException> lastingProblem() {
        Optional<ApiException> problem = problem();
        if (problem.isEmpty() || (System.nanoTime() - healthyAt < KafkaSettings.PATIENCE.toNanos() && !hasEnded())) {
            healthyAt = problem.isEmpty() ? System.nanoTime() : healthyAt;
            return Optional.empty();
        }
        healthyAt = System.nanoTime();
        return problem;
    }

    Poller<byte[], byte[]> newPoller(int maxMessages, long maxBytes, Duration lease) {
        Share now = share;
        int messages = Math.min(maxMessages, now.streamMessages());
        int perKey = Math.max(1, Math.min(messages / KEY_SHARE, Share.MAX_RESPONSE_MESSAGES));
        return subscriber.newPoller(messages, Math.min(maxBytes, now.streamBytes()), lease, perKey);
    }

    Shipment pack(List<Delivery<byte[], byte[]>> deliveries, LongPredicate reserve) {
        return Shipment.of(ackIds, plan, deliveries, reserve);
    }

    /** What to do if the client leaves while these are being sent. They may just have arrived, so exactly-once does nothing. */
    Runnable returnOf(Shipment sending) {
        List<Delivery<byte[], byte[]>> deliveries = plan.exactlyOnce() ? List.of() : sending.deliveries();
        return () -> giveBack(deliveries);
    }

    /** For deliveries that were never sent, so they use no attempt. */
    static void giveBack(List<Delivery<byte[], byte[]>> deliveries) {
        deliveries.forEach(Delivery::release);
    }

    /** A stream or a waiting pull keeps the run from being closed as idle. */
    void enter() {
        takers.incrementAndGet();
    }

    void leave() {
        touch();
        takers.decrementAndGet();
    }

    void touch() {
        usedAt = System.nanoTime();
    }

    Duration age() {
        return Duration.ofNanos(System.nanoTime() - startedAt);
    }

    boolean isIdle(Duration duration) {
        return round.isEmpty()
                && takers.get() == 0
                && System.nanoTime() - usedAt >= duration.toNanos()
                && state().outstanding() == 0;
    }

    /** Hands out no more messages, because it is to be closed after this long. */
    void pause(Duration grace) {
        pausedUntil = Optional.of(System.nanoTime() + grace.plus(HANDOVER).toNanos());
        subscriber.pause();
    }

    /** It was paused for a server that did not come after all. */
    boolean isLeftPaused() {
        return pausedUntil.filter(until -> System.nanoTime() - until > 0).isPresent();
    }

    boolean hasMessagesOut() {
        return !closed && state().outstanding() > 0;
    }

    /** If so, a failed poll means only that its caller should move to the next run. */
    boolean isClosed() {
        return closed;
    }

    void close() {
        closed = true;
        try (fixedCost;
                subscriber) {
            round.ifPresent(Courier.Round::close);
        }
        expiries.report();
        assigned.complete(this);
    }
}
