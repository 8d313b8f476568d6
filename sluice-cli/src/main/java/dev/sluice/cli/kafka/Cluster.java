package dev.sluice.cli.kafka;

import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.spi.TopicSpec;
import dev.sluice.spi.Topics;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/** The questions a command asks Kafka before it starts, with failures put plainly. */
public final class Cluster implements AutoCloseable {
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration QUIET_WAIT = Duration.ofSeconds(3);
    private static final Duration NEW_TOPIC_TIMEOUT = Duration.ofSeconds(30);

    private final Admin admin;
    private final String servers;
    private final Terminal terminal;

    public Cluster(Map<String, Object> settings, Terminal terminal) {
        Map<String, Object> adminSettings = new HashMap<>(settings);
        if (!settings.containsKey("request.timeout.ms") && !settings.containsKey("default.api.timeout.ms")) {
            adminSettings.put("request.timeout.ms", (int) CONNECT_TIMEOUT.toMillis());
            adminSettings.put("default.api.timeout.ms", (int) CONNECT_TIMEOUT.toMillis());
        }
        this.servers = String.valueOf(settings.get(KafkaOptions.SERVERS));
        this.terminal = terminal;
        this.admin = Admin.create(adminSettings);
    }

    /** How many partitions the topic has, if it exists. */
    public OptionalInt partitions(String topic) {
        try {
            var topics = await(admin.describeTopics(List.of(topic)).allTopicNames());
            return OptionalInt.of(
                    Objects.requireNonNull(topics.get(topic)).partitions().size());
        } catch (UnknownTopicOrPartitionException e) {
            return OptionalInt.empty();
        } catch (InvalidTopicException e) {
            throw new CommandFailure(
                    "'" + topic + "' is not a topic name. Use up to 249 letters, digits, '.', '_' and '-'.", e);
        }
    }

    /** Whether the group has committed an offset for any partition. */
    public boolean hasCommits(String group) {
        return !await(admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata())
                .isEmpty();
    }

    public List<String> groups() {
        return await(admin.listGroups().all()).stream()
                .map(GroupListing::groupId)
                .toList();
    }

    /** Makes the topic if it is missing, and returns how many partitions it has. */
    public int ensureTopic(String topic, @Nullable Integer partitionsIfNew) {
        OptionalInt existing = partitions(topic);
        if (existing.isPresent()) {
            return existing.getAsInt();
        }
        try {
            new Topics(admin).create(TopicSpec.plain(topic, Optional.ofNullable(partitionsIfNew)), 0);
            terminal.note("Created topic " + topic + ".");
        } catch (TopicExistsException e) {
            // Somebody else made it meanwhile, which is as good.
        } catch (KafkaException e) {
            throw explain(e);
        }
        return awaitLeaders(topic);
    }

    /** The largest batch that the topic takes, if this user may know. */
    public OptionalInt maxMessageBytes(String topic) {
        try {
            return Topics.maxMessageBytes(new Topics(admin).settings(topic))
                    .map(OptionalInt::of)
                    .orElseGet(OptionalInt::empty);
        } catch (KafkaException e) {
            throw explain(e);
        }
    }

    // A producer that starts before the leaders do can have its second batch accepted ahead of its first.
    private int awaitLeaders(String topic) {
        long deadline = System.nanoTime() + NEW_TOPIC_TIMEOUT.toNanos();
        while (System.nanoTime() - deadline < 0) {
            OptionalInt partitions = partitions(topic);
            if (partitions.isPresent() && hasLeaders(topic, partitions.getAsInt())) {
                return partitions.getAsInt();
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
        }
        throw new CommandFailure("Topic " + topic + " was created, but its partitions have no leader yet");
    }

    private boolean hasLeaders(String topic, int partitions) {
        Map<TopicPartition, OffsetSpec> ends = IntStream.range(0, partitions)
                .mapToObj(partition -> new TopicPartition(topic, partition))
                .collect(Collectors.toMap(Function.identity(), partition -> OffsetSpec.latest()));
        try {
            await(admin.listOffsets(ends).all());
            return true;
        } catch (UnknownTopicOrPartitionException e) {
            return false;
        }
    }

    private <T> T await(KafkaFuture<T> answer) {
        try {
            try {
                return answer.get(QUIET_WAIT.toMillis(), TimeUnit.MILLISECONDS);
            } catch (java.util.concurrent.TimeoutException e) {
                terminal.note("Waiting for Kafka at " + servers + "...");
                return answer.get();
            }
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        } catch (ExecutionException e) {
            throw explain(Objects.requireNonNullElse(e.getCause(), e));
        }
    }

    private RuntimeException explain(Throwable e) {
        if (e instanceof TimeoutException) {
            return new CommandFailure(
                    "Cannot reach Kafka at " + servers + ". Start a broker with 'sluice serve', or name one with"
                            + " --kafka. One that wants SASL or TLS also needs --kafka-config.",
                    e);
        }
        if (e instanceof AuthenticationException) {
            return new CommandFailure("Cannot log in to Kafka at " + servers + ": " + CommandFailure.describe(e), e);
        }
        return e instanceof RuntimeException unchecked ? unchecked : new CommandFailure(CommandFailure.describe(e), e);
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
    }
}
