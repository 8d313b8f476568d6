package dev.sluice.server;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.LoggerFactory;

/** The server's threads for work that blocks. Idle ones end. */
final class Workers implements AutoCloseable {
    private static final int THREADS = 16;
    private static final int QUEUED_CALLS = 2000;

    private final ThreadPoolExecutor calls = pool("sluice-admin-%d", QUEUED_CALLS);
    private final ThreadPoolExecutor subscribers = pool("sluice-starter-%d", Integer.MAX_VALUE);
    private final ThreadPoolExecutor peers = pool("sluice-peer-%d", Integer.MAX_VALUE);
    private final ScheduledExecutorService timers = Executors.newScheduledThreadPool(6, named("sluice-upkeep-%d"));

    /** For admin calls. It refuses work when too much is waiting. */
    Executor calls() {
        return calls;
    }

    /** For starting and stopping subscribers, which admin calls may wait for. */
    Executor subscribers() {
        return subscribers;
    }

    /** For what other servers ask. Nothing here waits for them in turn. */
    Executor peers() {
        return peers;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The tasks log their own failures.
    void every(Duration interval, Runnable task) {
        timers.scheduleWithFixedDelay(task, interval.toMillis(), interval.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** Takes no more admin calls, and lets those that run finish. */
    void finishCalls() {
        timers.shutdown();
        calls.shutdown();
        awaitEnd(calls);
    }

    @Override
    public void close() {
        List<ExecutorService> all = List.of(timers, calls, subscribers, peers);
        all.forEach(ExecutorService::shutdownNow);
        all.forEach(Workers::awaitEnd);
    }

    private static void awaitEnd(ExecutorService pool) {
        if (!Uninterruptibles.awaitTerminationUninterruptibly(pool, Duration.ofSeconds(2))) {
            LoggerFactory.getLogger(Workers.class).debug("Stopping while {} still waits for Kafka", pool);
        }
    }

    private static ThreadPoolExecutor pool(String name, int queued) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                THREADS, THREADS, 30, TimeUnit.SECONDS, new LinkedBlockingQueue<>(queued), named(name));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    private static ThreadFactory named(String name) {
        return new ThreadFactoryBuilder().setNameFormat(name).setDaemon(true).build();
    }
}
