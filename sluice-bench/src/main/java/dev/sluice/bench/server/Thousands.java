package dev.sluice.bench.server;

import com.google.common.util.concurrent.Futures;
import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.library.Clients;
import dev.sluice.bench.library.Stamp;
import dev.sluice.bench.process.Child;
import dev.sluice.bench.process.Threads;
import dev.sluice.bench.push.Endpoint;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;

/** One server with as many active subscriptions as Pub/Sub allows a project. The client is the harness. */
final class Thousands implements AutoCloseable {
    static final Figure THREADS = new Figure("most threads", "%,.0f");
    static final Figure RESTART = new Figure("restart to delivery by all", "%,.0f ms");
    private static final Figure IDLE_THREADS = new Figure("threads when idle", "%,.0f");
    private static final Figure CREATION = new Figure("creating all", "%,.0f ms");

    private static final int HEAP_MEGABYTES = 1024;
    private static final int TOPICS = 1000;
    private static final int SUBSCRIPTIONS_EACH = 10;
    private static final int CHANNELS = 10;
    private static final int BEFORE_RESTART = 0;
    private static final int AFTER_RESTART = 1;

    /** The longest that Google's Java client waits before it opens a stream again. */
    private static final Duration LONGEST_BACKOFF = Duration.ofSeconds(10);

    private final Lab lab;
    private final String[] topics;
    private final int subscriptions;
    /** For each of the two messages, the numbers of the subscriptions that have delivered it. */
    private final List<Set<Integer>> delivered = List.of(ConcurrentHashMap.newKeySet(), ConcurrentHashMap.newKeySet());

    private final Endpoint endpoint = new Endpoint(delivered.size(), false, 0, 0);
    private final ReopeningStreams streams = new ReopeningStreams(LONGEST_BACKOFF);
    private final List<Api> channels = new ArrayList<>();
    private final LongAccumulator mostThreads = new LongAccumulator(Math::max, 0);

    private Thousands(Lab lab) {
        this.lab = lab;
        topics = new String[lab.pace().count(TOPICS)];
        subscriptions = topics.length * SUBSCRIPTIONS_EACH;
    }

    static Figures sluice(Lab lab) throws Exception {
        try (var thousands = new Thousands(lab)) {
            return thousands.measure();
        }
    }

    private Figures measure() throws Exception {
        Figures figures;
        int port;
        try (var producer = Clients.producer(lab.kafka(), Map.of("retry.backoff.ms", 1))) {
            try (Child server = serve(0);
                    var counting = countThreads(server)) {
                String address = server.receive(String.class, Lab.PATIENCE);
                port = Api.port(address);
                figures = Figures.of(CREATION, create(address));
                Threads.forEach(
                        topics.length,
                        n -> Publishing.send(channels.get(0), topics[n], List.of(Publishing.value(BEFORE_RESTART))));
                awaitAll(BEFORE_RESTART, server);
                figures = figures.and(Figure.CORE, idleShare(server))
                        .and(IDLE_THREADS, threads(server))
                        .and(Figure.HEAP, Rig.liveHeapMegabytes(server));
                // With the topics looked up now, the server is down only for a moment.
                Stream.of(topics).map(Api::id).forEach(producer::partitionsFor);
            }
            Stream.of(topics)
                    .map(topic -> producer.send(new ProducerRecord<>(Api.id(topic), Publishing.value(AFTER_RESTART))))
                    .toList()
                    .forEach(Futures::getUnchecked);
        }
        long start = System.nanoTime();
        try (Child server = serve(port);
                var counting = countThreads(server)) {
            server.receive(String.class, Lab.PATIENCE);
            awaitAll(AFTER_RESTART, server);
            return figures.and(RESTART, Usage.millisSince(start)).and(THREADS, (double) mostThreads.get());
        }
    }

    private Child serve(int port) throws IOException {
        return lab.jvm(HEAP_MEGABYTES)
                .start(Rig.serving(lab.kafka(), server -> server.port(port).partitions(1)));
    }

    /** Creates the topics and the subscriptions, opens the streams, and returns how many milliseconds that took. */
    private double create(String address) throws Exception {
        int pushPort = endpoint.listen((path, value) -> receive(Integer.parseInt(path.substring(1)), value));
        Stream.generate(() -> new Api(address)).limit(CHANNELS).forEach(channels::add);
        long start = System.nanoTime();
        Threads.forEach(topics.length, n -> topics[n] = channels.get(0).newTopic());
        Threads.forEach(subscriptions, n -> {
            Api api = channels.get(n / 2 % CHANNELS);
            var subscription = Api.subscription(topics[n / SUBSCRIPTIONS_EACH]);
            if (n % 2 == 0) {
                subscription.getPushConfigBuilder().setPushEndpoint("http://127.0.0.1:" + pushPort + "/" + n);
                api.create(subscription);
            } else {
                streams.open(api, api.create(subscription), value -> receive(n, value));
            }
        });
        return Usage.millisSince(start);
    }

    private void receive(int subscription, byte[] value) {
        delivered.get(Stamp.number(value)).add(subscription);
    }

    private void awaitAll(int message, Child server) throws InterruptedException {
        Set<Integer> done = delivered.get(message);
        long start = System.nanoTime();
        while (done.size() < subscriptions) {
            if (!server.isAlive() || Usage.millisSince(start) > Lab.PATIENCE.toMillis()) {
                throw new IllegalStateException("%d of %d subscriptions delivered%s; the last stream to end said: %s"
                        .formatted(
                                done.size(),
                                subscriptions,
                                server.isAlive() ? "" : " before the server died",
                                streams.lastError()));
            }
            Thread.sleep(10);
        }
    }

    private double idleShare(Child server) throws InterruptedException {
        // The server needs most of a minute to copy 10,000 commits to their consumer groups.
        Thread.sleep(lab.pace().seconds(60).toMillis());
        Usage start = Usage.of(server.pid());
        Thread.sleep(lab.pace().seconds(20).toMillis());
        return start.percentOfCore(Usage.of(server.pid()));
    }

    private AutoCloseable countThreads(Child server) {
        return Threads.run(running -> {
            while (running.getAsBoolean()) {
                mostThreads.accumulate(threads(server));
                Thread.sleep(100);
            }
        });
    }

    /** Asks Linux, because the JVM's own count leaves out the collector's and the compiler's threads. */
    private static int threads(Child server) {
        String[] tasks = new File("/proc/" + server.pid() + "/task").list();
        if (tasks == null) {
            throw new IllegalStateException("the server has died, or this is not Linux");
        }
        return tasks.length;
    }

    @Override
    public void close() {
        streams.close();
        channels.forEach(Api::close);
        endpoint.close();
    }
}
