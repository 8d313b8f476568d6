package dev.sluice.server.delivery;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.pubsub.v1.Subscription;
import dev.sluice.Subscriber;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.Tasks;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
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

    /** Each run has a Kafka consumer, so among this many an idle one is closed much sooner. */
    private static final int CROWD = 200;

    private static final Duration IDLE_IN_A_CROWD = Duration.ofSeconds(2);

    private final Catalog catalog;
    private final Subscribers subscribers;
    private final Ownership ownership;
    private final Executor blocking;
    private final long memoryBudget;
    private final Dispatch dispatch;
    private final Map<String, Feed> feeds = new ConcurrentHashMap<>();
    private final Set<Taker> takers = ConcurrentHashMap.newKeySet();
    private final CompletableFuture<Run> refusal = new CompletableFuture<>();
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
        this.memoryBudget = memoryBudget;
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
        return runs().map(Run::subscription).toList();
    }

    /** Closes subscribers that are idle, outdated or ended, and shares the memory budget among the rest. Blocks. */
    public void tend() {
        Duration idle = runs().count() > CROWD ? IDLE_IN_A_CROWD : IDLE;
        List<Run> stopped = new ArrayList<>();
        for (Feed feed : List.copyOf(feeds.values())) {
            if (catalog.find(Kind.SUBSCRIPTION, feed.name().toString()).isEmpty()) {
                feed.retire();
                feeds.remove(feed.name().toString(), feed);
            } else if (feed.running().isPresent()) {
                follow(feed.name());
                feed.stopIf(run -> run.isIdle(idle)).ifPresent(stopped::add);
                feed.running().map(Run::expiries).ifPresent(Expiries::reportIfDue);
                feed.running().flatMap(Run::lastingProblem).ifPresent(problem -> {
                    abort(feed.name(), problem);
                    // One that ended before it had partitions was never polled, so no client has discarded it.
                    feed.stopIf(Run::hasEnded);
                });
            }
        }
        startCouriers();
        shareMemory(0);
        copyPositions(stopped);
    }

    /** Commits and closes the subscribers of what is no longer this server's. Their streams end, and clients come again. Blocks. */
    void letGo(Predicate<String> names) {
        feeds.values().stream()
                .filter(feed -> names.test(feed.name().toString()))
                .map(feed -> CompletableFuture.runAsync(Tasks.guarded(() -> feed.stopIf(any -> true)), blocking))
                .toList()
                .forEach(CompletableFuture::join);
    }

    /** Starts the push and export subscriptions that should be running. Blocks. */
    void startCouriers() {
        if (!draining) {
            dispatch.tend();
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
        takers.forEach(taker -> taker.abort(reason));
    }

    /** Stops handing out messages, gives clients this long to settle what they hold, and commits. */
    public void close(Duration grace, boolean copyPositions) {
        draining = true;
        drain(any -> true, grace);
        drained = true;
        List<CompletableFuture<Optional<Run>>> closing = feeds.values().stream()
                .map(feed -> CompletableFuture.supplyAsync(feed::retire, blocking))
                .toList();
        List<Run> stopped =
                closing.stream().flatMap(future -> future.join().stream()).toList();
        if (copyPositions) {
            copyPositions(stopped);
        }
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
        takers.add(taker);
        if (draining) {
            takers.remove(taker);
            throw ApiException.stopping();
        }
    }

    void unregister(Taker taker) {
        takers.remove(taker);
    }

    /** After its subscriber has stopped on an error, so that the next caller starts another. */
    void discard(Run broken, Throwable cause) {
        Feed feed = feed(broken.subscription().resource());
        blocking.execute(() -> feed.stopIf(broken::equals)
                .ifPresent(run -> LOG.warn("{} stopped, and starts again on the next pull", feed.name(), cause)));
    }

    private void abort(ResourceName name, ApiException reason) {
        takers.stream().filter(taker -> taker.subscription().equals(name)).forEach(taker -> taker.abort(reason));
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
        try {
            return new Run(subscribers, attached(name), shareMemory(1), fixedCost);
        } catch (RuntimeException | Error e) {
            fixedCost.close();
            throw e;
        }
    }

    private long shareMemory(int newcomers) {
        List<Run> runs = runs().toList();
        long share = memoryBudget / Math.max(1, runs.size() + newcomers);
        runs.forEach(run -> run.limitMemory(share));
        return share;
    }

    private boolean isOutdated(Run run) {
        return !ownership.owns(run.subscription().name())
                || run.isLeftPaused()
                || catalog.find(Kind.SUBSCRIPTION, run.subscription().name())
                        .filter(latest -> subscribers.plan(latest).equals(run.plan()))
                        .isEmpty();
    }

    /** Kafka keeps the offsets of a group with no member for only a week. */
    private void copyPositions(List<Run> stopped) {
        if (stopped.isEmpty()) {
            return;
        }
        try {
            List<CompletableFuture<Consumer<Change>>> reading = stopped.stream()
                    .map(run ->
                            CompletableFuture.supplyAsync(() -> subscribers.copyPosition(run.subscription()), blocking))
                    .toList();
            List<Consumer<Change>> copies =
                    reading.stream().map(CompletableFuture::join).toList();
            catalog.change(change -> copies.forEach(copy -> copy.accept(change)));
        } catch (RuntimeException e) {
            LOG.warn("Positions are committed, but their copy in the catalogue is left for later: {}", e.getMessage());
        }
    }

    private Stream<Run> runs() {
        return feeds.values().stream().flatMap(feed -> feed.running().stream());
    }
}
