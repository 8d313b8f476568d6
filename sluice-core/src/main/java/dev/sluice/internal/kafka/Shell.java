package dev.sluice.internal.kafka;

import dev.sluice.Position;
import dev.sluice.SluiceException;
import dev.sluice.Subscriber;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.hub.Bell;
import dev.sluice.internal.hub.Hub;
import dev.sluice.spi.KafkaClients;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** A subscriber's Kafka clients and their threads: it makes them, starts them and stops them. */
public final class Shell {
    /** The subscription is new and starts past the beginning, so nothing is safe until that position is stored. */
    public final boolean startsFresh;

    private final Hub hub;
    private final Connection kafka;
    private final @Nullable Transactions transactions;
    private final Member member;
    private final Set<TopicPartition> atStart;
    private final Reader reader;
    private final TopicWatch watch;
    private final DeadLetters deadLetters;
    private final Bell catchUpBell = new Bell();
    private @Nullable Reader catchUp;
    private boolean catchUpStarted;
    private boolean deadLettersStarted;
    private boolean readingStopped;

    /** Checks all that can be checked before joining, and throws in plain words. */
    public Shell(Hub hub, Settings settings, ClientConfig config, Subscriber subscriber) {
        this.hub = hub;
        kafka = new Connection(settings, config, hub.problems);
        hub.threads.watchClient("kafka-admin-client-thread | " + config.admin().get("client.id"));
        kafka.writer.onOpen = clientId -> hub.threads.watchClient("kafka-producer-network-thread | " + clientId);
        transactions = settings.transactional ? new Transactions(kafka) : null;
        Loader loader = new Loader(kafka);
        Member made = null;
        try {
            made = new Member(
                    hub, kafka, loader, transactions, new Listeners(settings.listener, subscriber, hub.problems));
            member = made;
            Set<TopicPartition> partitions = kafka.plainly("start", kafka.positions::requiredPartitions);
            atStart = Set.copyOf(partitions);
            startsFresh = kafka.plainly("start", () -> loader.findStart(partitions));
            if (settings.isStrict()) {
                hub.death.interruptibly(() -> kafka.plainly(
                        "promise exactly-once without the use of topic '" + config.spillTopic + "'",
                        kafka.spills::probe));
            }
            watch = new TopicWatch(hub, kafka, member, partitions);
            deadLetters = new DeadLetters(hub, kafka, transactions);
            reader = new Reader(hub, kafka, member, new LiveFeed(hub.engine.intake), hub.reader, config.reader());
            if (settings.standalone) {
                member.assignStandalone(partitions);
            }
        } catch (RuntimeException | Error e) {
            if (made != null) {
                KafkaClients.close(made.consumer, Duration.ZERO);
            }
            kafka.close(Duration.ZERO);
            throw e;
        }
        Runnable nudge = reader::nudge;
        hub.onReplan = () -> hub.later(nudge);
        hub.onRefill = this::refill;
        hub.onBury = this::bury;
        member.tenures.onLoad = watch::ring;
    }

    /** With the lock held. */
    public void tick() {
        member.ownership.tick();
        kafka.shareMemory(hub.engine);
    }

    /** Runs the member on the calling thread and the rest on their own, until closed. */
    public void run() {
        try {
            hub.threads.start("reader", reader::run);
            hub.threads.start("topics", watch::run);
            hub.death.interruptibly(member::run);
        } catch (KafkaException e) {
            throw new SluiceException(kafka.prefix() + "has stopped: " + kafka.errors.explain(e), e);
        }
    }

    /** What must follow {@link #run} on its thread, however that ended, to leave nothing open. */
    public List<Runnable> closingSteps(Supplier<Duration> timeToClose) {
        Runnable closeTransactions = () -> {
            if (transactions != null) {
                transactions.close(timeToClose.get());
            }
        };
        return List.of(
                this::stopReading,
                member.tenures::abandon,
                member::closeConsumer,
                deadLetters::stop,
                closeTransactions,
                () -> kafka.close(timeToClose.get()));
    }

    /** Begins closing, to be done by this time on the hub's clock. */
    public void close(long deadline) {
        stopReading();
        member.close(deadline);
    }

    private synchronized void stopReading() {
        readingStopped = true;
        reader.stop();
        watch.stop();
        if (catchUp != null) {
            catchUp.stop();
        }
    }

    private synchronized void refill() {
        catchUpBell.ring();
        if (!catchUpStarted && !readingStopped) {
            catchUpStarted = true;
            hub.threads.start("catch-up", this::catchUp);
        }
    }

    private void catchUp() {
        Reader second = new Reader(
                hub, kafka, member, new CatchUpFeed(hub.engine.parking), catchUpBell, kafka.config.catchUpReader());
        synchronized (this) {
            catchUp = second;
            if (readingStopped) {
                second.stop();
            }
        }
        second.run();
    }

    private synchronized void bury() {
        deadLetters.bell.ring();
        if (!deadLettersStarted) {
            deadLettersStarted = true;
            hub.threads.start("dead-letters", deadLetters::run);
        }
    }

    /** Whether the group has given this member its partitions, if any, and they are loaded. */
    public boolean isSettled() {
        return member.tenures.settled && !isShareOnItsWay() && member.tenures.settled;
    }

    /**
     * A group may first tell a new member that it has nothing, while it computes the shares or their owners drain. Such a
     * member is a spare only once the others hold everything, or, since an assignor may leave some out, after a while.
     */
    private boolean isShareOnItsWay() {
        boolean joining = hub.now() < kafka.config.drainTimeout.plusSeconds(10).toNanos();
        if (!joining
                || kafka.settings.standalone
                || isHalted()
                || !hub.get(hub.engine::partitions).isEmpty()) {
            return false;
        }
        try {
            return !kafka.admin
                    .heldByOthers(String.valueOf(kafka.settings.name), member.id)
                    .containsAll(atStart);
        } catch (KafkaException e) {
            return true;
        }
    }

    public boolean isHalted() {
        return !member.tenures.halted.isEmpty();
    }

    public boolean isMemberThread() {
        return member.isCurrentThread();
    }

    /** From the member's thread only. */
    public void commitNow() {
        member.commitNow();
    }

    /** Completes with the tenures that the seek began, which are not yet stored. */
    public CompletableFuture<List<Partition>> seek(@Nullable TopicPartition only, Position position) {
        return member.submit(() -> kafka.plainly("seek", () -> member.tenures.seek(only, position)));
    }

    public Map<TopicPartition, Long> ends(Collection<TopicPartition> partitions) {
        return kafka.admin.offsets(partitions, OffsetSpec.latest());
    }

    public void vet(Entry cause, ProducerRecord<byte[], byte[]> output) {
        Objects.requireNonNull(transactions).vet(cause, output);
    }

    public Map<MetricName, Metric> metrics() {
        Map<MetricName, Metric> metrics = new HashMap<>(member.consumer.metrics());
        metrics.putAll(reader.source.metrics());
        return metrics;
    }
}
