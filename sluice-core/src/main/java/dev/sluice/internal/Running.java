package dev.sluice.internal;

import dev.sluice.Position;
import dev.sluice.Receipt;
import dev.sluice.SluiceException;
import dev.sluice.Snapshot;
import dev.sluice.Status;
import dev.sluice.Subscriber;
import dev.sluice.internal.checkpoint.SnapshotFormat;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.dispatch.Desk;
import dev.sluice.internal.dispatch.Dispatcher;
import dev.sluice.internal.engine.Burials.Standing;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.engine.Survey;
import dev.sluice.internal.hub.Hub;
import dev.sluice.internal.hub.Problems;
import dev.sluice.internal.kafka.Shell;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** The application's view of a subscriber. Each call becomes a step of the engine, or a task for the member's thread. */
class Running implements Subscriber {
    private static final long GLANCE = TimeUnit.MILLISECONDS.toNanos(10);

    final Hub hub;
    final Engine engine;
    final ClientConfig config;
    final Desk desk;
    final Shell shell;
    final Lifecycle lifecycle;
    final String name;
    private final boolean buries;

    Running(Settings settings) {
        config = new ClientConfig(settings);
        name = Objects.requireNonNullElse(settings.name, "without-group");
        buries = settings.deadLetterTopic != null || settings.deadLetterSink != null;
        hub = new Hub(name, settings.rules(), settings.readAhead);
        engine = hub.engine;
        engine.rateLimit(settings.rate);
        desk = new Desk(hub, settings, config);
        try {
            shell = new Shell(hub, settings, config, this);
        } catch (RuntimeException | Error e) {
            desk.close();
            throw e;
        }
        lifecycle = new Lifecycle(hub, shell, desk, config);
    }

    final void start(Dispatcher dispatcher) {
        lifecycle.start(dispatcher);
        if (shell.startsFresh) {
            try {
                awaitSettled("store its starting position");
                commitSync();
            } catch (SluiceException e) {
                close();
                throw e;
            }
        }
    }

    @Override
    public void await() throws InterruptedException {
        lifecycle.awaitEnd(Long.MAX_VALUE);
    }

    @Override
    public boolean awaitEmpty(Duration timeout) throws InterruptedException {
        long deadline = hub.now() + Checks.nanos("timeout", timeout);
        Map<TopicPartition, Long> ends = new HashMap<>();
        while (!isEmpty(ends)) {
            if (hub.now() >= deadline || lifecycle.awaitEnd(GLANCE)) {
                return false;
            }
        }
        return true;
    }

    /** Looks up the end of each partition when it first sees it. */
    private boolean isEmpty(Map<TopicPartition, Long> ends) {
        if (!shell.isSettled() || shell.isHalted()) {
            return false;
        }
        Collection<Partition> partitions = hub.get(engine::partitions);
        List<TopicPartition> unseen = partitions.stream()
                .map(partition -> partition.id)
                .filter(id -> !ends.containsKey(id))
                .toList();
        try {
            ends.putAll(unseen.isEmpty() ? Map.of() : shell.ends(unseen));
        } catch (KafkaException e) {
            return false;
        }
        return hub.get(() -> partitions.stream()
                        .allMatch(partition -> partition.isSettledBelow(ends.getOrDefault(partition.id, 0L))))
                && shell.isSettled();
    }

    @Override
    public Status status() {
        String ended = lifecycle.whyEnded();
        String outside = hub.problems.summary();
        boolean isFault = hub.problems.anyFault();
        return hub.get(() -> ended == null ? Survey.of(engine, outside, isFault) : Survey.ofEnded(engine, ended));
    }

    @Override
    public Map<MetricName, ? extends Metric> kafkaMetrics() {
        return shell.metrics();
    }

    @Override
    public void pause() {
        hub.run(engine::pause);
    }

    @Override
    public void pause(Collection<TopicPartition> partitions) {
        hub.run(() -> engine.setPaused(partitions, true));
    }

    @Override
    public void resume() {
        hub.run(engine::resume);
    }

    @Override
    public void resume(Collection<TopicPartition> partitions) {
        hub.run(() -> engine.setPaused(partitions, false));
    }

    @Override
    public void concurrency(int calls) {
        Checks.atLeast("concurrency", calls, 1);
        hub.run(() -> lifecycle.dispatcher().concurrency(calls));
    }

    @Override
    public void rateLimit(double messagesPerSecond) {
        Checks.positive("rateLimit", messagesPerSecond);
        hub.run(() -> engine.rateLimit(messagesPerSecond));
    }

    @Override
    public void readAhead(long bytes) {
        Checks.atLeast("readAhead", bytes, 1);
        hub.run(() -> engine.intake.readAhead(bytes));
    }

    @Override
    public Map<TopicPartition, Long> commitSync() {
        return await("commit", commit());
    }

    @Override
    public CompletableFuture<Map<TopicPartition, Long>> commitAsync() {
        return hub.threads.handOver(commit());
    }

