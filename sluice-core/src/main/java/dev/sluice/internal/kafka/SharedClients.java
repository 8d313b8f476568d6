package dev.sluice.internal.kafka;

import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.port.Ticker;
import dev.sluice.internal.runtime.FatalError;
import dev.sluice.internal.runtime.Problems;
import dev.sluice.internal.runtime.SharedThreads;
import dev.sluice.spi.SharedRuntime;
import java.time.Duration;
import java.util.Map;
import org.slf4j.LoggerFactory;

/** Implements {@link SharedRuntime}: one admin client, one producer for spills, one watch on topics, and a few threads. */
public final class SharedClients implements SharedRuntime {
    public final ClientConfig config;
    public final SharedThreads threads = new SharedThreads();

    final TopicWatcher topics;

    private final KafkaConnection kafka;

    public SharedClients(Map<String, ?> properties, Duration closeTimeout) {
        Settings settings = new Settings(null);
        settings.kafka.putAll(properties);
        settings.drainTimeout = Duration.ZERO;
        settings.closeTimeout = closeTimeout;
        config = new ClientConfig(settings);
        Ticker ticker = Ticker.startingNow();
        kafka = new KafkaConnection(
                settings, config, new Problems("all", ticker, LoggerFactory.getILoggerFactory()), ticker, thread -> {});
        topics = new TopicWatcher(kafka.admin, threads.scheduler(new FatalError()));
    }

    /** Returns a connection for looking at or changing a subscription from outside. */
    public KafkaConnection connect(Settings settings, Problems problems) {
        return new KafkaConnection(kafka, kafka.admin, settings, problems);
    }

    /** Returns a connection that describes the watched topics without waiting for Kafka. */
    KafkaConnection connectSubscriber(Settings settings, Problems problems) {
        return new KafkaConnection(kafka, topics.descriptions, settings, problems);
    }

    @Override
    public Map<String, Object> readerProperties() {
        return config.reader();
    }

    @Override
    public void close() {
        threads.close();
        kafka.close(Duration.ZERO);
    }
}
