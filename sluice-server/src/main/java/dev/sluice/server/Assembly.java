package dev.sluice.server;

import com.google.common.base.Throwables;
import com.google.common.net.HostAndPort;
import dev.sluice.SluiceException;
import dev.sluice.server.admin.KafkaTopics;
import dev.sluice.server.admin.Parts;
import dev.sluice.server.admin.TopicAllocator;
import dev.sluice.server.admin.Upkeep;
import dev.sluice.server.admin.WriterJobs;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.cluster.ListenAddress;
import dev.sluice.server.cluster.PeerCalls;
import dev.sluice.server.cluster.Servers;
import dev.sluice.server.cluster.SharedSettings;
import dev.sluice.server.fetch.SharedFetcher;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaHealth;
import dev.sluice.server.kafka.KafkaTopicWriter;
import dev.sluice.server.kafka.SubscriptionGroups;
import dev.sluice.server.monitor.Monitor;
import dev.sluice.server.schema.Schemas;
import dev.sluice.server.sink.SinkProviders;
import dev.sluice.server.sink.export.TopicSchemas;
import dev.sluice.server.sink.file.FileProvider;
import dev.sluice.server.sink.push.PushProvider;
import dev.sluice.server.sink.push.TokenIssuer;
import dev.sluice.server.sink.table.TableProvider;
import dev.sluice.server.subscriber.SubscriberFactory;
import dev.sluice.server.subscriber.SubscriberHandover;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.server.topic.KafkaTopicNames;
import dev.sluice.server.topic.Publishing;
import dev.sluice.server.topic.TopicDirectory;
import dev.sluice.server.transport.HttpListener;
import dev.sluice.server.transport.PubsubApi;
import dev.sluice.spi.KafkaAdmin;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** Puts the layers together, starts them from the bottom and stops them from the top. */
final class Assembly implements AutoCloseable {
    private final Options options;
    private final ThreadPools pools = new ThreadPools();
    private final KafkaAdmin admin;
    private final KafkaHealth health;
    private final Catalog catalog;
    private final Servers servers;

    private final KafkaTopicWriter writer;
    private final TokenIssuer issuer;
    private final PushProvider push;
    private final SubscriberFactory subscribers;
    private final SubscriberRegistry registry;
    private final SubscriberHandover handover;
    private final Parts parts;
    private final Upkeep upkeep;
    private final Monitor monitor;
    private final PubsubApi api;
    private @Nullable HttpListener listener;
    private boolean closed;

    Assembly(Options options) {
        this.options = options;
        try {
            admin = options.kafka().newAdmin();
            writer = new KafkaTopicWriter(options.kafka());
        } catch (KafkaException e) {
            throw unusable(options, e);
        }
        health = new KafkaHealth(admin);
        catalog = new Catalog(admin, options.kafka());
        SharedSettings shared = SharedSettingsFactory.from(options);
        servers = new Servers(catalog, admin, options.kafka(), shared);
        KafkaTopicNames names = new KafkaTopicNames(options.project());
        TopicDirectory topics = new TopicDirectory(catalog, admin, names);
        Schemas schemas = new Schemas(catalog);
        Publishing publishing = new Publishing(topics, schemas, writer, pools.lookUps());
        issuer = new TokenIssuer(catalog, options.push().issuer(), options.clock());
        push = new PushProvider(issuer, options.push().concurrency());
        TopicSchemas topicSchemas = new TopicSchemas(catalog, schemas);
        SinkProviders sinks = new SinkProviders(List.of(
                push,
                new TableProvider(options.datasets(), topicSchemas, options.memory()),
                new FileProvider(options.exportRoot(), topicSchemas, options.memory(), options.clock())));
        subscribers = new SubscriberFactory(
                options.kafka(), catalog, topics, publishing, sinks, servers, options.memory(), options.clock());
        registry = new SubscriberRegistry(catalog, subscribers, servers, pools.subscribers(), options.messageMemory());
        handover = new SubscriberHandover(registry);

        KafkaTopics kafkaTopics = new KafkaTopics(catalog, admin, writer, topics);
        TopicAllocator allocator = new TopicAllocator(catalog, admin, kafkaTopics, names, options.partitions());
        parts = new Parts(
                catalog,
                options.kafka(),
                admin,
                topics,
                schemas,
                kafkaTopics,
                allocator,
                subscribers,
                registry,
                servers,
                options.clock());
        catalog.watch(kafkaTopics::forgetTopics);
        upkeep = new Upkeep(parts);
        monitor = new Monitor(parts, health, options.project(), pools.healthScans(), pools.letterCounts());
        api = new PubsubApi(
                parts,
                publishing,
                health,
                servers,
                new PeerCalls(catalog, shared, new WriterJobs(parts), pools.peers(), pools.catchUps()),
                monitor,
                pools.calls());
    }

