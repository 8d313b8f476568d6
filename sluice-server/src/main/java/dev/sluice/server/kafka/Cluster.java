package dev.sluice.server.kafka;

import dev.sluice.Snapshot;
import dev.sluice.spi.StateTopic;
import dev.sluice.spi.TopicSpec;
import dev.sluice.spi.Topics;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.MemberToRemove;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RemoveMembersFromConsumerGroupOptions;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicCollection;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicIdException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The server's admin calls on Kafka. Thread-safe. They block, and throw Kafka's own exceptions. */
public final class Cluster implements AutoCloseable {
    /** The one member of each subscription's group. A successor of the same id takes over at once and fences it. */
    public static final String INSTANCE_ID = "sluice-server";

    private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
    private static final Duration FOR_EVER = Duration.ofDays(36_500);

    private final KafkaSettings settings;
    private volatile Admin admin;
    private boolean closed;

    /** What a log's settings allow. */
    public record Limits(Duration retention, int maxRecordBytes) {}

    public Cluster(KafkaSettings settings) {
        this.settings = settings;
        this.admin = settings.newAdmin();
    }

    public KafkaSettings settings() {
        return settings;
    }

    /** Replaces the admin client. Calls that are under way fail. */
    synchronized void reconnect() {
        if (!closed) {
            Admin old = admin;
            admin = settings.newAdmin();
            old.close(Duration.ZERO);
        }
    }

    int brokerCount(Duration timeout) {
        DescribeClusterOptions options = new DescribeClusterOptions().timeoutMs((int) timeout.toMillis());
        return Failures.await(admin.describeCluster(options).nodes()).size();
    }

    public Set<String> logs() {
        return Failures.await(admin.listTopics().names());
    }

    /** Empty if there is no such log. */
    public Optional<Config> config(String log) {
        try {
            ConfigResource resource = resource(log);
            return Optional.ofNullable(await(
                            "DescribeConfigs",
                            log,
                            admin.describeConfigs(List.of(resource)).all())
                    .get(resource));
        } catch (UnknownTopicOrPartitionException missing) {
            return Optional.empty();
        }
    }

    /** Empty if there is no such log. */
    public Optional<Limits> limits(String log) {
        return config(log).map(Cluster::limits);
    }

    /** Never blocks. Fails if Kafka will not describe the log. */
    public CompletableFuture<Integer> maxRecordBytes(String log) {
        return admin.describeConfigs(List.of(resource(log)))
                .all()
                .thenApply(found -> limits(found.values().iterator().next()).maxRecordBytes())
                .toCompletionStage()
                .toCompletableFuture();
    }

    private static Limits limits(Config config) {
        long millis = Long.parseLong(config.get("retention.ms").value());
        boolean expires = config.get("cleanup.policy").value().contains("delete");
        return new Limits(
                expires && millis >= 0 && millis < FOR_EVER.toMillis() ? Duration.ofMillis(millis) : FOR_EVER,
                Integer.parseInt(config.get("max.message.bytes").value()));
    }

    /** Empty if there is no such log. */
    public Optional<Uuid> id(String log) {
        try {
            return Optional.of(describe(log).topicId());
        } catch (UnknownTopicOrPartitionException missing) {
            return Optional.empty();
        }
    }

    /** Makes a log, waits until it can be used, and returns its id. */
    public Uuid create(TopicSpec spec) {
        String log = spec.name();
        Uuid id = naming(
                "Create",
                log,
                () -> Failures.await(new Topics(admin).create(spec, 0).topicId(log)));
        awaitLeaders(log);
        return id;
    }

    /** Throws if Kafka would erase the state in this topic. One that is not there, or may not be described, passes. */
    public void check(StateTopic topic) {
        topic.check(new Topics(admin).settings(topic.name()));
    }

    /** By id, so that a log that somebody else has made under the same name is safe. */
    public void delete(String log, Uuid id) {
        try {
            await(
                    "Delete",
                    log,
                    admin.deleteTopics(TopicCollection.ofTopicIds(List.of(id))).all());
        } catch (UnknownTopicIdException gone) {
            LOG.debug("{} was deleted already", log);
            return;
        }
        // The controller confirms before the brokers know, and until they do the log would pass for somebody else's.
        awaitTrue(log + " to go", () -> !logs().contains(log));
    }

    public void setRetention(String log, Duration retention) {
        AlterConfigOp change = new AlterConfigOp(
                new ConfigEntry("retention.ms", String.valueOf(retention.toMillis())), AlterConfigOp.OpType.SET);
        await(
                "AlterConfigs",
                log,
                admin.incrementalAlterConfigs(Map.of(resource(log), List.of(change)))
                        .all());
    }

    public Map<TopicPartition, Long> endOffsets(String log) {
        return endOffsets(describe(log), IsolationLevel.READ_UNCOMMITTED);
    }

