package dev.sluice.server.fetch;

import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.ApiVersions;
import org.apache.kafka.clients.ClientUtils;
import org.apache.kafka.clients.DefaultHostResolver;
import org.apache.kafka.clients.MetadataRecoveryStrategy;
import org.apache.kafka.clients.NetworkClient;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.internals.ConsumerInterceptors;
import org.apache.kafka.clients.consumer.internals.ConsumerMetadata;
import org.apache.kafka.clients.consumer.internals.ConsumerNetworkClient;
import org.apache.kafka.clients.consumer.internals.ConsumerUtils;
import org.apache.kafka.clients.consumer.internals.FetchMetricsManager;
import org.apache.kafka.clients.consumer.internals.OffsetFetcher;
import org.apache.kafka.clients.consumer.internals.SubscriptionState;
import org.apache.kafka.common.ClusterResourceListener;
import org.apache.kafka.common.memory.MemoryPool;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.network.KafkaChannel;
import org.apache.kafka.common.network.NetworkReceive;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.common.utils.internals.LogContext;

/** What a Kafka consumer with no group is made of, apart from its fetcher. It differs only in where it gets its buffers. */
final class ConsumerParts implements AutoCloseable {
    private static final int MAX_IN_FLIGHT_REQUESTS = 100;

    final ConsumerConfig config;
    final LogContext log;
    final ApiVersions versions = new ApiVersions();
    final SubscriptionState positions;
    final ConsumerMetadata metadata;
    final Metrics metrics;
    final FetchMetricsManager fetchMetrics;
    final ConsumerInterceptors<byte[], byte[]> interceptors;
    final ConsumerNetworkClient network;
    final OffsetFetcher offsets;
    final long retryBackoffMillis;
    private final Selector selector;
    private final NetworkClient client;

    ConsumerParts(Map<String, Object> properties, MemoryPool buffers, Runnable onMetadata) {
        config = new ConsumerConfig(properties);
        String clientId = config.getString("client.id");
        List<String> servers = config.getList("bootstrap.servers");
        int requestTimeout = config.getInt("request.timeout.ms");
        retryBackoffMillis = config.getLong("retry.backoff.ms");
        log = new LogContext("[Consumer clientId=" + clientId + "] ");
        positions = ConsumerUtils.createSubscriptionState(config, log);
        List<ConsumerInterceptor<byte[], byte[]>> plugIns = ConsumerUtils.configuredConsumerInterceptors(config);
        ClusterResourceListener listener = cluster -> onMetadata.run();
        metadata = new ConsumerMetadata(
                config, positions, log, ClientUtils.configureClusterResourceListeners(plugIns, List.of(listener)));
        ClientUtils.maybeBootstrapMetadataSynchronously(config, servers, metadata);
        var channels = ClientUtils.createChannelBuilder(config, Time.SYSTEM, log);

        metrics = ConsumerUtils.createMetrics(config, Time.SYSTEM);
        fetchMetrics = ConsumerUtils.createFetchMetricsManager(metrics);
        interceptors = new ConsumerInterceptors<>(plugIns, metrics);
        selector = new Selector(
                NetworkReceive.UNLIMITED,
                config.getLong("connections.max.idle.ms"),
                metrics,
                Time.SYSTEM,
                "consumer",
                Map.of(),
                false,
                false,
                channels,
                buffers,
                log);
        client = new NetworkClient(
                null,
                metadata,
                selector,
                clientId,
                MAX_IN_FLIGHT_REQUESTS,
                config.getLong("reconnect.backoff.ms"),
                config.getLong("reconnect.backoff.max.ms"),
                config.getInt("send.buffer.bytes"),
                config.getInt("receive.buffer.bytes"),
                requestTimeout,
                config.getLong("socket.connection.setup.timeout.ms"),
                config.getLong("socket.connection.setup.timeout.max.ms"),
                Time.SYSTEM,
                true,
                versions,
                null,
                log,
                new DefaultHostResolver(),
                null,
                config.getLong("metadata.recovery.rebootstrap.trigger.ms"),
                MetadataRecoveryStrategy.forName(config.getString("metadata.recovery.strategy")),
                ClientUtils.bootstrapConfiguration(config, servers),
                config.getBoolean("metadata.cluster.check.enable"));
        network = new ConsumerNetworkClient(
                log, client, metadata, Time.SYSTEM, retryBackoffMillis, requestTimeout, Integer.MAX_VALUE);
        offsets = new OffsetFetcher(
                log,
                network,
                metadata,
                positions,
                Time.SYSTEM,
                retryBackoffMillis,
                requestTimeout,
                ConsumerUtils.configuredIsolationLevel(config),
                versions);
    }

    /** Ends a wait for the network, from any thread. */
    void wakeNetwork() {
        selector.wakeup();
    }

    /** The size of the responses that have begun to arrive and are not complete. */
    long arrivingBytes() {
        long bytes = 0;
        for (KafkaChannel channel : selector.channels()) {
            NetworkReceive receive = channel.currentReceive();
            bytes += receive != null && receive.memoryAllocated()
                    ? receive.payload().capacity()
                    : 0;
        }
        return bytes;
    }

    /** Drops every request in flight, and whatever has arrived of its response. */
    void disconnect() {
        selector.channels().forEach(channel -> client.disconnect(channel.id()));
    }

    @Override
    public void close() {
        Utils.closeQuietly(network, "network client");
        Utils.closeQuietly(interceptors, "interceptors");
        metrics.close();
    }
}
