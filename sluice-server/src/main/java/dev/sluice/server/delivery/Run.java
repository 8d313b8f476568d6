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
import dev.sluice.server.fetch.SubscriberMemory;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.ResizablePoller;
import dev.sluice.spi.StateSource;
import dev.sluice.spi.SubscriberState;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongPredicate;
import org.apache.kafka.common.TopicPartition;

/** One subscriber of the library, serving one subscription from its start to its close. Thread-safe. */
final class Run {
    /** A key's batch takes at most this part of a client's flow control, so that a stuck key leaves room for the others. */
    private static final int KEY_SHARE = 10;

    private static final int SLIGHT_CHANGE = 32;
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
    private final Runnable onEnd;
    private final SubscriberMemory memory;

    /** The pollers of the open streams, with the limits that their clients asked for. */
    private final Map<Poller<byte[], byte[]>, StreamLimits> streams = new ConcurrentHashMap<>();

    private volatile SubscriptionEntry followed;
    private volatile Share share;
    private volatile long usedAt = startedAt;
    private volatile Optional<Long> faultySince = Optional.empty();
    private volatile Optional<Long> pausedUntil = Optional.empty();
    private volatile boolean closed;

    Run(Subscribers subscribers, SubscriptionEntry subscription, long bytes, Runnable onEnd) {
        this.followed = subscription;
        this.memory = subscribers.memoryFor(subscription);
        this.onEnd = onEnd;
        this.countsSince = subscribers.now();
        this.subscription = subscription;
        this.plan = subscribers.plan(subscription);
        this.ackIds = AckIds.of(subscription);
        this.expiries = new Expiries(subscription.name());
        this.share = new Share(bytes);
        CompletableFuture<Boolean> joined = new CompletableFuture<>();
        CompletableFuture<Optional<Courier.Round>> started = new CompletableFuture<>();
        Subscription<byte[], byte[]> described = subscribers
                .describe(subscription, plan, expiries, started)
                .readWithin(memory)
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
        apply(share);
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
        // Each change has the subscriber plan its reads anew, so a slight one is not worth making.
        if (Math.abs(bytes - share.bytes()) > bytes / SLIGHT_CHANGE) {
            apply(new Share(bytes));
        }
    }

    private synchronized void apply(Share latest) {
        share = latest;
        memory.readAhead(latest.readAhead());
        subscriber.readAhead(latest.readAhead());
        subscriber.limitLeased(latest.leased());
        streams.forEach(this::resize);
    }

    /** Says whether it has held a message since the last call. */
    boolean wasBusy() {
        return memory.wasUsed();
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

    /** The entry that it last {@linkplain #follow followed}. */
    SubscriptionEntry followed() {
        return followed;
    }

    /** Takes on those settings that need no restart. */
    void follow(SubscriptionEntry latest) {
        followed = latest;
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
        long now = System.nanoTime();
        long since = faultySince.orElse(now);
        boolean lasting = problem.isPresent() && (now - since >= KafkaSettings.PATIENCE.toNanos() || hasEnded());
        faultySince = problem.map(any -> lasting ? now : since);
        return lasting ? problem : Optional.empty();
    }

    /** Whether it had a problem when {@link #lastingProblem} last looked. */
    boolean wasFaulty() {
        return faultySince.isPresent();
    }

    /** Its limits follow this run's share of the memory until {@link #closeStream}. */
    Poller<byte[], byte[]> openStream(StreamLimits limits, Duration lease) {
        Poller<byte[], byte[]> poller = subscriber.newPoller(1, 1, lease, 1);
        streams.put(poller, limits);
        resize(poller, limits);
        return poller;
    }

    void closeStream(Poller<byte[], byte[]> poller) {
        streams.remove(poller);
        poller.close();
    }

    private synchronized void resize(Poller<byte[], byte[]> poller, StreamLimits limits) {
        int messages = Math.min(limits.maxMessages(), share.streamMessages());
        int perKey = Math.max(1, Math.min(messages / KEY_SHARE, Share.MAX_RESPONSE_MESSAGES));
        ((ResizablePoller) poller).resize(messages, Math.min(limits.maxBytes(), share.streamBytes()), perKey);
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

    /** Stops its courier, which may block, and completes once the last commit is answered. */
    CompletableFuture<?> close() {
        closed = true;
        CompletableFuture<?> ended;
        try {
            round.ifPresent(Courier.Round::close);
        } finally {
            ended = ((StateSource) subscriber).closeAsync().whenComplete((done, failure) -> {
                onEnd.run();
                expiries.report();
                assigned.complete(this);
            });
        }
        return ended;
    }
}
