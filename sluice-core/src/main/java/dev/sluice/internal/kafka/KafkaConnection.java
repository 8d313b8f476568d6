package dev.sluice.internal.kafka;

import dev.sluice.SluiceException;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.ListenerProbe;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.coordinator.CoordinatorContext;
import dev.sluice.internal.port.RecordSink;
import dev.sluice.internal.port.Ticker;
import dev.sluice.internal.port.TopicClient;
import dev.sluice.internal.runtime.Problems;
import dev.sluice.spi.ConsumerSource;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.KafkaClients;
import dev.sluice.spi.LogSource;
import dev.sluice.spi.RangeReader;
import dev.sluice.spi.ReadBudget;
import dev.sluice.spi.TopicSpec;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * Holds a subscription's admin client and producer, and opens its fetching consumers. A running subscriber has one, and
 * so does each operation from outside the group.
 */
public final class KafkaConnection implements TopicClient, RecordSink {
    public final KafkaAdmin admin;
    public final SharedProducer producer;
    public final CoordinatorContext context;

    final SpillTopic spills;

    private final Settings settings;
    private final ClientConfig config;

    /** The readers that are open and not in use. */
    private final Queue<RangeReader> idleReaders;

    /** The last argument is given the name of each client's network thread, on the thread that opened the client. */
    public KafkaConnection(
            Settings settings, ClientConfig config, Problems problems, Ticker ticker, Consumer<String> onClientThread) {
        this.settings = settings;
        this.config = config;
        admin = new KafkaAdmin(
                this::openAdmin,
                config.readCommitted ? IsolationLevel.READ_COMMITTED : IsolationLevel.READ_UNCOMMITTED);
        onClientThread.accept("kafka-admin-client-thread | " + config.admin().get("client.id"));
        producer = new SharedProducer(
                config, clientId -> onClientThread.accept("kafka-producer-network-thread | " + clientId));
        idleReaders = new ConcurrentLinkedQueue<>();
        spills = newSpillTopic();
        context = new CoordinatorContext(settings, config, problems, ticker, this, spills);
    }

    /** Serves another subscription of the cluster from outside, on the clients of a connection that stays open meanwhile. */
    public KafkaConnection(KafkaConnection shared, KafkaAdmin admin, Settings settings, Problems problems) {
        this.settings = settings;
        config = shared.config;
        this.admin = admin;
        producer = shared.producer;
        // A server's readers hold some of its memory budget, so they are not kept beyond one operation.
        idleReaders = settings.runtime == null ? shared.idleReaders : new ConcurrentLinkedQueue<>();
        spills = newSpillTopic();
        context = new CoordinatorContext(settings, config, problems, Ticker.startingNow(), this, spills);
    }

    private SpillTopic newSpillTopic() {
        return new SpillTopic(
                String.valueOf(settings.name), config, admin, producer, this::topics, this::newRangeReader);
    }

    private Admin openAdmin() {
        Map<String, Object> properties = config.admin();
        properties.put("default.api.timeout.ms", (int) config.requestTimeout.toMillis());
        properties.put("request.timeout.ms", (int) config.requestTimeout.toMillis());
        ListenerProbe.check(properties);
        return KafkaClients.open(() -> Admin.create(properties));
    }

    /** Returns the topics that the subscription names, or that its pattern matches now. */
    private Collection<String> topics() {
        return config.pattern == null
                ? settings.namedTopics()
                : admin.topics().stream()
                        .filter(config.pattern.asMatchPredicate())
                        .toList();
    }

    /** Returns the subscription's partitions that exist now. */
    Set<TopicPartition> partitions() {
        Set<TopicPartition> partitions = new HashSet<>();
        admin.describe(topics())
                .forEach((name, topic) ->
                        topic.partitions().forEach(info -> partitions.add(new TopicPartition(name, info.partition()))));
        if (!settings.partitions.isEmpty()) {
            partitions.retainAll(Set.copyOf(settings.partitions));
        }
        return partitions;
    }

