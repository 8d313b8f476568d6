package dev.sluice.internal;

import dev.sluice.Position;
import dev.sluice.Receipt;
import dev.sluice.SluiceAdmin;
import dev.sluice.SluiceException;
import dev.sluice.Snapshot;
import dev.sluice.Status;
import dev.sluice.Subscriber;
import dev.sluice.internal.admin.ClusterAdmin;
import dev.sluice.internal.checkpoint.SnapshotFormat;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.dispatch.DispatchContext;
import dev.sluice.internal.engine.DeadLetterRequest;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.kafka.HostedRuntime;
import dev.sluice.internal.kafka.OwnClientsRuntime;
import dev.sluice.internal.kafka.SharedClients;
import dev.sluice.internal.kafka.SubscriberRuntime;
import dev.sluice.internal.port.Ticker;
import dev.sluice.internal.runtime.Dispatcher;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.internal.runtime.FatalError;
import dev.sluice.internal.runtime.Problems;
import dev.sluice.internal.runtime.SubscriberScheduler;
import dev.sluice.internal.runtime.ThreadScheduler;
import dev.sluice.spi.StateSource;
import dev.sluice.spi.SubscriberState;
import dev.sluice.spi.Throwables;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Implements {@link Subscriber}. Each call becomes a step of the engine, or a task for the member's thread. */
class RunningSubscriber implements Subscriber, StateSource {
    private static final long POLL_INTERVAL = TimeUnit.MILLISECONDS.toNanos(10);

    final EngineLock lock;
    final ClientConfig config;
    final DispatchContext context;
    final SubscriberRuntime kafka;
    final Lifecycle lifecycle;
    final String name;
    private final boolean hasDeadLetters;

    RunningSubscriber(Settings settings) {
        SharedClients shared = settings.isHosted() ? (SharedClients) settings.runtime : null;
        config = shared == null ? new ClientConfig(settings) : shared.config;
        name = Objects.requireNonNullElse(settings.name, "without-group");
        hasDeadLetters = settings.hasDeadLetters();
        Ticker ticker = Ticker.startingNow();
        FatalError fatalError = new FatalError();
        SubscriberScheduler threads =
                shared == null ? new ThreadScheduler(name, fatalError) : shared.threads.scheduler(fatalError);
        long seed = ThreadLocalRandom.current().nextLong();
        lock = new EngineLock(
                effects -> new Engine(settings.engineConfig(), settings.readAhead, effects, seed),
                ticker,
                threads,
                new Problems(name, ticker, LoggerFactory.getILoggerFactory()),
                fatalError);
        lock.run(engine -> engine.setRateLimit(settings.rate));
        context = new DispatchContext(lock, settings, config);
        try {
            kafka = shared == null
                    ? new OwnClientsRuntime(lock, (ThreadScheduler) threads, settings, config, this)
                    : new HostedRuntime(lock, shared, settings, this);
        } catch (RuntimeException | Error e) {
            context.close();
            throw e;
        }
        lifecycle = new Lifecycle(lock, threads, kafka, context, config);
    }

