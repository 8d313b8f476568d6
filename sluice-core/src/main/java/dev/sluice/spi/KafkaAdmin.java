package dev.sluice.spi;

import dev.sluice.SluiceException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.CreateTopicsResult;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.ListOffsetsResult.ListOffsetsResultInfo;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/** The admin calls of the library, the server and the command. Thread-safe. They block, and throw Kafka's own exceptions. */
public class KafkaAdmin implements AutoCloseable {
    private final Supplier<Admin> connect;
    private final IsolationLevel isolation;
    private final Consumer<Future<?>> beforeWaiting;
    private volatile Admin admin;
    private boolean closed;

    public KafkaAdmin(Supplier<Admin> connect, IsolationLevel isolation) {
        this(connect, isolation, answer -> {});
    }

    /**
     * @param isolation decides where {@link #offsets} takes a partition to end
     * @param beforeWaiting sees the future of each {@link #call}, so that it can tell the user about a slow one
     */
    public KafkaAdmin(Supplier<Admin> connect, IsolationLevel isolation, Consumer<Future<?>> beforeWaiting) {
        this.connect = connect;
        this.isolation = isolation;
        this.beforeWaiting = beforeWaiting;
        admin = connect.get();
    }

    /** Borrows the other's client, so this one must not be closed. */
    protected KafkaAdmin(KafkaAdmin shared) {
        this(() -> shared.admin, shared.isolation, shared.beforeWaiting);
    }

    protected final Admin client() {
        return admin;
    }

    /** Sends a request that has no method here, and does not wait for the answer. */
    public <T> CompletableFuture<T> send(Function<Admin, KafkaFuture<T>> request) {
        return request.apply(admin).toCompletionStage().toCompletableFuture();
    }

    /** Sends a request that has no method here, and waits for the answer. */
    public <T> T call(Function<Admin, KafkaFuture<T>> request) {
        Future<T> answer = request.apply(admin);
        beforeWaiting.accept(answer);
        return await(answer);
    }

    public Set<String> topics() {
        return call(client -> client.listTopics().names());
    }

    /** Empty if there is no such topic. */
    public Optional<TopicDescription> describe(String topic) {
        var answers = requestTopics(List.of(topic));
        return ifExists(topic, Objects.requireNonNull(answers.get(topic)));
    }

    /** Describes those of the topics that exist. It throws if the brokers are too old to give topic ids. */
    public Map<String, TopicDescription> describe(Collection<String> topics) {
        Map<String, TopicDescription> found = new HashMap<>();
        requestTopics(topics)
                .forEach((topic, answer) ->
                        ifExists(topic, answer).ifPresent(description -> found.put(topic, description)));
        // Without ids, a topic that is deleted and made again cannot be told from the old one.
        if (found.values().stream()
                .map(TopicDescription::topicId)
                .anyMatch(id -> id == null || id.equals(Uuid.ZERO_UUID))) {
            throw new SluiceException("the brokers give no topic ids. Sluice needs Kafka 2.8 or later, with"
                    + " inter.broker.protocol.version at 2.8 or later");
        }
        return found;
    }

    public Map<String, KafkaFuture<TopicDescription>> requestTopics(Collection<String> topics) {
        return admin.describeTopics(topics).topicNameValues();
    }

    private Optional<TopicDescription> ifExists(String topic, KafkaFuture<TopicDescription> answer) {
        try {
            return Optional.of(call(client -> answer));
        } catch (UnknownTopicOrPartitionException missing) {
            return Optional.empty();
        } catch (TopicAuthorizationException unnamed) {
            throw new TopicAuthorizationException("Not authorized to describe topic '" + topic + "'", Set.of(topic));
        }
    }

    /** Empty if there is no such topic. */
    public Optional<Uuid> id(String topic) {
        return describe(topic).map(TopicDescription::topicId);
    }

    /** Empty if there is no such topic, or if this login may not read its settings. */
    public Map<String, String> settings(String topic) {
        try {
            return await(requestSettings(topic));
        } catch (AuthorizationException | UnknownTopicOrPartitionException e) {
            return Map.of();
        }
    }

    /** Does not wait, and fails where {@link #settings} would be empty. */
    public CompletableFuture<Map<String, String>> requestSettings(String topic) {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        return send(client -> client.describeConfigs(List.of(resource))
                .all()
                .thenApply(found -> found.values().stream()
                        .flatMap(config -> config.entries().stream())
                        .filter(entry -> entry.value() != null)
                        .collect(Collectors.toMap(ConfigEntry::name, ConfigEntry::value))));
    }