    /** Where a new subscription starts: before any transaction that is still open, so that it misses none of that. */
    public Snapshot end(String log) {
        TopicDescription topic = describe(log);
        return Snapshot.at(topic.topicId(), endOffsets(topic, IsolationLevel.READ_COMMITTED));
    }

    private Map<TopicPartition, Long> endOffsets(TopicDescription topic, IsolationLevel level) {
        Map<TopicPartition, OffsetSpec> query = new HashMap<>();
        topic.partitions()
                .forEach(info -> query.put(new TopicPartition(topic.name(), info.partition()), OffsetSpec.latest()));
        Map<TopicPartition, Long> ends = new HashMap<>();
        Failures.await(admin.listOffsets(query, new ListOffsetsOptions(level)).all())
                .forEach((partition, info) -> ends.put(partition, info.offset()));
        return ends;
    }

    /** The earliest timestamp among the first records at or after these offsets. Empty if there are none. */
    public Optional<Instant> oldestTimestamp(Map<TopicPartition, Long> offsets) {
        List<Instant> times = new ArrayList<>();
        try (Consumer<byte[], byte[]> reader = settings.newReader()) {
            reader.assign(offsets.keySet());
            offsets.forEach(reader::seek);
            Map<TopicPartition, Long> unread = new HashMap<>(reader.endOffsets(offsets.keySet()));
            awaitTrue("the oldest unacked message", () -> {
                ConsumerRecords<byte[], byte[]> records = reader.poll(Duration.ofMillis(10));
                for (TopicPartition partition : records.partitions()) {
                    times.add(Instant.ofEpochMilli(
                            records.records(partition).get(0).timestamp()));
                    unread.remove(partition);
                }
                reader.pause(records.partitions());
                unread.entrySet().removeIf(end -> reader.position(end.getKey()) >= end.getValue());
                return unread.isEmpty();
            });
        }
        return times.stream().min(Comparator.naturalOrder());
    }

    /** Lets Kafka's tools show the lag of a group that has no member. Nothing depends on it, so it may fail. */
    public void showOffsets(String group, Map<TopicPartition, Long> offsets) {
        Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>();
        offsets.forEach((partition, offset) -> commits.put(partition, new OffsetAndMetadata(offset)));
        try {
            Failures.await(admin.alterConsumerGroupOffsets(group, commits).all());
        } catch (KafkaException e) {
            LOG.debug("Group {} shows its new offsets only from the next pull", group, e);
        }
    }

    /** A static member stays in its group after it has closed, and while it does nobody else can change the group. */
    public void vacate(String group) {
        try {
            Failures.await(admin.removeMembersFromConsumerGroup(
                            group, new RemoveMembersFromConsumerGroupOptions(List.of(new MemberToRemove(INSTANCE_ID))))
                    .all());
        } catch (KafkaException e) {
            LOG.debug("Group {} has no member to remove", group, e);
        }
    }

    /** A group that stays behind does no harm, and Kafka expires it. */
    public void deleteGroup(String group) {
        vacate(group);
        try {
            Failures.await(admin.deleteConsumerGroups(List.of(group)).all());
        } catch (KafkaException e) {
            LOG.debug("Group {} is left to expire", group, e);
        }
    }

    /** A new cluster sets up its group coordinator on first use. This starts that, so that no caller waits for it. */
    public void wakeCoordinator() {
        admin.listConsumerGroupOffsets("sluice");
    }

    @Override
    public synchronized void close() {
        closed = true;
        admin.close(Duration.ZERO);
    }

    /** The controller confirms a log before its leaders have opened it, and only a leader answers for offsets. */
    private void awaitLeaders(String log) {
        awaitTrue("the leaders of " + log, () -> {
            try {
                return !endOffsets(log).isEmpty();
            } catch (UnknownTopicOrPartitionException notYet) {
                return false;
            }
        });
    }

    private TopicDescription describe(String log) {
        return Objects.requireNonNull(
                await("Describe", log, admin.describeTopics(List.of(log)).allTopicNames())
                        .get(log));
    }

    /** Asks again and again, for as long as a call waits for Kafka. */
    public static void awaitTrue(String what, BooleanSupplier condition) {
        long deadline = System.nanoTime() + KafkaSettings.PATIENCE.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                throw new TimeoutException("Timed out waiting for " + what);
            }
            LockSupport.parkNanos(Duration.ofMillis(3).toNanos());
        }
    }

    private static <T> T await(String operation, String log, Future<T> call) {
        return naming(operation, log, () -> Failures.await(call));
    }

    /** Kafka's refusal names neither the operation nor the topic, which an operator needs to add the ACL. */
    private static <T> T naming(String operation, String log, Supplier<T> call) {
        try {
            return call.get();
        } catch (AuthorizationException e) {
            throw new AuthorizationException("Not authorized to " + operation + " topic " + log);
        }
    }

    private static ConfigResource resource(String log) {
        return new ConfigResource(ConfigResource.Type.TOPIC, log);
    }
}
