package dev.sluice.internal;

import dev.sluice.AsyncHandler;
import dev.sluice.BatchHandler;
import dev.sluice.BatchInterceptor;
import dev.sluice.Handler;
import dev.sluice.Interceptor;
import dev.sluice.ManualHandler;
import dev.sluice.PollingSubscriber;
import dev.sluice.Subscriber;
import dev.sluice.TransactionalHandler;
import dev.sluice.internal.admin.OfflineGroup;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.dispatch.AsyncJobs;
import dev.sluice.internal.dispatch.BatchJobs;
import dev.sluice.internal.dispatch.BlockingJobs;
import dev.sluice.internal.dispatch.JobFactory;
import dev.sluice.internal.dispatch.ManualJobs;
import dev.sluice.internal.dispatch.TransactionalJobs;
import dev.sluice.internal.dispatch.WorkerPool;
import java.time.Duration;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serializer;

/** Builds and starts subscribers. The kinds differ only in the dispatcher that hands out their messages. */
public final class SubscriberFactory {
    private SubscriberFactory() {}

    public static <K, V> Subscriber blocking(Settings settings, Handler<K, V> handler) {
        return start(forMessages(settings), running -> new BlockingJobs<>(running.context, handler));
    }

    public static <K, V> Subscriber async(Settings settings, AsyncHandler<K, V> handler) {
        return start(forMessages(settings), running -> new AsyncJobs<>(running.context, handler));
    }

    public static <K, V> Subscriber manual(Settings settings, ManualHandler<K, V> handler) {
        return start(forMessages(settings), running -> new ManualJobs<>(running.context, handler));
    }

    public static <K, V> Subscriber batch(
            Settings settings, int messages, long bytes, Duration longestWait, BatchHandler<K, V> handler) {
        return start(
                settings.checkedFor(
                        BatchInterceptor.class,
                        "intercept is for single messages: with startBatch, use interceptBatch"),
                running -> new BatchJobs<>(running.context, messages, bytes, longestWait.toNanos(), handler));
    }

    public static <K, V, A, B> Subscriber transactional(
            Settings given, Serializer<A> keys, Serializer<B> values, TransactionalHandler<K, V, A, B> handler) {
        Checks.require(
                given.name != null, "startTransactional needs a group to commit to: use Sluice.subscription(name)");
        Settings settings = forMessages(given);
        settings.transactional = true;
        return start(
                settings,
                running ->
                        new TransactionalJobs<>(running.context, keys, values, handler, running.kafka.transactions()));
    }

    private static Settings forMessages(Settings settings) {
        return settings.checkedFor(Interceptor.class, "interceptBatch is only for startBatch: use intercept");
    }

    private static Subscriber start(Settings settings, Function<RunningSubscriber, JobFactory> jobs) {
        RunningSubscriber running = new RunningSubscriber(settings);
        running.start(new WorkerPool(jobs.apply(running), settings.concurrency));
        return running;
    }

    public static <K, V> PollingSubscriber<K, V> polling(Settings settings) {
        Checks.require(
                settings.interceptors.isEmpty(),
                "a polling subscriber calls no handler, so there is nothing to intercept");
        Settings checked = settings.checked();
        checked.polling = true;
        RunningPollingSubscriber<K, V> polling = new RunningPollingSubscriber<>(checked);
        polling.start(polling.polls);
        return polling;
    }

    public static <T> T offline(Settings checked, Function<OfflineGroup, T> action) {
        try (OfflineGroup offline = new OfflineGroup(checked)) {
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

    private static RunningSubscriber running(Subscriber subscriber) {
        Checks.require(
                subscriber instanceof RunningSubscriber, "the subscriber must be one that a Subscription started");
        return (RunningSubscriber) subscriber;
    }
}