    /** The largest batch that a topic with these settings takes, or no limit if they do not say. */
    public static int maxMessageBytes(Map<String, String> settings) {
        String bytes = settings.get(TopicCreator.MAX_BYTES);
        return bytes == null ? Integer.MAX_VALUE : Integer.parseInt(bytes);
    }

    /** An offset for each partition, or -1 where no record matches a timestamp. */
    public Map<TopicPartition, Long> offsets(Collection<TopicPartition> partitions, OffsetSpec spec) {
        return awaitOffsets(requestOffsets(partitions, spec));
    }

    public Map<TopicPartition, Long> endOffsets(TopicDescription topic, IsolationLevel level) {
        List<TopicPartition> partitions = topic.partitions().stream()
                .map(info -> new TopicPartition(topic.name(), info.partition()))
                .toList();
        return awaitOffsets(requestOffsets(partitions, OffsetSpec.latest(), level));
    }

    public Map<TopicPartition, KafkaFuture<ListOffsetsResultInfo>> requestOffsets(
            Collection<TopicPartition> partitions, OffsetSpec spec) {
        return requestOffsets(partitions, spec, isolation);
    }

    private Map<TopicPartition, KafkaFuture<ListOffsetsResultInfo>> requestOffsets(
            Collection<TopicPartition> partitions, OffsetSpec spec, IsolationLevel level) {
        Map<TopicPartition, OffsetSpec> specs = new HashMap<>();
        partitions.forEach(partition -> specs.put(partition, spec));
        ListOffsetsResult answers = admin.listOffsets(specs, new ListOffsetsOptions(level));
        return specs.keySet().stream().collect(Collectors.toMap(partition -> partition, answers::partitionResult));
    }

    private Map<TopicPartition, Long> awaitOffsets(Map<TopicPartition, KafkaFuture<ListOffsetsResultInfo>> answers) {
        Map<TopicPartition, Long> offsets = new HashMap<>();
        answers.forEach((partition, answer) ->
                offsets.put(partition, call(client -> answer).offset()));
        return offsets;
    }

    /** The group's committed offsets. A partition with no commit is left out. */
    public Map<TopicPartition, OffsetAndMetadata> committed(String group) {
        return committed(group, true);
    }

    /** The same, where {@code stable} says whether to wait for the commits of open transactions. */
    public Map<TopicPartition, OffsetAndMetadata> committed(String group, boolean stable) {
        return withoutNulls(call(client -> client.listConsumerGroupOffsets(
                        group, new ListConsumerGroupOffsetsOptions().requireStable(stable))
                .partitionsToOffsetAndMetadata()));
    }

    protected static Map<TopicPartition, OffsetAndMetadata> withoutNulls(
            Map<TopicPartition, OffsetAndMetadata> fetched) {
        Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>(fetched);
        commits.values().removeIf(commit -> commit == null);
        return commits;
    }

    /** The commits of every consumer group that this login may describe. A partition with no commit may map to null. */
    public Map<String, Map<TopicPartition, OffsetAndMetadata>> committedByGroup() {
        Map<String, ListConsumerGroupOffsetsSpec> groups = groups().stream()
                .collect(Collectors.toMap(group -> group, group -> new ListConsumerGroupOffsetsSpec()));
        return groups.isEmpty()
                ? Map.of()
                : call(client -> client.listConsumerGroupOffsets(groups).all());
    }

    @SuppressWarnings({"deprecation", "removal"}) // The replacement of listConsumerGroups needs kafka-clients 4.0.
    public Set<String> groups() {
        return call(client -> client.listConsumerGroups().all()).stream()
                .map(group -> group.groupId())
                .collect(Collectors.toSet());
    }

    /** Empty if there is no such group. Brokers before 4.0 describe it as one with no members. */
    public Optional<ConsumerGroupDescription> group(String group) {
        return ifExists(Objects.requireNonNull(
                admin.describeConsumerGroups(List.of(group)).describedGroups().get(group)));
    }

    protected final Optional<ConsumerGroupDescription> ifExists(KafkaFuture<ConsumerGroupDescription> answer) {
        try {
            return Optional.of(call(client -> answer));
        } catch (GroupIdNotFoundException e) {
            return Optional.empty();
        }
    }

    public Collection<MemberDescription> members(String group) {
        return group(group).map(ConsumerGroupDescription::members).orElse(List.of());
    }

    /** Returns those of the groups that have a member. They share their requests. */
    public List<String> withMembers(Collection<String> groups) {
        return admin.describeConsumerGroups(groups).describedGroups().values().stream()
                .flatMap(answer -> ifExists(answer).stream())
                .filter(group -> !group.members().isEmpty())
                .map(ConsumerGroupDescription::groupId)
                .toList();
    }

