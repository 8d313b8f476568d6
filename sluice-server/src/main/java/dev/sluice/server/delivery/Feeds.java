package dev.sluice.server.delivery;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.pubsub.v1.Subscription;
import dev.sluice.Subscriber;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.Tasks;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.memory.MemoryBudget.Reservation;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The subscriptions that this server is delivering. Thread-safe. One that nobody pulls from holds no thread or connection. */
public final class Feeds {
    private static final Logger LOG = LoggerFactory.getLogger(Feeds.class);

    private static final Duration IDLE = Duration.ofMinutes(1);

    /** About so many subscribers that hold no message are checked each second, so that thousands cost little. */
    private static final int IDLE_CHECKS = 500;

    private final Catalog catalog;
    private final Subscribers subscribers;
    private final Ownership ownership;
    private final Executor blocking;

    private final Dispatch dispatch;
    private final Map<String, Feed> feeds = new ConcurrentHashMap<>();
    private final Map<ResourceName, Set<Taker>> takers = new ConcurrentHashMap<>();
    private final CompletableFuture<Run> refusal = new CompletableFuture<>();
    private final AtomicInteger running = new AtomicInteger();
    private volatile MemoryShares shares;
    private long tendings;
    private volatile boolean draining;
    private volatile boolean drained;

    /** A running subscriber's status, whose counters began at this time. */
    public record Live(dev.sluice.Status status, Instant since) {}

    /** A stream or a waiting pull. */
    interface Taker {
        ResourceName subscription();

        /** May be called from any thread. */
        void abort(ApiException reason);
    }

    public Feeds(Catalog catalog, Subscribers subscribers, Ownership ownership, Executor blocking, long memoryBudget) {
        this.catalog = catalog;
        this.subscribers = subscribers;
        this.ownership = ownership;
        this.blocking = blocking;
        this.shares = new MemoryShares(memoryBudget, 0, 0);
        this.dispatch = new Dispatch(catalog, subscribers.couriers(), ownership, this::feed);
    }

    /** For a change that no subscriber may outlive, such as a seek. Open streams carry on after it. Blocks. */
    public <T> T whileStopped(ResourceName name, Supplier<T> work) {
        catalog.require(Kind.SUBSCRIPTION, name);
        try {
            return feed(name).whileStopped(() -> {
                // Another server may have joined while the call waited.
                ownership.claim(name);
                return work.get();
            });
        } finally {
            dispatch.start(name);
        }
    }

    /** Has a subscriber start, which commits its position. Never blocks, and nobody hears of a failure. */
    public void startSoon(ResourceName name) {
        var unused = feed(name).open();
    }

    /** Stores the acks that count so far. Blocks. */
    public void commit(ResourceName name) {
        running(name).ifPresent(run -> run.subscriber().commitSync());
    }

    /** Restarts the subscriber if the catalogue now says something that it cannot follow, or starts its courier. Blocks. */
    public void follow(ResourceName name) {
        Optional.ofNullable(feeds.get(name.toString())).ifPresent(feed -> feed.stopIf(this::isOutdated));
        running(name)
                .ifPresent(
                        run -> catalog.find(Kind.SUBSCRIPTION, name.toString()).ifPresent(run::follow));
        dispatch.start(name);
    }

    /** How the subscription's subscriber is doing, if one runs. */
    public Optional<dev.sluice.Status> status(ResourceName name) {
        return running(name).map(run -> run.subscriber().status());
    }

    /** As {@link #status}, with the time at which its counters began. */
    public Optional<Live> live(ResourceName name) {
        return running(name).map(run -> new Live(run.subscriber().status(), run.countsSince()));
    }

    /** Why a push or export subscription is not delivering, if it is not. */
    public Optional<String> trouble(SubscriptionEntry subscription) {
        return dispatch.trouble(subscription);
    }

    /** The subscription's settings, with the state that its courier is in. */
    public Subscription.Builder view(SubscriptionEntry subscription) {
        Subscription.Builder view = subscription.settings().toBuilder();
        subscribers.couriers().of(subscription.settings()).ifPresent(courier -> {
            Optional<String> trouble = trouble(subscription);
            trouble.ifPresent(reason -> view.setState(Subscription.State.RESOURCE_ERROR));
            courier.explain(view, trouble);
        });
        return view;
    }

