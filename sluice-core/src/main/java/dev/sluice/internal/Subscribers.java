package dev.sluice.internal;

import dev.sluice.AsyncHandler;
import dev.sluice.BatchHandler;
import dev.sluice.Handler;
import dev.sluice.ManualHandler;
import dev.sluice.PollingSubscriber;
import dev.sluice.Snapshot;
import dev.sluice.Subscriber;
import dev.sluice.TransactionalHandler;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.dispatch.AsyncWork;
import dev.sluice.internal.dispatch.BatchWork;
import dev.sluice.internal.dispatch.BlockingWork;
import dev.sluice.internal.dispatch.ManualWork;
import dev.sluice.internal.dispatch.TransactionalWork;
import dev.sluice.internal.dispatch.Work;
import dev.sluice.internal.dispatch.Workers;
import dev.sluice.internal.kafka.Offline;
import java.time.Duration;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serializer;

/** Starts a subscriber for each way of taking messages. They differ only in their dispatcher. */
public final class Subscribers {
    private Subscribers() {}

    public static <K, V> Subscriber blocking(Settings settings, Handler<K, V> handler) {
        return start(settings.checked(), running -> new BlockingWork<>(running.desk, handler));
    }

    public static <K, V> Subscriber async(Settings settings, AsyncHandler<K, V> handler) {
        return start(settings.checked(), running -> new AsyncWork<>(running.desk, handler));
    }

    public static <K, V> Subscriber manual(Settings settings, ManualHandler<K, V> handler) {
        return start(settings.checked(), running -> new ManualWork<>(running.desk, handler));
    }

    public static <K, V> Subscriber batch(
            Settings settings, int messages, long bytes, Duration longestWait, BatchHandler<K, V> handler) {
        return start(
                settings.checked(),
                running -> new BatchWork<>(running.desk, messages, bytes, longestWait.toNanos(), handler));
    }

    public static <K, V, A, B> Subscriber transactional(
            Settings given, Serializer<A> keys, Serializer<B> values, TransactionalHandler<K, V, A, B> handler) {
        Checks.require(
                given.name != null, "startTransactional needs a group to commit to: use Sluice.subscription(name)");
        Settings settings = given.checked();
        settings.transactional = true;
        return start(
                settings, running -> new TransactionalWork<>(running.desk, keys, values, handler, running.shell::vet));
    }

    private static Subscriber start(Settings settings, Function<Running, Work> work) {
        Running running = new Running(settings);
        running.start(new Workers(work.apply(running), settings.concurrency));
        return running;
    }

    public static <K, V> PollingSubscriber<K, V> polling(Settings settings) {
        Polling<K, V> polling = new Polling<>(settings.checked());
        polling.start(polling.polls);
        return polling;
    }

    public static Snapshot offline(Settings settings, Function<Offline, Snapshot> action) {
        try (Offline offline = new Offline(settings.checked())) {
            return action.apply(offline);
        }
    }

    public static String nameOf(Subscriber subscriber) {
        return running(subscriber).name;
    }

    /** Runs the action before {@code close} returns, or when the subscriber stops by itself, or now if it has ended. */
    public static void whenEnded(Subscriber subscriber, Runnable action) {
        running(subscriber).lifecycle.whenEnded(action);
    }

    private static Running running(Subscriber subscriber) {
        Checks.require(subscriber instanceof Running, "the subscriber must be one that a Subscription started");
        return (Running) subscriber;
    }
}