    /** Says whether the group is not rebalancing. */
    @SuppressWarnings({"deprecation", "removal"}) // The replacement of state() needs kafka-clients 4.0.
    public static boolean isStable(ConsumerGroupDescription group) {
        return group.state().name().equals("STABLE");
    }

    /** The partitions that are assigned to the group's other members. Empty while the group is rebalancing. */
    public Set<TopicPartition> heldByOthers(String group, String memberId) {
        Set<TopicPartition> held = new HashSet<>();
        group(group).stream()
                .filter(KafkaAdmin::isStable)
                .flatMap(description -> description.members().stream())
                .filter(member -> !member.consumerId().equals(memberId))
                .forEach(member -> held.addAll(member.assignment().topicPartitions()));
        return held;
    }

    /** Commits for the group, which Kafka allows only while it has no members. */
    public void commitFromOutside(String group, Map<TopicPartition, OffsetAndMetadata> offsets) {
        call(client -> client.alterConsumerGroupOffsets(group, offsets).all());
    }

    /** The bytes that each partition of the topic takes on its leader. Empty if this login may not ask. */
    public Map<TopicPartition, Long> sizes(TopicDescription topic) {
        List<Integer> leaders = topic.partitions().stream()
                .map(TopicPartitionInfo::leader)
                .filter(leader -> leader != null && !leader.isEmpty())
                .map(Node::id)
                .distinct()
                .toList();
        Map<TopicPartition, Long> sizes = new HashMap<>();
        try {
            call(client -> client.describeLogDirs(leaders).allDescriptions()).values().stream()
                    .flatMap(folders -> folders.values().stream())
                    .flatMap(folder -> folder.replicaInfos().entrySet().stream())
                    .filter(replica -> replica.getKey().topic().equals(topic.name()))
                    .forEach(replica ->
                            sizes.merge(replica.getKey(), replica.getValue().size(), Math::max));
            return sizes;
        } catch (AuthorizationException e) {
            return Map.of();
        } catch (UnsupportedVersionException e) {
            // This is not a multi-catch, because the common superclass of the two exceptions differs in kafka-clients
            // 3.9.
            return Map.of();
        }
    }

    /**
     * Creates the topic if it is missing, with at least as many replicas as the source topics whose records or state it
     * will hold.
     */
    public void ensure(TopicSpec topic, Supplier<Collection<String>> sources) {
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
                new TopicCreator(admin).create(topic, replicas);
            } catch (TopicExistsException lostTheRace) {
                return;
            }
        }
    }

    /** As {@link #ensure(TopicSpec, Supplier)}, but it throws if the topic would lose its state. Returns its settings. */
    public Map<String, String> ensure(StateTopic topic, Supplier<Collection<String>> sources) {
        ensure(topic.spec(), sources);
        Map<String, String> settings = settings(topic.name());
        topic.check(settings);
        return settings;
    }

    /** Returns once the controller has confirmed the topic. */
    public CreateTopicsResult create(TopicSpec topic) {
        return new TopicCreator(admin).create(topic, 0);
    }

    /** Returns a new topic's partitions once their leaders have opened them, which is after the controller confirms it. */
    public Set<TopicPartition> awaitLeaders(String topic, Duration timeout) {
        Set<TopicPartition> partitions = new HashSet<>();
        awaitTrue("the leaders of " + topic, timeout, () -> {
            try {
                // Only a leader answers for offsets.
                describe(topic)
                        .ifPresent(found ->
                                partitions.addAll(endOffsets(found, isolation).keySet()));
                return !partitions.isEmpty();
            } catch (UnknownTopicOrPartitionException notYet) {
                return false;
            }
        });
        return partitions;
    }

    /** Asks again and again, for a change that Kafka has confirmed but does not show yet. */
    public static void awaitTrue(String what, Duration timeout, BooleanSupplier condition) {
        long deadline = System.nanoTime() + timeout.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                throw new TimeoutException("Timed out waiting for " + what);
            }
            LockSupport.parkNanos(Duration.ofMillis(3).toNanos());
        }
    }

    /** Waits for a Kafka client's future, which has a timeout of its own. */
    public static <T> T await(Future<T> future) {
        try {
            return future.get();
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof KafkaException cause ? cause : new KafkaException(e.getCause());
        }
    }

    /** Replaces the admin client. Calls that are under way fail. */
    public synchronized void reconnect() {
        if (!closed) {
            Admin old = admin;
            admin = connect.get();
            close(old);
        }
    }

    /** Calls that are waiting fail at once. */
    @Override
    public synchronized void close() {
        closed = true;
        close(admin);
    }

    private static void close(Admin admin) {
        // The first call sets the time to give up, and the second only waits for the client's thread to end.
        admin.close(Duration.ofMillis(1));
        admin.close(Duration.ofSeconds(1));
    }
}
