package dev.sluice.internal.kafka;

import dev.sluice.SluiceException;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.ListenerProbe;
import dev.sluice.internal.hub.Problems;
import dev.sluice.spi.StateTopic;
import dev.sluice.spi.TopicSpec;
import dev.sluice.spi.Topics;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidSessionTimeoutException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnreleasedInstanceIdException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/** Questions to the Kafka cluster, and its failures in plain words. Thread-safe. */
final class Cluster implements AutoCloseable {
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(10);

    /** How long one try at anything waits for Kafka. */
    final Duration patience;

    private final ClientConfig config;
    private final Admin admin;
    private final Topics topics;

    Cluster(ClientConfig config) {
        this.config = config;
        patience = config.apiTimeout.compareTo(LONGEST_WAIT) < 0 ? config.apiTimeout : LONGEST_WAIT;
        Map<String, Object> properties = config.admin();
        properties.put("default.api.timeout.ms", (int) patience.toMillis());
        properties.put("request.timeout.ms", (int) patience.toMillis());
        ListenerProbe.check(properties);
        admin = open(() -> Admin.create(properties));
        topics = new Topics(admin);
    }

    /** Makes a Kafka client. Whatever stops that is a wrong setting, which Kafka buries under "Failed to construct". */
    static <T> T open(Supplier<T> client) {
        try {
            return client.get();
        } catch (KafkaException e) {
            Throwable cause = e.getCause() == null ? e : e.getCause();
            String why = cause instanceof ConfigException ? cause.getMessage() : Problems.describe(cause);
            throw new IllegalArgumentException("Cannot make a Kafka client from these settings: " + why, e);
        }
    }

    String explain(Throwable thrown) {
        Throwable failure = Problems.unwrap(thrown);
        if (failure instanceof SluiceException) {
            return String.valueOf(failure.getMessage());
        }
        if (failure instanceof TimeoutException && failure.getCause() instanceof UnknownTopicOrPartitionException) {
            return String.valueOf(failure.getMessage());
        }
        if (failure instanceof TimeoutException) {
            // Kafka's text for a commit goes on to list every offset with its metadata.
            String detail = String.valueOf(failure.getMessage()).split(" \\{", 2)[0];
            return "Kafka at " + config.servers + " did not answer in time (" + detail + ")";
        }
        if (failure instanceof InterruptException) {
            return "the wait for Kafka at " + config.servers + " was interrupted";
        }
        if (failure instanceof SslAuthenticationException) {
            return "the TLS handshake with Kafka at " + config.servers + " failed: " + Problems.describe(failure);
        }
        if (failure instanceof InvalidSessionTimeoutException) {
            return "session.timeout.ms is outside the broker's group.min.session.timeout.ms and group.max.session.timeout.ms";
        }
        if (failure instanceof AuthenticationException) {
            return "Kafka at " + config.servers + " refused the login: " + Problems.describe(failure);
        }
        if (failure instanceof AuthorizationException) {
            return "Kafka denied access: " + failure.getMessage();
        }
        if (failure instanceof FencedInstanceIdException || failure instanceof UnreleasedInstanceIdException) {
            return "another member of the group has the same group.instance.id, '"
                    + config.given.get("group.instance.id") + "'";
        }
        return Problems.describe(failure);
    }

    /** Those of the topics that exist. */
    Map<String, TopicDescription> describe(Collection<String> names) {
        Map<String, TopicDescription> found = new HashMap<>();
        admin.describeTopics(names).topicNameValues().forEach((topic, future) -> {
            try {
                TopicDescription description = await(future);
                Topics.requireId(description.topicId());
                found.put(topic, description);
            } catch (UnknownTopicOrPartitionException missing) {
                found.remove(topic);
            } catch (TopicAuthorizationException unnamed) {
                throw new TopicAuthorizationException(
                        "Not authorized to describe topic '" + topic + "'", Set.of(topic));
            }
        });
        return found;
    }

    Set<String> topics() {
        return await(admin.listTopics().names());
    }

    /** An offset for each partition, or -1 where no record matches a timestamp. */
    Map<TopicPartition, Long> offsets(Collection<TopicPartition> partitions, OffsetSpec spec) {
        Map<TopicPartition, OffsetSpec> specs = new HashMap<>();
        partitions.forEach(partition -> specs.put(partition, spec));
        IsolationLevel level = config.readCommitted ? IsolationLevel.READ_COMMITTED : IsolationLevel.READ_UNCOMMITTED;
        Map<TopicPartition, Long> offsets = new HashMap<>();
        await(admin.listOffsets(specs, new ListOffsetsOptions(level)).all())
                .forEach((partition, found) -> offsets.put(partition, found.offset()));
        return offsets;
    }