    /** Returns the port. */
    synchronized int start() {
        try {
            SubscriptionGroups.wakeCoordinator(admin);
            CompletableFuture<Void> opening =
                    CompletableFuture.runAsync(servers::prepare, pools.calls().changes());
            listener = HttpWiring.of(options, parts, servers, api, issuer, pools);
            Failures.await(opening);
            int port = listener.start();
            HostAndPort address = advertised(port);
            issuer.servedAt((options.tls().isPresent() ? "https://" : "http://") + address);
            pools.every(Servers.COMMITS_INTERVAL, servers::tendCommits);
            servers.join(
                    new ListenAddress(
                            new InetSocketAddress(options.address().getAddress(), port),
                            address,
                            options.tls().map(tls -> tls.certificateChain().get(0))),
                    handover);

            pools.every(Duration.ofSeconds(1), this::watchKafka);
            pools.every(Duration.ofSeconds(1), () -> ifKafkaIsUp(servers::tend));
            pools.every(Duration.ofMinutes(1), () -> ifKafkaIsUp(servers::sweepCommits));
            pools.every(Duration.ofSeconds(1), () -> ifKafkaIsUp(upkeep::often));
            pools.every(Duration.ofMinutes(1), () -> ifKafkaIsUp(upkeep::seldom));
            pools.every(SharedFetcher.TIDY_INTERVAL, subscribers.fetcher()::tidy);
            pools.every(Monitor.INTERVAL, monitor::keepFresh);
            return port;
        } catch (RuntimeException e) {
            close();
            throw e instanceof SluiceException plain ? plain : unusable(options, e);
        }
    }

    Upkeep upkeep() {
        return upkeep;
    }

    ThreadPools pools() {
        return pools;
    }

    Parts parts() {
        return parts;
    }

    Monitor monitor() {
        return monitor;
    }

    Options options() {
        return options;
    }

    Servers servers() {
        return servers;
    }

    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        try (admin;
                catalog;
                servers;
                monitor;
                subscribers;
                pools;
                writer;
                push) {
            boolean kafkaIsUp = health.isUp();
            api.stopForwarding();

            handover.closeAll(kafkaIsUp ? options.drainTimeout() : Duration.ZERO);
            if (kafkaIsUp && !servers.isAlone()) {
                servers.leave();
            }
            handover.sendClientsAway();
            pools.finishCalls();
            if (listener != null) {
                listener.close();
            }
            if (kafkaIsUp) {
                // A lone server stays the catalogue's writer until its calls have finished.
                servers.leave();
                servers.mirrorLastCommits();
            }
        }
    }

    private HostAndPort advertised(int port) {
        InetSocketAddress address = options.address();
        return options.advertised()
                .orElseGet(() -> HostAndPort.fromParts(
                        address.getAddress().isAnyLocalAddress() ? hostName() : address.getHostString(), port));
    }

    private static String hostName() {
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (UnknownHostException e) {
            throw new SluiceException(
                    "This machine's name has no address. Say with --advertise where other servers reach this one.", e);
        }
    }

    private void watchKafka() {
        health.probe();
        if (!health.isUp()) {
            registry.clients().abortAll(KafkaHealth.outage());
        }
    }

    private void ifKafkaIsUp(Runnable task) {
        if (health.isUp() && catalog.isCurrent()) {
            task.run();
        }
    }

    private static SluiceException unusable(Options options, RuntimeException cause) {
        return new SluiceException(
                "Cannot serve from Kafka at " + options.kafka().bootstrapServers() + ": "
                        + Throwables.getRootCause(cause).getMessage(),
                cause);
    }
}
