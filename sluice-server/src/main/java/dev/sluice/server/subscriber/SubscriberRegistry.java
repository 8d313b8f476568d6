package dev.sluice.server.subscriber;

import com.google.pubsub.v1.Subscription;
import dev.sluice.Status;
import dev.sluice.Subscriber;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The subscribers that this server runs, by subscription. Thread-safe. A push or export subscription always has one, and a pull
 * subscription from a client's first call until it has been idle for a while.
 */
public final class SubscriberRegistry {
    private static final Logger LOG = LoggerFactory.getLogger(SubscriberRegistry.class);

    final Catalog catalog;
    final SinkSupervisor sinks;
    final SubscriberBudget budget;
    final Executor blocking;

    private final SubscriberFactory factory;
    private final Ownership ownership;
    private final Starter starter = new Starter();
    private final WaitingClients clients = new WaitingClients();
    private final Map<String, SubscriberSlot> slots = new ConcurrentHashMap<>();

    /** Stands in for every start once the server has closed its subscribers. It fails when clients are to go elsewhere. */
    private volatile @Nullable CompletableFuture<ActiveSubscriber> refusal;

    private volatile boolean stopping;

    /** A running subscriber's status, whose counters began at this time. */
    public record Live(Status status, Instant since) {}

    /** @param messageMemory the bytes of the budget that are divided among the subscribers */
    public SubscriberRegistry(
            Catalog catalog, SubscriberFactory factory, Ownership ownership, Executor blocking, long messageMemory) {
        this.catalog = catalog;
        this.factory = factory;
        this.ownership = ownership;
        this.blocking = blocking;
        this.budget = new SubscriberBudget(factory.memory(), messageMemory);
        this.sinks = new SinkSupervisor(catalog, factory.sinks(), ownership, this::slot);
    }

    public WaitingClients clients() {
        return clients;
    }

    /** Throws RESOURCE_EXHAUSTED if the servers could not run one more subscription beside those of the catalogue. */
    public void requireRoomForOneMore() {
        budget.requireRoom(catalog.count(Kind.SUBSCRIPTION), ownership.serverCount());
    }

    /** Returns the subscription, unless it is detached. */
    public SubscriptionEntry attached(ResourceName name) {
        SubscriptionEntry subscription = catalog.require(Kind.SUBSCRIPTION, name);
        if (subscription.settings().getDetached()) {
            throw ApiException.precondition(
                    "The subscription is detached from its topic (resource=" + name.id() + ").");
        }
        return subscription;
    }

    /** Returns the subscription, if clients may pull from it. */
    public SubscriptionEntry pullable(ResourceName name) {
        SubscriptionEntry subscription = attached(name);
        if (factory.sinks().of(subscription.settings()).isPresent()) {
            throw ApiException.precondition(
                    "A push or export subscription cannot be pulled from (resource=" + name.id() + ").");
        }
        return subscription;
    }

