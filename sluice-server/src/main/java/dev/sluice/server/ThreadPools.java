package dev.sluice.server;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.api.CallPools;
import dev.sluice.server.api.Tasks;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/**
 * The server's threads for work that blocks. Each kind of work has its own pool, so that a slow kind cannot hold up the
 * others. Idle threads end.
 */
final class ThreadPools implements AutoCloseable {
    static final int THREADS = 16;
    private static final int QUEUED_CALLS = 2000;

    private final ThreadPoolExecutor changes = pool("sluice-admin-%d", THREADS, QUEUED_CALLS);
    private final ThreadPoolExecutor reads = pool("sluice-read-%d", THREADS, QUEUED_CALLS);
    private final ThreadPoolExecutor inspections = pool("sluice-inspect-%d", THREADS, QUEUED_CALLS);
    private final ThreadPoolExecutor metrics = pool("sluice-metrics-%d", 1, QUEUED_CALLS);
    private final ThreadPoolExecutor healthScans = pool("sluice-health-%d", 1, QUEUED_CALLS);
    private final ThreadPoolExecutor letterCounts = pool("sluice-letters-%d", 2, QUEUED_CALLS);
    private final ThreadPoolExecutor lookUps = pool("sluice-topic-%d", THREADS, QUEUED_CALLS);
    private final ThreadPoolExecutor peers = pool("sluice-peer-%d", THREADS, QUEUED_CALLS);
    private final ThreadPoolExecutor catchUps = pool("sluice-catch-up-%d", 1, QUEUED_CALLS);

    /** It must not refuse to stop a subscriber. The number of subscriptions bounds its queue. */
    private final ThreadPoolExecutor subscribers = pool("sluice-starter-%d", THREADS, Integer.MAX_VALUE);

    private final ScheduledThreadPoolExecutor timers = new ScheduledThreadPoolExecutor(0, named("sluice-upkeep-%d"));
    private final List<ExecutorService> forCalls = List.of(changes, reads, inspections, metrics, lookUps);

    CallPools calls() {
        return new CallPools(changes, reads, inspections, metrics);
    }

    Executor healthScans() {
        return healthScans;
    }

    Executor letterCounts() {
        return letterCounts;
    }

    /** For asking Kafka about a topic that a publish waits for. */
    Executor lookUps() {
        return lookUps;
    }

    /** For starting and stopping subscribers, which admin calls may wait for. */
    Executor subscribers() {
        return subscribers;
    }

    /** For the changes that other servers send to this one, and for comparing their settings. */
    Executor peers() {
        return peers;
    }

    /** For reading another server's change, which is not confirmed until that is done. */
    Executor catchUps() {
        return catchUps;
    }

    /** Each task adds a thread, so that none waits for another. It runs again whatever it throws. */
    @SuppressWarnings("FutureReturnValueIgnored") // The task's failures are logged.
    synchronized void every(Duration interval, Runnable task) {
        timers.setCorePoolSize(timers.getCorePoolSize() + 1);
        timers.scheduleWithFixedDelay(
                Tasks.guarded(task), interval.toMillis(), interval.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** Takes no more calls, and lets those that run finish. */
    void finishCalls() {
        timers.shutdown();
        forCalls.forEach(ExecutorService::shutdown);
        awaitEnd(forCalls);
    }

    @Override
    public void close() {
        List<ExecutorService> all = Stream.concat(
                        forCalls.stream(), Stream.of(timers, subscribers, peers, catchUps, healthScans, letterCounts))
                .toList();
        all.forEach(ExecutorService::shutdownNow);
        awaitEnd(all);
    }

    private static void awaitEnd(List<ExecutorService> pools) {
        long deadline = System.nanoTime() + Duration.ofSeconds(2).toNanos();
        for (ExecutorService pool : pools) {
            if (!Uninterruptibles.awaitTerminationUninterruptibly(
                    pool, deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                LoggerFactory.getLogger(ThreadPools.class).debug("Stopping while {} still waits for Kafka", pool);
            }
        }
    }

    private static ThreadPoolExecutor pool(String name, int threads, int queued) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads, threads, 30, TimeUnit.SECONDS, new LinkedBlockingQueue<>(queued), named(name));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    /** A pool replaces a thread that dies. */
    private static ThreadFactory named(String name) {
        return new ThreadFactoryBuilder()
                .setNameFormat(name)
                .setDaemon(true)
                .setUncaughtExceptionHandler((thread, failure) -> Tasks.report(failure))
                .build();
    }
}
