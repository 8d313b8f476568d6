package dev.sluice.spring;

import dev.sluice.SluiceAdmin;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.SmartLifecycle;

/** The subscribers of the application's {@link SluiceListener} methods. They start and stop with it. Thread-safe. */
public final class SluiceSubscribers implements SmartInitializingSingleton, SmartLifecycle {
    /** Told of each subscriber that has started. */
    interface Watcher {
        void started(Subscriber subscriber);
    }

    private final ListenerScanner finder;
    private final ObjectProvider<SubscriptionCustomizer> customizers;
    private final ObjectProvider<Watcher> watchers;
    private volatile List<ListenerEndpoint> listeners = List.of();
    private volatile Map<String, Subscriber> running = Map.of();

    SluiceSubscribers(
            ListenerScanner finder,
            ObjectProvider<SubscriptionCustomizer> customizers,
            ObjectProvider<Watcher> watchers) {
        this.finder = finder;
        this.customizers = customizers;
        this.watchers = watchers;
    }

    /** The subscribers that are started, by the name of their subscription. */
    public Map<String, Subscriber> all() {
        return running;
    }

    /**
     * The subscriber of this subscription, to pause it, seek or read its status.
     *
     * @throws IllegalArgumentException if none is started
     */
    public Subscriber get(String subscription) {
        Subscriber subscriber = running.get(subscription);
        if (subscriber == null) {
            throw new IllegalArgumentException(
                    "No subscriber of '" + subscription + "' is started, only those of " + running.keySet());
        }
        return subscriber;
    }

    @Override
    public synchronized void afterSingletonsInstantiated() {
        listeners = finder.find();
    }

    /** Starts every subscriber whose own {@code autoStartup} is not false. If one cannot start, all are stopped. */
    @Override
    public synchronized void start() {
        try {
            listeners.stream().filter(listener -> listener.autoStartup).forEach(this::start);
        } catch (RuntimeException | Error e) {
            stop();
            throw e;
        }
    }

    /**
     * Starts the subscriber of this subscription, unless it is started.
     *
     * @throws IllegalArgumentException if no method has this subscription
     */
    public synchronized void start(String subscription) {
        start(listener(subscription));
    }

    /**
     * Closes the subscriber of this subscription, if it is started.
     *
     * @throws IllegalArgumentException if no method has this subscription
     */
    public synchronized void stop(String subscription) {
        Map<String, Subscriber> fewer = new TreeMap<>(running);
        Subscriber subscriber = fewer.remove(listener(subscription).name);
        if (subscriber != null) {
            subscriber.close();
            running = Collections.unmodifiableMap(fewer);
        }
    }

    /** Returns the subscription of every method, started or not. */
    List<String> names() {
        return listeners.stream().map(listener -> listener.name).sorted().toList();
    }

    /** Connects with the Kafka settings of this subscription's method, which need not be started. */
    SluiceAdmin connectAdmin(String subscription) {
        return configure(listener(subscription)).admin();
    }

    private Subscription<Object, Object> configure(ListenerEndpoint listener) {
        return listener.configure(
                finder.shutdownTimeout(), customizers.orderedStream().toList());
    }

    private ListenerEndpoint listener(String subscription) {
        return listeners.stream()
                .filter(listener -> listener.name.equals(subscription))
                .findAny()
                .orElseThrow(() -> new IllegalArgumentException(
                        "No @SluiceListener method has the subscription '" + subscription + "'"));
    }

    private void start(ListenerEndpoint listener) {
        if (running.containsKey(listener.name)) {
            return;
        }

        Subscriber subscriber = ListenerEndpoint.at(listener.place, () -> listener.start(configure(listener)));
        Map<String, Subscriber> more = new TreeMap<>(running);
        more.put(listener.name, subscriber);
        running = Collections.unmodifiableMap(more);
        watchers.forEach(watcher -> watcher.started(subscriber));
    }

    /** Closes all of them at once, so that it takes no longer than the slowest. */
    @Override
    public synchronized void stop() {
        CompletableFuture.allOf(running.values().stream()
                        .map(subscriber -> CompletableFuture.runAsync(
                                subscriber::close, task -> new Thread(task, "sluice-closer").start()))
                        .toArray(CompletableFuture[]::new))
                .join();
        running = Map.of();
    }

    @Override
    public boolean isRunning() {
        return !running.isEmpty();
    }

    @Override
    public boolean isAutoStartup() {
        return finder.environment().getProperty("sluice.auto-startup", Boolean.class, true);
    }

    /**
     * The phase of spring-kafka's listeners, so subscribers start after the beans that handlers use, and stop before
     * them.
     */
    @Override
    public int getPhase() {
        return DEFAULT_PHASE - 100;
    }
}
