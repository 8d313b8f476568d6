package dev.sluice.server.sink.push;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Looks up endpoints' hosts. Those who ask for one host at the same time share a look-up, and a thread. Thread-safe. */
final class HostLookups implements AutoCloseable {
    /** A few look-ups that hang must not hold up other hosts', and thousands must not each take a thread. */
    private static final int MOST_THREADS = 32;

    private final Map<String, CompletableFuture<List<InetAddress>>> underWay = new ConcurrentHashMap<>();

    private final ThreadPoolExecutor threads = new ThreadPoolExecutor(
            MOST_THREADS,
            MOST_THREADS,
            30,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            new ThreadFactoryBuilder()
                    .setNameFormat("sluice-push-look-up-%d")
                    .setDaemon(true)
                    .build());

    HostLookups() {
        threads.allowCoreThreadTimeOut(true);
    }

    /** Fails with a {@link PushFailure} if the host is not known. */
    CompletableFuture<List<InetAddress>> lookUp(String host) {
        return underWay.computeIfAbsent(host, absent -> CompletableFuture.supplyAsync(() -> resolve(host), threads));
    }

    private List<InetAddress> resolve(String host) {
        try {
            return List.of(InetAddress.getAllByName(host));
        } catch (UnknownHostException e) {
            throw new PushFailure("the host " + host + " is not known");
        } finally {
            underWay.remove(host);
        }
    }

    @Override
    public void close() {
        threads.shutdownNow();
    }
}