    private CompletableFuture<Map<TopicPartition, Long>> commit() {
        if (lifecycle.whyEnded() != null) {
            return CompletableFuture.failedFuture(new SluiceException("Cannot commit: " + lifecycle.whyEnded()));
        }
        return hub.get(() -> stored(engine.partitions()));
    }

    /** With the lock held. Completes with the partitions' committed offsets, once their present state is stored. */
    final CompletableFuture<Map<TopicPartition, Long>> stored(Collection<Partition> partitions) {
        Map<TopicPartition, CompletableFuture<Long>> commits = new HashMap<>();
        partitions.forEach(partition -> commits.put(partition.id, engine.commits.next(partition)));
        return CompletableFuture.allOf(commits.values().toArray(CompletableFuture[]::new))
                .thenApply(done -> {
                    Map<TopicPartition, Long> offsets = new HashMap<>();
                    commits.forEach((id, commit) -> offsets.put(id, commit.join()));
                    return Map.copyOf(offsets);
                });
    }

    @Override
    public void seek(Position position) {
        move(null, position);
    }

    @Override
    public void seek(TopicPartition partition, Position position) {
        move(partition, position);
    }

    private void move(@Nullable TopicPartition only, Position position) {
        if (!shell.isMemberThread()) {
            awaitSettled("seek");
        }
        List<Partition> moved = await("seek", shell.seek(only, position));
        await("store the seek", hub.get(() -> stored(moved)));
    }

    @Override
    public void deadLetter(TopicPartition id, long offset) {
        if (!buries) {
            throw new IllegalStateException("The subscription has no dead-letter topic");
        }
        String doing = "dead-letter offset " + offset + " of " + id;
        awaitSettled(doing);
        Partition partition = hub.get(() -> engine.partition(id));
        if (partition == null) {
            throw new IllegalArgumentException("Cannot " + doing + ": this member does not hold that partition");
        }
        long deadline = hub.now() + config.apiTimeout.toNanos();
        boolean inLog = offset < shell.ends(List.of(id)).getOrDefault(id, 0L);
        Standing standing;
        while ((standing = inLog ? hub.get(() -> engine.burials.condemn(partition, offset)) : Standing.NOT_FIRST)
                == Standing.UNREAD) {
            pauseOrFail(doing, deadline, "it has not been read yet");
        }
        if (standing == Standing.NOT_FIRST) {
            throw new IllegalArgumentException("Cannot " + doing + ": it is not the first unacked message of a key");
        }
        while (hub.get(() -> engine.burials.isPending(partition, offset))) {
            pauseOrFail(doing, deadline, "its handler has not returned, or its dead letter is not confirmed");
        }
        await(doing, hub.get(() -> stored(List.of(partition))));
    }

    @Override
    public Snapshot snapshot() {
        return snapshotAfter(List.of());
    }

    public Snapshot snapshotAfter(List<Receipt> receipts) {
        if (!shell.isMemberThread()) {
            awaitSettled("take a snapshot");
        }
        return Snapshot.fromBytes(SnapshotFormat.write(hub.get(() -> engine.receipts.checkpointsAfter(receipts))));
    }

    private void awaitSettled(String doing) {
        long deadline = hub.now() + config.apiTimeout.toNanos();
        failIfOver(doing, Long.MAX_VALUE, "");
        while (!shell.isSettled()) {
            pauseOrFail(doing, deadline, "the group has not given this member its partitions");
        }
    }

    private <T> T await(String doing, CompletableFuture<T> result) {
        long deadline = hub.now() + config.apiTimeout.toNanos();
        try {
            while (true) {
                if (shell.isMemberThread() && !result.isDone()) {
                    shell.commitNow();
                }
                try {
                    return result.get(10 * GLANCE, TimeUnit.NANOSECONDS);
                } catch (TimeoutException e) {
                    if (shell.isMemberThread()) {
                        throw new SluiceException(
                                "Cannot " + doing + " during this rebalance; it will be stored right after");
                    }
                    failIfOver(doing, deadline, "Kafka did not confirm it in time");
                }
            }
        } catch (ExecutionException e) {
            throw new SluiceException(String.valueOf(Problems.unwrap(e).getMessage()), e.getCause());
        } catch (InterruptedException e) {
            throw interrupted(doing, e);
        } finally {
            result.cancel(false);
        }
    }

    private void pauseOrFail(String doing, long deadline, String otherwise) {
        try {
            lifecycle.awaitEnd(GLANCE / 5);
        } catch (InterruptedException e) {
            throw interrupted(doing, e);
        }
        failIfOver(doing, deadline, otherwise);
    }

    private void failIfOver(String doing, long deadline, String otherwise) {
        String ended = lifecycle.whyEnded();
        if (ended != null || hub.now() > deadline) {
            String why = ended != null ? ended : Objects.requireNonNullElse(hub.problems.summary(), otherwise);
            throw new SluiceException("Cannot " + doing + ": " + why);
        }
    }

    private static SluiceException interrupted(String doing, InterruptedException e) {
        Thread.currentThread().interrupt();
        return new SluiceException("Interrupted while waiting to " + doing, e);
    }

    @Override
    public void close() {
        lifecycle.close();
    }
}