    /** The subscription's subscriber, which is started if need be. Blocks. */
    public Subscriber subscriber(ResourceName name) {
        return Failures.await(open(name)).subscriber();
    }

    public boolean isStopping() {
        return draining;
    }

    /** The subscriptions that have a subscriber. */
    public List<SubscriptionEntry> active() {
        return runs().map(Run::followed).toList();
    }

    /** Closes subscribers that are idle, outdated or ended, and shares the memory budget among the rest. Blocks. */
    public synchronized void tend() {
        int stride = 1 + Math.max(feeds.size(), catalog.count(Kind.SUBSCRIPTION)) / IDLE_CHECKS;
        long turn = tendings++ % stride;
        Predicate<String> hasTurn = name -> Math.floorMod(name.hashCode(), stride) == turn;
        List<Run> busy = new ArrayList<>();
        List<Run> idle = new ArrayList<>();
        feeds.forEach((name, feed) -> {
            Optional<Run> run = feed.running();
            boolean isBusy = run.filter(Run::wasBusy).isPresent();
            boolean isDue =
                    isBusy || hasTurn.test(name) || run.filter(Run::wasFaulty).isPresent();
            if (isDue) {
                check(name, feed);
                run.ifPresent((isBusy ? busy : idle)::add);
            }
        });
        if (!draining) {
            dispatch.tend(hasTurn);
        }
        MemoryShares latest = new MemoryShares(shares.budget(), running.get(), busy.size());
        shares = latest;
        busy.forEach(run -> run.limitMemory(latest.of(true)));
        idle.forEach(run -> run.limitMemory(latest.of(false)));
    }

    @SuppressWarnings("ReferenceEquality") // The catalogue replaces an entry that changes.
    private void check(String name, Feed feed) {
        Optional<SubscriptionEntry> latest = catalog.find(Kind.SUBSCRIPTION, name);
        if (latest.isEmpty()) {
            feed.retire();
            feeds.remove(name, feed);
            return;
        }
        feed.running().ifPresent(run -> {
            // Only a dead-letter topic can come or go with no change to the entry.
            if (latest.get() != run.followed() || run.plan().countsAttempts() || run.isLeftPaused()) {
                follow(feed.name());
            }
            if (run.hasStopped() || run.isIdle(IDLE)) {
                // Its trouble is logged while there still is a run to ask.
                dispatch.log(latest.get());
                feed.stopIf(same -> same.hasStopped() || same.isIdle(IDLE));
                dispatch.start(feed.name());
            }
            run.expiries().reportIfDue();
            run.lastingProblem().ifPresent(problem -> {
                abort(feed.name(), problem);
                // One that ended before it had partitions was never polled, so no client has discarded it.
                feed.stopIf(Run::hasEnded);
            });
        });
    }

    /** Commits and closes the subscribers of what is no longer this server's. Their streams end, and clients come again. Blocks. */
    void letGo(Predicate<String> names) {
        stopAll(
                feeds.values().stream()
                        .filter(feed -> names.test(feed.name().toString()))
                        .toList(),
                feed -> feed.stopIf(any -> true));
    }

    /** All begin to stop before any is waited for, so that their last commits share a few transactions. */
    private void stopAll(List<Feed> stopping, Consumer<Feed> stop) {
        stopping.stream()
                .map(feed -> CompletableFuture.runAsync(Tasks.guarded(() -> stop.accept(feed)), blocking))
                .toList()
                .forEach(CompletableFuture::join);
        stopping.forEach(Feed::awaitStopped);
    }

    /** Starts the push and export subscriptions that should be running. Blocks. */
    void startCouriers() {
        if (!draining) {
            dispatch.tend(any -> true);
        }
    }