    /** A partition with no commit is absent. */
    Map<TopicPartition, OffsetAndMetadata> committed(String group) {
        Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>(
                await(admin.listConsumerGroupOffsets(group, new ListConsumerGroupOffsetsOptions().requireStable(true))
                        .partitionsToOffsetAndMetadata()));
        commits.values().removeIf(commit -> commit == null);
        return commits;
    }

    Collection<MemberDescription> members(String group) {
        try {
            return await(admin.describeConsumerGroups(List.of(group)).all()).values().stream()
                    .flatMap(found -> found.members().stream())
                    .toList();
        } catch (GroupIdNotFoundException e) {
            return List.of();
        }
    }

    /** What all members but this one hold. Empty while the group is rebalancing. */
    @SuppressWarnings({"deprecation", "removal"}) // The replacement of state() needs kafka-clients 4.0.
    Set<TopicPartition> heldByOthers(String group, String memberId) {
        Set<TopicPartition> held = new HashSet<>();
        await(admin.describeConsumerGroups(List.of(group)).all()).values().stream()
                .filter(description -> description.state().name().equals("STABLE"))
                .flatMap(description -> description.members().stream())
                .filter(member -> !member.consumerId().equals(memberId))
                .forEach(member -> held.addAll(member.assignment().topicPartitions()));
        return held;
    }

    /** Works only while the group has no members. */
    void commitFromOutside(String group, Map<TopicPartition, OffsetAndMetadata> offsets) {
        await(admin.alterConsumerGroupOffsets(group, offsets).all());
    }

    /** Empty if this login may not read the topic's settings. */
    Map<String, String> settings(String topic) {
        return topics.settings(topic);
    }

    /** The bytes that each partition of the topic takes on its leader. Empty if this login may not ask. */
    Map<TopicPartition, Long> sizes(TopicDescription topic) {
        List<Integer> leaders = topic.partitions().stream()
                .map(TopicPartitionInfo::leader)
                .filter(leader -> leader != null && !leader.isEmpty())
                .map(Node::id)
                .distinct()
                .toList();
        Map<TopicPartition, Long> sizes = new HashMap<>();
        try {
            await(admin.describeLogDirs(leaders).allDescriptions()).values().stream()
                    .flatMap(folders -> folders.values().stream())
                    .forEach(folder ->
                            folder.replicaInfos().forEach((id, replica) -> sizes.merge(id, replica.size(), Math::max)));
            return sizes;
        } catch (AuthorizationException e) {
            return Map.of();
        } catch (UnsupportedVersionException e) {
            // Caught apart, since the superclass that the two share is not theirs in kafka-clients 3.9.
            return Map.of();
        }
    }

    /** Makes the topic unless it is there, with at least as many replicas as those whose records or state it will hold. */
    void ensure(TopicSpec topic, Supplier<Collection<String>> sources) {
        if (describe(List.of(topic.name())).isEmpty()) {
            int replicas = describe(sources.get()).values().stream()
                    // A partition that is being moved has extra replicas for a while.
                    .mapToInt(source -> source.partitions().stream()
                            .mapToInt(partition -> partition.replicas().size())
                            .min()
                            .orElse(0))
                    .max()
                    .orElse(0);
            try {
                topics.create(topic, replicas);
            } catch (TopicExistsException lostTheRace) {
                return;
            }
        }
    }

    /** As {@link #ensure(TopicSpec, Supplier)}, but it throws if the topic would lose its state. Returns its settings. */
    Map<String, String> ensure(StateTopic topic, Supplier<Collection<String>> sources) {
        ensure(topic.spec(), sources);
        Map<String, String> settings = settings(topic.name());
        topic.check(settings);
        return settings;
    }

    static <T> T await(Future<T> future) {
        return Topics.await(future);
    }

    /** Calls that are waiting fail at once. */
    @Override
    public void close() {
        // The first call sets the time to give up, and the second only waits for the client's thread to end.
        admin.close(Duration.ofMillis(1));
        admin.close(Duration.ofSeconds(1));
    }
}
