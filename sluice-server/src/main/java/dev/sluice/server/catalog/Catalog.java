package dev.sluice.server.catalog;

import com.google.common.base.Preconditions;
import com.google.common.collect.Comparators;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.kafka.LogLimits;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.StateTopic;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All resources. Thread-safe. Reads come from memory and never block. A change is stored in Kafka before it shows, and shows
 * on every server before it is confirmed.
 *
 * <p>Changes are decided and committed inside {@link #exclusively}, on any server, so that what was read there still holds
 * when they are stored: no other thread is in there, and the commit fails if another server has written since.
 */
public final class Catalog implements AutoCloseable {
    /** How long a server may answer from memory after it last read to the end of the log. */
    public static final Duration LEASE = Duration.ofSeconds(5);

    private static final Logger LOG = LoggerFactory.getLogger(Catalog.class);
    private static final int TRIES = 8;
    private static final long MAX_HEAP = Runtime.getRuntime().maxMemory() / 8;

    /** Deleting a topic, for one, lengthens its subscriptions' settings a little. */
    private static final int SLIGHT_GROWTH_BYTES = 32;

    private static final long LEASE_NANOS = LEASE.toNanos();

    private final KafkaAdmin admin;
    private final KafkaSettings settings;
    private final Entries entries = new Entries();
    private final Turns turns = new Turns();
    private final Replica replica;
    private final ReentrantLock lock = new ReentrantLock(true);
    private volatile @Nullable Others others;
    private volatile @Nullable CatalogLog log;
    private volatile String whyBehind = "";
    private volatile boolean closed;
    private boolean hasCommitted;

    public Catalog(KafkaAdmin admin, KafkaSettings settings) {
        this.settings = settings;
        this.admin = admin;
        this.replica = new Replica(settings, entries, turns::lost);
    }

    /** Makes the catalogue's log if the cluster has none, and reads it. */
    public void open(Others others) {
        this.others = others;
        try {
            if (LogLimits.find(admin, CatalogLog.NAME).isEmpty()) {
                Failures.naming("Create", CatalogLog.NAME, () -> admin.create(CatalogLog.TOPIC.spec()));
                admin.awaitLeaders(CatalogLog.NAME, KafkaSettings.PATIENCE);
            }
        } catch (TopicExistsException raced) {
            LOG.debug("Another server has just made the catalogue", raced);
        }
        // The broker that is asked may hear of a new topic a moment after the server that made it.
        KafkaAdmin.awaitTrue(
                CatalogLog.NAME,
                KafkaSettings.PATIENCE,
                () -> LogLimits.find(admin, CatalogLog.NAME).isPresent());
        // This throws if the brokers give no topic ids.
        admin.describe(List.of(CatalogLog.NAME));
        checkTopics();
        replica.refresh();
    }

    /** Throws if the settings of any topic that holds the server's state would let Kafka erase it. */
    public void checkTopics() {
        Map<String, Object> properties = settings.operator();
        List.of(CatalogLog.TOPIC, StateTopic.spills(properties), StateTopic.redrives(properties))
                .forEach(topic -> topic.check(admin.settings(topic.name())));
    }

    /** Reads what is new in Kafka, which renews the lease. To run several times in each {@link #LEASE}. */
    public void refresh() {
        try {
            replica.refresh();
            whyBehind = "";
        } catch (RuntimeException e) {
            String why = String.valueOf(e.getMessage());
            if (whyBehind.isEmpty() && !Thread.currentThread().isInterrupted()) {
                LOG.warn("Cannot read the catalogue, so calls get UNAVAILABLE until that works: {}", why);
            }
            whyBehind = why;
        }
    }

    /** False if a change that another server has confirmed may not show here: after a freeze, or without Kafka. */
    public boolean isCurrent() {
        return replica.isCurrentWithin(LEASE_NANOS);
    }

    public void requireCurrent() {
        if (!isCurrent()) {
            throw ApiException.unavailable(
                    ("The server is behind with the catalogue in Kafka. Try again. " + whyBehind).strip());
        }
    }

    /** Everything in the log before this offset shows. */
    public long position() {
        return replica.position();
    }

    /** Blocks until another server's {@link #position} shows here too. */
    public void catchUp(long offset) {
        if (replica.position() < offset) {
            replica.refreshTo(offset);
        }
    }

    /** Blocks until every server either shows what this one does, or is no longer {@linkplain #isCurrent current}. */
    public void outwaitLease() {
        replica.refreshTo(replica.position());
        try {
            Thread.sleep(LEASE.toMillis());
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
    }

    /** Completes when another server, which has this ticket, may write. */
    public CompletableFuture<Void> yieldTo(long ticket) {
        return turns.yieldTo(ticket);
    }

    /** The watcher is given the entries that each change removes, whichever server made it, before it is confirmed. */
    public void watch(Consumer<List<Entry>> watcher) {
        entries.watch(watcher);
    }

    /** Goes up after each change, for readers that keep something worked out from entries. */
    public long version() {
        return entries.version();
    }

    public <T extends Entry> Optional<T> find(Kind<T> kind, String name) {
        return Optional.ofNullable(kind.type().cast(entries.get(kind.key(name))));
    }

    public <T extends Entry> T require(Kind<T> kind, ResourceName name) {
        return find(kind, name.toString()).orElseThrow(() -> ApiException.notFound(name));
    }

    /** In order of name. */
    public <T extends Entry> Stream<T> all(Kind<T> kind) {
        return withPrefix(kind, "");
    }

    public <T extends Entry> Stream<T> withPrefix(Kind<T> kind, String prefix) {
        return entries.withPrefix(kind.key(prefix)).map(kind.type()::cast);
    }

    /** How many there are in all, found without a scan. */
    public int count(Kind<?> kind) {
        return entries.count(kind.key(""));
    }

    /** How many there are in the name's project, found without a scan. */
    public int countBeside(Kind<?> kind, ResourceName name) {
        return entries.count(kind.key(name.prefix()));
    }

    /** The subscription's topic, unless that is deleted or has no entry. */
    public Optional<TopicEntry> topicOf(SubscriptionEntry subscription) {
        return find(Kind.TOPIC, subscription.settings().getTopic());
    }

    public Stream<SubscriptionEntry> subscriptionsOf(ResourceName topic) {
        String name = topic.toString();
        return all(Kind.SUBSCRIPTION)
                .filter(subscription -> subscription.settings().getTopic().equals(name));
    }

    public Stream<SnapshotEntry> snapshotsOf(ResourceName topic) {
        String name = topic.toString();
        return all(Kind.SNAPSHOT)
                .filter(snapshot -> snapshot.settings().getTopic().equals(name));
    }

    /** How long a subscription's messages are kept: the longer of its own retention and its topic's. */
    public Duration retention(SubscriptionEntry subscription) {
        Duration ofTopic = topicOf(subscription).map(TopicEntry::retention).orElse(Duration.ZERO);
        return Comparators.max(subscription.retention(), ofTopic);
    }

    /** Runs the work as the only writer. It may nest. If its first commit finds that another server was quicker, it runs again. */
    public <T> T exclusively(Supplier<T> work) {
        if (!Uninterruptibles.tryLockUninterruptibly(lock, KafkaSettings.PATIENCE)) {
            throw ApiException.unavailable("Earlier changes are still waiting for Kafka. Try again.");
        }
        try {
            return lock.getHoldCount() == 1 ? inTurn(work) : work.get();
        } finally {
            lock.unlock();
        }
    }

    /** Commits, as the only writer, what the work has put into the change. */
    public void change(Consumer<Change> work) {
        exclusively(() -> {
            Change change = new Change();
            work.accept(change);
            commit(change);
            return change;
        });
    }

    /** Stores the change, and then shows it on every server. Only for use inside {@link #exclusively}. */
    public void commit(Change change) {
        Preconditions.checkState(lock.isHeldByCurrentThread(), "not the writer");
        CatalogLog writer = log;
        if (writer == null) {
            throw ApiException.unavailable("An earlier write to the catalogue failed. Try again.");
        }
        if (change.writes().isEmpty()) {
            return;
        }
        requireRoomFor(change);
        long after;
        try {
            after = replica.write(writer, change);
        } catch (RuntimeException e) {
            endTerm();
            turns.lost();
            throw e instanceof CatalogLog.Overtaken
                    ? e
                    : ApiException.unavailable("Kafka did not confirm the change: " + e.getMessage());
        }
        hasCommitted = true;
        Objects.requireNonNull(others).announce(after);
    }

    @Override
    public void close() {
        closed = true;
        endTerm();
        replica.close();
    }

    /** Servers that have just started or woken may not know whom to ask for the turn, and then overtake each other. */
    private <T> T inTurn(Supplier<T> work) {
        hasCommitted = false;
        for (int tries = 1; ; tries++) {
            try {
                takeTurn();
                return work.get();
            } catch (CatalogLog.Overtaken e) {
                if (hasCommitted || tries == TRIES) {
                    throw e;
                }
                turns.lost();
            } finally {
                turns.end();
            }
            Uninterruptibles.sleepUninterruptibly(
                    Duration.ofMillis(ThreadLocalRandom.current().nextInt(50 * tries)));
            replica.refresh();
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
        Entry before = entries.get(write.getKey());
        if (entry == null || entry instanceof ServerEntry || entry instanceof SigningKeyEntry) {
            return false;
        }
        return before == null || clientsBytes(entry) > clientsBytes(before) + SLIGHT_GROWTH_BYTES;
    }

    private static int clientsBytes(Entry entry) {
        return entry instanceof SubscriptionEntry subscription
                ? subscription.settings().getSerializedSize()
                : Kind.sizeOf(entry);
    }

    private void takeTurn() {
        OptionalLong ticket = turns.begin();
        if (ticket.isPresent()) {
            endTerm();
            Objects.requireNonNull(others).askForTurn(ticket.getAsLong());
            turns.granted();
        }
        if (log == null) {
            beginTerm();
        }
    }

    private void beginTerm() {
        if (closed) {
            throw ApiException.stopping();
        }
        CatalogLog writer = new CatalogLog(settings);
        try {
            writer.takeOver();
            replica.refresh();
            // What that has read is from before this term.
            turns.granted();
            log = writer;
        } catch (RuntimeException e) {
            writer.close();
            throw e;
        }
    }

    private void endTerm() {
        CatalogLog writer = log;
        log = null;
        if (writer != null) {
            writer.close();
        }
    }
}