    /** Stops handing out these subscriptions' messages, and gives clients this long to settle what they hold. Blocks. */
    public void drain(Predicate<ResourceName> which, Duration grace) {
        List<Run> chosen =
                runs().filter(run -> which.test(run.subscription().resource())).toList();
        chosen.forEach(run -> run.pause(grace));
        long deadline = System.nanoTime() + grace.toNanos();
        while (System.nanoTime() - deadline < 0 && chosen.stream().anyMatch(Run::hasMessagesOut)) {
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(20));
        }
    }

    /** Ends every stream and waiting pull. */
    public void abortAll(ApiException reason) {
        takers.keySet().forEach(name -> abort(name, reason));
    }

    /** Stops handing out messages, gives clients this long to settle what they hold, and commits. */
    public void close(Duration grace) {
        draining = true;
        drain(any -> true, grace);
        drained = true;
        stopAll(List.copyOf(feeds.values()), Feed::retire);
    }

    /** After {@link #close}. Clients are kept waiting until now, so that they find the next owner at their first try. */
    public void sendClientsAway() {
        abortAll(ApiException.stopping());
        refusal.completeExceptionally(ApiException.stopping());
    }

    /** The subscription, unless it is detached. */
    public SubscriptionEntry attached(ResourceName name) {
        SubscriptionEntry subscription = catalog.require(Kind.SUBSCRIPTION, name);
        if (subscription.settings().getDetached()) {
            throw ApiException.precondition(
                    "The subscription is detached from its topic (resource=" + name.id() + ").");
        }
        return subscription;
    }

    /** The subscription, if clients may pull from it. */
    SubscriptionEntry pullable(ResourceName name) {
        SubscriptionEntry subscription = attached(name);
        if (subscribers.couriers().of(subscription.settings()).isPresent()) {
            throw ApiException.precondition(
                    "A push or export subscription cannot be pulled from (resource=" + name.id() + ").");
        }
        return subscription;
    }

    /** Completes with a run that has its partitions or is closed already. */
    CompletableFuture<Run> open(ResourceName name) {
        attached(name);
        return (drained ? refusal : feed(name).open())
                .thenCompose(Run::assigned)
                .orTimeout(2 * KafkaSettings.PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }

    Optional<Run> running(ResourceName name) {
        return Optional.ofNullable(feeds.get(name.toString())).flatMap(Feed::running);
    }

    void register(Taker taker) {
        takers.compute(taker.subscription(), (name, known) -> {
            Set<Taker> all = known == null ? ConcurrentHashMap.newKeySet(1) : known;
            all.add(taker);
            return all;
        });
        if (draining) {
            unregister(taker);
            throw ApiException.stopping();
        }
    }

    void unregister(Taker taker) {
        takers.computeIfPresent(taker.subscription(), (name, all) -> all.remove(taker) && all.isEmpty() ? null : all);
    }

    /** After its subscriber has stopped on an error, so that the next caller starts another. */
    void discard(Run broken, Throwable cause) {
        Feed feed = feed(broken.subscription().resource());
        blocking.execute(() -> feed.stopIf(broken::equals)
                .ifPresent(run -> LOG.warn("{} stopped, and starts again on the next pull", feed.name(), cause)));
    }

    private void abort(ResourceName name, ApiException reason) {
        takers.getOrDefault(name, Set.of()).forEach(taker -> taker.abort(reason));
    }

    private Feed feed(ResourceName name) {
        return feeds.computeIfAbsent(name.toString(), absent -> new Feed(name, this::start, blocking));
    }

    private Run start(ResourceName name) {
        if (draining) {
            throw ApiException.stopping();
        }
        ownership.claim(name);
        Reservation fixedCost = subscribers.reserveOne();
        MemoryShares withIt = new MemoryShares(shares.budget(), running.incrementAndGet(), shares.busy());
        Runnable onEnd = () -> {
            fixedCost.close();
            running.decrementAndGet();
        };
        try {
            if (withIt.isEqual()) {
                runs().forEach(run -> run.limitMemory(withIt.of(false)));
            }
            return new Run(subscribers, attached(name), withIt.of(false), onEnd);
        } catch (RuntimeException | Error e) {
            onEnd.run();
            throw e;
        }
    }

    private boolean isOutdated(Run run) {
        return !ownership.owns(run.subscription().name())
                || run.isLeftPaused()
                || catalog.find(Kind.SUBSCRIPTION, run.subscription().name())
                        .filter(latest -> subscribers.plan(latest).equals(run.plan()))
                        .isEmpty();
    }

    private Stream<Run> runs() {
        return feeds.values().stream().flatMap(feed -> feed.running().stream());
    }
}
