package dev.sluice.server.catalog;

import com.google.common.collect.Comparators;
import com.google.common.collect.Streams;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.kafka.StateTopics;
import dev.sluice.server.proto.WriteRequest;
import dev.sluice.server.proto.WriteResponse;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.StateTopic;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * All resources. Thread-safe. Reads come from memory and never block. A change is stored in Kafka before it shows.
 *
 * <p>Changes are decided and committed inside {@link #exclusively}, on any server, so that what was read there still holds
 * when they are stored. A change is confirmed once every server shows it, or else after {@link #FRESH}. A server that has not
 * read the log for that long reads it before it answers.
 */
public final class Catalog implements AutoCloseable {
    /** The topic and partition that hold the catalogue. */
    public static final TopicPartition PARTITION = CatalogLog.PARTITION;

    /** How long a server may answer from memory after it last read to the end of the log. */
    public static final Duration FRESH = Duration.ofSeconds(1);

    /** A server that could not read the log for this long refuses calls, where before it made them wait. */
    private static final Duration CURRENT = Duration.ofSeconds(5);

    private static final long MAX_HEAP = Runtime.getRuntime().maxMemory() / 8;

    /** Deleting a topic, for one, lengthens its subscriptions' settings a little. */
    private static final int SLIGHT_GROWTH_BYTES = 32;

    private final KafkaAdmin admin;
    private final KafkaSettings settings;
    private final Entries entries = new Entries();
    private final Replica replica;
    private final Changes changes;
    private volatile @Nullable OtherServers others;

    public Catalog(KafkaAdmin admin, KafkaSettings settings) {
        this.settings = settings;
        this.admin = admin;
        this.replica = new Replica(settings, entries);
        this.changes = new Changes(settings, entries, replica, () -> Objects.requireNonNull(others));
    }

    /** Makes the catalogue's log if the cluster has none, and reads it. */
    public void open(OtherServers others) {
        this.others = others;
        // A new cluster sets up its transaction coordinator on first use, which can go on while the log is made.
        var unused = admin.send(
                client -> client.describeTransactions(List.of(CatalogLog.NAME)).all());
        StateTopics.ensure(admin, CatalogLog.TOPIC);
        checkTopics();
        replica.start();
    }

    /** Throws if the settings of the catalogue's topic, or of the library's, would let Kafka erase state. */
    public void checkTopics() {
        Map<String, Object> properties = settings.operator();
        List.of(CatalogLog.TOPIC, StateTopic.spills(properties), StateTopic.redrives(properties))
                .forEach(topic -> topic.check(admin.settings(topic.name())));
    }

    /** Whether this server is the one that writes. It then shows every confirmed change without reading the log. */
    public boolean isWriter() {
        return changes.isWriter();
    }

    /** False if a change that another server has confirmed may not show here. */
    public boolean isFresh() {
        return replica.isCurrentWithin(FRESH) || isWriter();
    }

    /** False after a long freeze, or without Kafka. */
    public boolean isCurrent() {
        return replica.isCurrentWithin(CURRENT);
    }

    public void requireFresh() {
        require(isFresh());
    }

    public void requireCurrent() {
        require(isCurrent());
    }

    /** Everything in the log before this offset shows. */
    public long position() {
        return replica.position();
    }

    /** Completes once every change that has been confirmed shows here. What depends on it must not block. */
    public CompletableFuture<Void> readToEnd() {
        return isWriter() ? CompletableFuture.completedFuture(null) : replica.readToEnd();
    }

    /** Blocks until another server's {@link #position} shows here too. */
    public void readTo(long offset) {
        replica.readTo(offset);
    }

    /** Blocks until even the changes that are being written now have either failed, or show here. */
    public void awaitOpenWrites() {
        admin.offsets(List.of(PARTITION), OffsetSpec.latest()).values().forEach(replica::readTo);
    }

    /** The watcher is given the entries that each change removes, whichever server made it. It must not block. */
    public void watch(Consumer<List<Entry>> watcher) {
        entries.watch(watcher);
    }

    /** Goes up after each change, for readers that keep something worked out from entries. */
    public long version() {
        return entries.version();
    }

    public <T extends Entry> Optional<T> find(Kind<T> kind, String name) {
        changes.noteRead(kind, name);
        Entries.Row row = entries.row(kind.tag(), name);
        return row == null ? Optional.empty() : Optional.of(kind.type().cast(row.entry()));
    }

    public <T extends Entry> T require(Kind<T> kind, ResourceName name) {
        return find(kind, name.toString()).orElseThrow(() -> ApiException.notFound(name));
    }

    /** In order of name. */
    public <T extends Entry> Stream<T> all(Kind<T> kind) {
        return withPrefix(kind, "");
    }

    public <T extends Entry> Stream<T> withPrefix(Kind<T> kind, String prefix) {
        // The view's own stream would first count the entries, and then fail if there are more or fewer.
        return Streams.stream(byName(kind, prefix).values().iterator());
    }

    /** A view that follows later changes. */
    public <T extends Entry> NavigableMap<String, T> byName(Kind<T> kind, String prefix) {
        changes.noteRead(kind, "");
        return entries.withPrefix(kind, prefix);
    }

    /** How many there are in all, found without a scan. Another server may add some before a change is stored. */
    public int count(Kind<?> kind) {
        return entries.count(kind.key(""));
    }

    /** As {@link #count}, for the name's project. */
    public int countBeside(Kind<?> kind, ResourceName name) {
        return entries.count(kind.key(name.prefix()));
    }

    /** The subscription's topic, unless that is deleted or has no entry. */
    public Optional<TopicEntry> topicOf(SubscriptionEntry subscription) {
        return find(Kind.TOPIC, subscription.settings().getTopic());
    }

    public Stream<SubscriptionEntry> subscriptionsOf(ResourceName topic) {
        changes.noteRead(Kind.SUBSCRIPTION, "");
        return entries.ofTopic(Kind.SUBSCRIPTION, topic.toString());
    }

    public Stream<SnapshotEntry> snapshotsOf(ResourceName topic) {
        changes.noteRead(Kind.SNAPSHOT, "");
        return entries.ofTopic(Kind.SNAPSHOT, topic.toString());
    }

    /** The topics, subscriptions or snapshots whose messages are in this Kafka topic. */
    public <T extends Entry> Stream<T> onKafkaTopic(Kind<T> kind, String kafkaTopic) {
        changes.noteRead(kind, "");
        return entries.onKafkaTopic(kind, kafkaTopic);
    }

    /** How long a subscription's messages are kept: the longer of its own retention and its topic's. */
    public Duration retention(SubscriptionEntry subscription) {
        Duration ofTopic = topicOf(subscription).map(TopicEntry::retention).orElse(Duration.ZERO);
        return Comparators.max(subscription.retention(), ofTopic);
    }

    /**
     * Runs the work as if it were the only writer. It may nest. If its first commit finds that something that it read has
     * changed, the work runs again, so until then it must do nothing that it cannot repeat.
     */
    public <T> T exclusively(Supplier<T> work) {
        return changes.exclusively(work);
    }

    /** Commits, {@link #exclusively}, what the work has put into the change. */
    public void change(Consumer<Change> work) {
        exclusively(() -> commit(work));
    }

    /**
     * Call it before acting on a subscription's position. A seek that failed here may still be stored, and would undo what was
     * confirmed meanwhile. Storing the entry again either reveals that seek or has the writer refuse it. It blocks only if a
     * seek is in doubt.
     */
    public void settleSeek(ResourceName subscription) {
        if (isSeekInDoubt(subscription)) {
            change(change -> find(Kind.SUBSCRIPTION, subscription.toString()).ifPresent(change::put));
        }
    }

    public boolean isSeekInDoubt(ResourceName subscription) {
        return changes.isInDoubt(subscription.toString());
    }

    /** As {@link #change}, for the first server, which must write before there is a group to name a writer. */
    public void changeFirst(Consumer<Change> work) {
        changes.asFirstWriter(() -> commit(work));
    }

    /** Stores the change and shows it here. Only for use inside {@link #exclusively}, at whose end it shows on every server. */
    public void commit(Change change) {
        if (!change.writes().isEmpty()) {
            requireRoomFor(change);
            changes.commit(change);
        }
    }

    /** For a step inside {@link #exclusively} that is safe only once no server acts on older entries. Blocks. */
    public void awaitShownEverywhere() {
        changes.announce();
    }

    /**
     * For a job that changes Kafka's topics between its commits, and so must not overlap with any other change. It runs here
     * if this server is the writer. Otherwise the writer is sent the request, and does the same job.
     */
    public void atWriter(WriteRequest.Builder request, Runnable job) {
        changes.atWriter(request.build(), job);
    }

    /** Serves another server's request, with the help of what does the {@linkplain #atWriter jobs}. Blocks. */
    public WriteResponse serve(WriteRequest request, Consumer<WriteRequest> jobs) {
        return changes.serve(request, jobs);
    }

    /** Begins or ends this server's term as the writer, if the group has changed its mind. Blocks. */
    public void followGroup() {
        changes.followGroup();
    }

    @Override
    public void close() {
        changes.close();
        replica.close();
    }

    private Change commit(Consumer<Change> work) {
        Change change = new Change();
        work.accept(change);
        commit(change);
        return change;
    }

    private void require(boolean upToDate) {
        if (!upToDate) {
            throw ApiException.unavailable(
                    ("The server is behind with the catalogue in Kafka. Try again. " + replica.whyBehind()).strip());
        }
    }

    /** Every server holds all of the catalogue, so one that outgrew the heap would end each of them, at every start. */
    private void requireRoomFor(Change change) {
        if (entries.heap() > MAX_HEAP && change.writes().entrySet().stream().anyMatch(this::addsForAClient)) {
            throw new ApiException(
                    Code.RESOURCE_EXHAUSTED,
                    "Topics, subscriptions, snapshots, schemas and policies fill an eighth of the server's heap."
                            + " Delete some, or give the server a larger heap.");
        }
    }

    /** What the server stores for itself, and a subscription's position, must always go through. */
    private boolean addsForAClient(Map.Entry<String, Optional<Entry>> write) {
        Entry entry = write.getValue().orElse(null);
        Entries.Row before = entries.row(write.getKey());
        if (entry == null || entry instanceof ClusterEntry || entry instanceof SigningKeyEntry) {
            return false;
        }
        return before == null || clientsBytes(entry) > clientsBytes(before.entry()) + SLIGHT_GROWTH_BYTES;
    }

    private static int clientsBytes(Entry entry) {
        return entry instanceof SubscriptionEntry subscription
                ? subscription.settings().getSerializedSize()
                : Kind.sizeOf(entry);
    }
}
