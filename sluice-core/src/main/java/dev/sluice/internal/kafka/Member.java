package dev.sluice.internal.kafka;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint.Basis;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.hub.Hub;
import dev.sluice.spi.KafkaClients;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/**
 * The thread that is in the group. It polls a consumer whose partitions are all paused, only to follow rebalances, and does
 * everything that must not race with one: loading, committing, seeking and letting go.
 */
final class Member implements ConsumerRebalanceListener {
    private static final long IDLE = TimeUnit.MILLISECONDS.toNanos(100);

    /** Each step of a rebalance needs a poll, so polls come faster for a while after any sign of one. */
    private static final long BRISK = TimeUnit.MILLISECONDS.toNanos(5);

    private static final long BRISK_FOR = TimeUnit.SECONDS.toNanos(1);

    final Consumer<byte[], byte[]> consumer;
    final Ownership ownership;
    final Tenures tenures;

    /** What the group calls this member. For any thread to read. */
    volatile String id = "";

    private final Hub hub;
    private final Connection kafka;
    private final Committer committer;
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private long briskUntil;
    private long polledAt;

    /** On the hub's clock. Zero until closing begins. */
    private volatile long closeBy;

    /** When the drain for closing ends. It is set before {@link #closeBy}. */
    private volatile long drainBy;

    private volatile boolean dozing;
    private volatile @Nullable Thread thread;

    Member(Hub hub, Connection kafka, Loader loader, @Nullable Transactions transactions, Listeners listeners) {
        this.hub = hub;
        this.kafka = kafka;
        consumer = KafkaClients.open(() -> new KafkaConsumer<>(kafka.config.member()));
        ownership = new Ownership(hub, kafka);
        committer = new Committer(hub, kafka, consumer, transactions, ownership);
        tenures = new Tenures(hub, kafka, consumer, loader, committer, transactions, listeners);
    }

    /** Returns when closed, having committed. It throws what retrying cannot cure. */
    void run() {
        thread = Thread.currentThread();
        subscribe();
        while (closeBy == 0) {
            poll();
            tenures.load();
            serve(IDLE);
        }
        leave();
    }

    /** After {@link #run}, on the same thread. */
    void closeConsumer() {
        hub.threads.spareThis();
        KafkaClients.close(consumer, closeBy == 0 ? Duration.ofSeconds(1) : share(closeBy));
    }

    private void subscribe() {
        briskUntil = hub.now() + 5 * BRISK_FOR;
        if (kafka.settings.standalone) {
            return;
        }
        if (kafka.positions.pattern != null) {
            consumer.subscribe(kafka.positions.pattern, this);
        } else {
            consumer.subscribe(kafka.settings.topics, this);
        }
    }

    private void poll() {
        // Back-to-back commits need not each pay for a poll.
        if (kafka.settings.standalone || hub.now() - polledAt < BRISK) {
            return;
        }
        polledAt = hub.now();
        try {
            consumer.poll(Duration.ZERO);
            // A member that is fenced while it is being given a partition hears of the gift, but not of the loss.
            tenures.retain(consumer.assignment());
        } catch (WakeupException closing) {
            return;
        } catch (RetriableException | TopicAuthorizationException e) {
            hub.problems.flash("group", "the group cannot be followed: " + kafka.errors.explain(e));
        }
    }

    /** One round of everything but polling, then a wait of at most this long. */
    private void serve(long longestWait) {
        hub.death.rethrow();
        runTasks();
        tenures.after(committer.commitIfDue(patience()));
        boolean brisk = hub.now() < briskUntil || committer.isFailing();
        long wait = Math.min(brisk ? BRISK : longestWait, committer.dueAt() - hub.now());
        if (wait > 0) {
            dozing = !brisk && tenures.settled && closeBy == 0;
            dozing = dozing && hub.get(hub.engine::isAtRest);
            hub.committer.await(dozing ? kafka.config.longestDoze.toNanos() : Math.min(wait, longestWait));
            dozing = false;
        }
    }

    /** From any thread: messages have come, so commits are due again. */
    void stir() {
        if (dozing) {
            hub.committer.ring();
        }
    }