    final void start(Dispatcher dispatcher) {
        lifecycle.start(dispatcher);
        if (kafka.mustStoreStart()) {
            try {
                awaitAssignment("store its starting position");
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
        long deadline = lock.now() + Checks.nanos("timeout", timeout);
        Map<TopicPartition, Long> ends = new HashMap<>();
        while (!isEmpty(ends)) {
            if (lock.now() >= deadline || lifecycle.awaitEnd(POLL_INTERVAL)) {
                return false;
            }
        }
        return true;
    }

    /** Says whether every partition is settled up to its end offset. It adds the ends that the map lacks. */
    private boolean isEmpty(Map<TopicPartition, Long> ends) {
        if (!kafka.isAssignmentLoaded() || kafka.coordinator().assignments.isAnyHalted()) {
            return false;
        }
        Collection<OwnedPartition> partitions = lock.call(Engine::partitions);
        List<TopicPartition> unseen = partitions.stream()
                .map(partition -> partition.id)
                .filter(id -> !ends.containsKey(id))
                .toList();
        try {
            ends.putAll(unseen.isEmpty() ? Map.of() : kafka.endOffsets(unseen));
        } catch (KafkaException e) {
            return false;
        }
        return lock.call(engine -> partitions.stream()
                        .allMatch(partition -> engine.isSettledBelow(partition, ends.getOrDefault(partition.id, 0L))))
                && kafka.isAssignmentLoaded();
    }

    @Override
    public Status status() {
        String ended = lifecycle.whyEnded();
        String problem = ended != null ? ended : lock.problems.summary();
        String fault = ended != null || lock.problems.anyFault() ? problem : null;
        return lock.call(engine -> engine.status(problem, fault, ended != null));
    }

    @Override
    public SubscriberState state() {
        String ended = lifecycle.whyEnded();
        String fault = ended == null && lock.problems.anyFault() ? lock.problems.summary() : ended;
        return lock.call(engine -> engine.state(fault, ended != null));
    }

    @Override
    public Map<MetricName, ? extends Metric> kafkaMetrics() {
        return kafka.metrics();
    }

    @Override
    public void pause() {
        lock.run(engine -> engine.setPaused(true));
    }

    @Override
    public void pause(Collection<TopicPartition> partitions) {
        lock.run(engine -> engine.setPaused(partitions, true));
    }

    @Override
    public void resume() {
        lock.run(engine -> engine.setPaused(false));
    }

    @Override
    public void resume(Collection<TopicPartition> partitions) {
        lock.run(engine -> engine.setPaused(partitions, false));
    }

    @Override
    public void concurrency(int calls) {
        Checks.atLeast("concurrency", calls, 1);
        lock.run(engine -> lifecycle.dispatcher().setConcurrency(engine, calls));
    }

    @Override
    public void rateLimit(double messagesPerSecond) {
        Checks.positive("rateLimit", messagesPerSecond);
        lock.run(engine -> engine.setRateLimit(messagesPerSecond));
    }

    @Override
    public void readAhead(long bytes) {
        Checks.atLeast("readAhead", bytes, 1);
        lock.run(engine -> engine.setReadAhead(bytes));
    }

    @Override
    public Map<TopicPartition, Long> commitSync() {
        return await("commit", commit());
    }

    @Override
    public CompletableFuture<Map<TopicPartition, Long>> commitAsync() {
        return lock.scheduler.handOver(commit());
    }

    private CompletableFuture<Map<TopicPartition, Long>> commit() {
        if (lifecycle.whyEnded() != null) {
            return CompletableFuture.failedFuture(new SluiceException("Cannot commit: " + lifecycle.whyEnded()));
        }
        return lock.call(engine -> engine.nextCommit(engine.partitions()));
    }

    @Override
    public void seek(Position position) {
        seekAndCommit(null, position);
    }

    @Override
    public void seek(TopicPartition partition, Position position) {
        seekAndCommit(partition, position);
    }

    private void seekAndCommit(@Nullable TopicPartition only, Position position) {
        if (!kafka.isMemberThread()) {
            awaitAssignment("seek");
        }
        List<OwnedPartition> moved =
                await("seek", kafka.coordinator().member.seek(only, position, kafka.isMemberThread()));
        await("store the seek", lock.call(engine -> engine.nextCommit(moved)));
    }

    @Override
    public void deadLetter(TopicPartition id, long offset) {
        if (!hasDeadLetters) {
            throw new IllegalStateException("The subscription has no dead-letter topic");
        }
        String doing = "dead-letter offset " + offset + " of " + id;
        awaitAssignment(doing);
        OwnedPartition partition = lock.call(engine -> engine.partition(id));
        if (partition == null) {
            throw new IllegalArgumentException("Cannot " + doing + ": this member does not hold that partition");
        }
        long deadline = lock.now() + config.apiTimeout.toNanos();
        boolean inLog = offset < kafka.endOffsets(List.of(id)).getOrDefault(id, 0L);
        DeadLetterRequest answer = DeadLetterRequest.Refused.NOT_FIRST;
        while (inLog
                && (answer = lock.call(engine -> engine.deadLetterNow(partition, offset)))
                        == DeadLetterRequest.Refused.UNREAD) {
            sleepOrFail(doing, deadline, "it has not been read yet");
        }
        if (!(answer instanceof DeadLetterRequest.Accepted accepted)) {
            throw new IllegalArgumentException("Cannot " + doing + ": it is not the first unacked message of a key");
        }
        while (lock.call(engine -> engine.isFirstOfLane(partition, accepted.lane(), offset))) {
            sleepOrFail(doing, deadline, "its dead letter is not confirmed");
        }
        await(doing, lock.call(engine -> engine.nextCommit(List.of(partition))));
    }

    @Override
    public SluiceAdmin admin() {
        return new ClusterAdmin(config.given);
    }

    @Override
    public Snapshot snapshot() {
        return snapshotAfter(List.of());
    }

    public Snapshot snapshotAfter(List<Receipt> receipts) {
        if (!kafka.isMemberThread()) {
            awaitAssignment("take a snapshot");
        }
        return Snapshot.fromBytes(SnapshotFormat.write(lock.call(engine -> engine.checkpointsAfter(receipts))));
    }

    private void awaitAssignment(String doing) {
        long deadline = lock.now() + config.apiTimeout.toNanos();
        failIfEndedOrLate(doing, Long.MAX_VALUE, "");
        while (!kafka.isAssignmentLoaded()) {
            sleepOrFail(doing, deadline, "the group has not given this member its partitions");
        }
    }

    private <T> T await(String doing, CompletableFuture<T> result) {
        long deadline = lock.now() + config.apiTimeout.toNanos();
        try {
            while (true) {
                if (kafka.isMemberThread() && !result.isDone()) {
                    kafka.coordinator().member.commitNow();
                }
                try {
                    return result.get(10 * POLL_INTERVAL, TimeUnit.NANOSECONDS);
                } catch (TimeoutException e) {
                    if (kafka.isMemberThread()) {
                        throw new SluiceException(
                                "Cannot " + doing + " during this rebalance; it will be stored right after");
                    }
                    failIfEndedOrLate(doing, deadline, "Kafka did not confirm it in time");
                }
            }
        } catch (ExecutionException e) {
            throw new SluiceException(String.valueOf(Throwables.unwrap(e).getMessage()), e.getCause());
        } catch (InterruptedException e) {
            throw interrupted(doing, e);
        } finally {
            result.cancel(false);
        }
    }

    private void sleepOrFail(String doing, long deadline, String timeoutReason) {
        try {
            lifecycle.awaitEnd(POLL_INTERVAL / 5);
        } catch (InterruptedException e) {
            throw interrupted(doing, e);
        }
        failIfEndedOrLate(doing, deadline, timeoutReason);
    }

    private void failIfEndedOrLate(String doing, long deadline, String timeoutReason) {
        String ended = lifecycle.whyEnded();
        if (ended != null || lock.now() > deadline) {
            String why = ended != null ? ended : Objects.requireNonNullElse(lock.problems.summary(), timeoutReason);
            throw new SluiceException("Cannot " + doing + ": " + why);
        }
    }

    private static SluiceException interrupted(String doing, InterruptedException e) {
        Thread.currentThread().interrupt();
        return new SluiceException("Interrupted while waiting to " + doing, e);
    }

    @Override
    public CompletableFuture<?> closeAsync() {
        return lifecycle.closeAsync();
    }

    @Override
    public void close() {
        lifecycle.close();
    }
}