    /** Describes a topic or partition that the subscription names and this set lacks. Returns null if there is none. */
    @Nullable
    String missingFrom(Set<TopicPartition> partitions) {
        for (String topic : settings.namedTopics()) {
            if (settings.partitions.isEmpty() && !partitions.contains(new TopicPartition(topic, 0))) {
                return "topic '" + topic + "' does not exist";
            }
        }
        for (TopicPartition partition : settings.partitions) {
            if (!partitions.contains(partition)) {
                return "topic '" + partition.topic() + "' does not exist, or has no partition " + partition.partition();
            }
        }
        return null;
    }

    /** Returns the subscription's partitions, and throws if a topic or partition that it names does not exist. */
    public Set<TopicPartition> requiredPartitions() {
        Set<TopicPartition> partitions = partitions();
        String missing = missingFrom(partitions);
        if (missing != null) {
            throw new SluiceException(missing);
        }
        return partitions;
    }

    @Override
    public Map<TopicPartition, Uuid> topicIds(Collection<TopicPartition> partitions) {
        Map<String, TopicDescription> topics = admin.describe(
                partitions.stream().map(TopicPartition::topic).distinct().toList());
        Map<TopicPartition, Uuid> ids = new HashMap<>();
        for (TopicPartition partition : partitions) {
            TopicDescription topic = topics.get(partition.topic());
            if (topic != null && partition.partition() < topic.partitions().size()) {
                ids.put(partition, topic.topicId());
            }
        }
        return ids;
    }

    @Override
    public void refreshTopics() {
        if (settings.runtime instanceof SharedClients shared) {
            settings.topics.forEach(shared.topics::refresh);
        }
    }

    @Override
    public Map<TopicPartition, Long> offsets(Collection<TopicPartition> partitions, OffsetSpec spec) {
        return admin.offsets(partitions, spec);
    }

    @Override
    public LogSource openSource(boolean catchUp, Runnable onMetadata) {
        return settings.isHosted()
                ? Objects.requireNonNull(settings.budget).openShared()
                : openSource(catchUp ? config.catchUpReader() : config.reader(), onMetadata);
    }

    private LogSource openSource(Map<String, Object> properties, Runnable onMetadata) {
        ReadBudget budget = settings.budget;
        return KafkaClients.open(() -> budget == null
                ? new ConsumerSource(properties, settings.readAhead, onMetadata, Duration.ofMillis(200))
                : budget.open(properties, onMetadata));
    }

    /** Lends a reader, which stays open for later calls unless this one fails. */
    public <T> T withReader(Function<RangeReader, T> action) {
        RangeReader reader = Objects.requireNonNullElseGet(idleReaders.poll(), this::newRangeReader);
        try {
            T result = action.apply(reader);
            idleReaders.add(reader);
            return result;
        } catch (RuntimeException | Error e) {
            reader.close();
            throw e;
        }
    }

    public RangeReader newRangeReader() {
        Map<String, Object> properties = config.lookupReader();
        properties.put("auto.offset.reset", "earliest");
        properties.put("max.partition.fetch.bytes", 256 << 10);
        return new RangeReader(() -> openSource(properties, () -> {}), config.requestTimeout);
    }

    /** A dead-letter topic should take the largest records, and not be compacted down to each key's last letter. */
    @Override
    public void ensureTopic(String topic) {
        admin.ensure(
                new TopicSpec(
                        topic,
                        Optional.empty(),
                        List.of(Map.of()),
                        Map.of("cleanup.policy", "delete"),
                        ClientConfig.MAX_RECORD_BYTES),
                this::topics);
    }

    @Override
    public CompletableFuture<RecordMetadata> send(ProducerRecord<byte[], byte[]> record) {
        return producer.send(record);
    }

    /** Leaves the clients of a shared runtime open. */
    public void close(Duration timeout) {
        if (settings.runtime != null) {
            closeReaders();
            return;
        }
        try (admin) {
            closeReaders();
            producer.close(timeout);
        }
    }

    private void closeReaders() {
        for (RangeReader reader = idleReaders.poll(); reader != null; reader = idleReaders.poll()) {
            reader.close();
        }
    }
}