    private void runTasks() {
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            task.run();
        }
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        briskUntil = hub.now() + BRISK_FOR;
        uninterrupted(() -> {
            consumer.pause(partitions);
            // With a position, the consumer has no reason to look one up.
            partitions.forEach(partition -> consumer.seek(partition, 0));
        });
        id = consumer.groupMetadata().memberId();
        tenures.assign(partitions);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        briskUntil = hub.now() + BRISK_FOR;
        revoke(Set.copyOf(partitions));
    }

    @Override
    public void onPartitionsLost(Collection<TopicPartition> partitions) {
        briskUntil = hub.now() + BRISK_FOR;
        tenures.lose(Set.copyOf(partitions));
    }

    /** A wake-up may hit any call. */
    private static void uninterrupted(Runnable action) {
        try {
            action.run();
        } catch (WakeupException e) {
            action.run();
        }
    }

    private void revoke(Set<TopicPartition> partitions) {
        drain(() -> partitions, kafka.config.stopping.longestRebalance().toNanos(), () -> {});
        tenures.release(partitions);
        for (int tries = 3; tries > 0 && !tenures.storeReleased(patience()); tries--) {
            hub.committer.await(BRISK);
            runTasks();
        }
        tenures.finishRevoking(partitions);
    }

    private void drain(Supplier<Set<TopicPartition>> partitions, long longest, Runnable meanwhile) {
        long began = hub.now();
        while (!tenures.drain(partitions.get())) {
            long allowed = closeBy == 0 ? kafka.config.drainTimeout.toNanos() : drainBy - began;
            long left = Math.min(allowed, longest) - (hub.now() - began);
            if (left <= 0) {
                return;
            }
            meanwhile.run();
            serve(Math.min(left, IDLE));
        }
    }

    /** Polls throughout, because a rebalance that has begun refuses commits until this member has done its part. */
    private void leave() {
        drain(tenures::owned, Long.MAX_VALUE, this::poll);
        tenures.release(tenures.owned());
        long giveUpAt = hub.now() + share(closeBy).toNanos();
        while (!tenures.storeReleased(share(closeBy)) && hub.now() < giveUpAt) {
            poll();
            hub.committer.await(BRISK);
        }
        tenures.finishRevoking(tenures.owned());
    }

    private Duration patience() {
        Duration usual = kafka.timeout;
        return closeBy == 0 || share(closeBy).compareTo(usual) > 0 ? usual : share(closeBy);
    }

    /** Half of the time that is left, so that every later step of closing gets some too. */
    Duration share(long deadline) {
        return Duration.ofNanos(Math.max(0, deadline - hub.now()) / 2);
    }

    void close(long deadline) {
        drainBy = hub.now() + kafka.config.stopping.drainAtClose().toNanos();
        closeBy = deadline;
        hub.committer.ring();
        // A commit that waits on a dead broker must not use up the time for closing.
        consumer.wakeup();
    }

    boolean isCurrentThread() {
        return Thread.currentThread() == thread;
    }

    /** Runs the action on this thread: at once if called from it, as by a listener. */
    <T> CompletableFuture<T> submit(Supplier<T> action) {
        CompletableFuture<T> result = new CompletableFuture<>();
        Runnable task = () -> {
            try {
                if (!result.isDone()) {
                    result.complete(action.get());
                }
            } catch (KafkaException | SluiceException | IllegalArgumentException e) {
                result.completeExceptionally(e);
            }
        };
        if (isCurrentThread()) {
            task.run();
        } else {
            post(task);
        }
        return result;
    }

    private void post(Runnable task) {
        tasks.add(task);
        hub.committer.ring();
    }

    /** For a caller on this thread, who cannot wait for it. */
    void commitNow() {
        tenures.after(committer.commit(patience()));
    }

    /** Makes these a standalone subscriber's partitions. */
    void assignStandalone(Set<TopicPartition> partitions) {
        post(() -> {
            if (closeBy == 0) {
                tenures.retain(partitions);
                tenures.assign(partitions);
                tenures.load();
            }
        });
    }

    /** From any thread. Returns false, and has them start over, if any of the partitions' topics is gone or made anew. */
    boolean checkTopics(Collection<Partition> partitions) {
        Map<TopicPartition, Basis> bases = kafka.positions.bases(
                partitions.stream().map(partition -> partition.id).toList());
        boolean same = true;
        for (Partition partition : partitions) {
            Basis basis = bases.get(partition.id);
            if (basis == null || !basis.topicId().equals(partition.basis.topicId())) {
                same = false;
                post(() -> tenures.topicGone(partition, basis));
                // Kafka's client retries a commit for a topic that is gone until it times out, and the others wait with
                // it.
                consumer.wakeup();
            }
        }
        return same;
    }

    void halt(Partition partition, String why) {
        post(() -> tenures.halt(partition, why));
    }
}