    /** Starts a subscriber if none runs. Completes once it has its partitions, or has been closed before that. */
    public CompletableFuture<ActiveSubscriber> open(ResourceName name) {
        attached(name);
        return Objects.requireNonNullElseGet(refusal, () -> slot(name).open())
                .thenCompose(ActiveSubscriber::assigned)
                .orTimeout(2 * KafkaSettings.PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }

    /** Has a subscriber start, which commits its position. Never blocks, and nobody hears of a failure. */
    public void startSoon(ResourceName name) {
        var unused = slot(name).open();
    }

    /** Returns the subscription's subscriber, which is started if need be. Blocks. */
    public Subscriber subscriber(ResourceName name) {
        return Failures.await(open(name)).subscriber();
    }

    public Optional<ActiveSubscriber> running(ResourceName name) {
        return Optional.ofNullable(slots.get(name.toString())).flatMap(SubscriberSlot::running);
    }

    /** Makes a change that no subscriber may outlive, such as a seek. Open streams carry on after it. Blocks. */
    public <T> T whileStopped(ResourceName name, Supplier<T> work) {
        catalog.require(Kind.SUBSCRIPTION, name);
        try {
            return slot(name).whileStopped(() -> {
                catalog.settleSeek(name);
                // Another server may have joined while the call waited.
                ownership.claim(name);
                return work.get();
            });
        } finally {
            sinks.start(name);
        }
    }

    /** Stores the acks that have come so far. Blocks. */
    public void commit(ResourceName name) {
        running(name).ifPresent(active -> active.subscriber().commitSync());
    }

    /** Applies the subscription's entry in the catalogue, with a restart of its subscriber if that takes one. Once it returns, a push or export that was replaced sends no more. */
    public void follow(ResourceName name) {
        beginToFollow(name);
        Optional.ofNullable(slots.get(name.toString())).ifPresent(SubscriberSlot::awaitSinkStopped);
    }

    /** Does the same, but waits for nothing to stop. */
    void beginToFollow(ResourceName name) {
        Optional.ofNullable(slots.get(name.toString())).ifPresent(slot -> slot.stopIf(this::isOutdated));
        running(name)
                .ifPresent(active ->
                        catalog.find(Kind.SUBSCRIPTION, name.toString()).ifPresent(active::follow));
        sinks.start(name);
    }

    /** Stops a subscriber that has failed, so that the next caller starts another. */
    public void discard(ActiveSubscriber broken, Throwable cause) {
        SubscriberSlot slot = slot(broken.subscription().resource());
        blocking.execute(() -> slot.stopIf(broken::equals)
                .ifPresent(active -> LOG.warn("{} stopped, and starts again on the next pull", slot.name(), cause)));
    }

    public Optional<Status> status(ResourceName name) {
        return running(name).map(active -> active.subscriber().status());
    }

    public Optional<Live> live(ResourceName name) {
        return running(name).map(active -> new Live(active.subscriber().status(), active.countsSince()));
    }

    /** Says why a push or export subscription is not delivering, if it is not. */
    public Optional<String> trouble(SubscriptionEntry subscription) {
        return sinks.trouble(subscription);
    }

    /** Returns the subscription's settings, with the state that its sink is in. */
    public Subscription.Builder view(SubscriptionEntry subscription) {
        Subscription.Builder view = subscription.settings().toBuilder();
        factory.sinks().of(subscription.settings()).ifPresent(provider -> {
            Optional<String> trouble = trouble(subscription);
            trouble.ifPresent(reason -> view.setState(Subscription.State.RESOURCE_ERROR));
            provider.explain(view, trouble);
        });
        return view;
    }

    /** Returns the subscriptions that have a subscriber. */
    public List<SubscriptionEntry> active() {
        return allRunning().map(ActiveSubscriber::followed).toList();
    }

    public boolean isStopping() {
        return stopping;
    }

    /** From now on, no subscriber starts and no client may begin to wait. */
    void stopStarting() {
        stopping = true;
        clients.refuseMore();
    }

    void answerOpensWith(CompletableFuture<ActiveSubscriber> answer) {
        refusal = answer;
    }

    Collection<SubscriberSlot> slots() {
        return slots.values();
    }

    Stream<ActiveSubscriber> allRunning() {
        return slots.values().stream().flatMap(slot -> slot.running().stream());
    }

    /** Call it once the slot's subscription has been deleted. */
    void remove(SubscriberSlot slot) {
        slot.retire();
        slots.remove(slot.key(), slot);
    }

    private SubscriberSlot slot(ResourceName name) {
        return slots.computeIfAbsent(name.toString(), key -> new SubscriberSlot(name, key, starter, blocking));
    }

    private final class Starter implements SubscriberSlot.Starter {
        @Override
        public CompletableFuture<?> load(ResourceName name) {
            return stopping ? CompletableFuture.failedFuture(ApiException.stopping()) : ownership.open(attached(name));
        }

        @Override
        public boolean isSeekInDoubt(ResourceName name) {
            return catalog.isSeekInDoubt(name);
        }

        @Override
        public void settleSeek(ResourceName name) {
            // For a subscription that is gone there is nothing to store, so the doubt would never end.
            attached(name);
            catalog.settleSeek(name);
        }

        @Override
        public ActiveSubscriber start(ResourceName name) {
            if (stopping) {
                throw ApiException.stopping();
            }
            ownership.claim(name);
            Runnable release = budget.admit();
            try {
                if (budget.sharesEqually()) {
                    allRunning().forEach(active -> active.limitMemory(budget.share(false)));
                }
                return new ActiveSubscriber(factory, attached(name), budget.share(false), release);
            } catch (RuntimeException | Error e) {
                release.run();
                throw e;
            }
        }
    }

    private boolean isOutdated(ActiveSubscriber active) {
        return !ownership.owns(active.subscription().name())
                || active.isLeftPaused()
                || catalog.find(Kind.SUBSCRIPTION, active.subscription().name())
                        .filter(latest -> factory.plan(latest).equals(active.plan()))
                        .isEmpty();
    }
}
