package dev.sluice.internal.kafka;

import dev.sluice.Subscriber;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.coordinator.CheckpointLoader;
import dev.sluice.internal.coordinator.Coordinator;
import dev.sluice.internal.coordinator.PartitionEvents;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.port.TransactionClient;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.spi.CommitStore;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Runs a server's subscriber on shared threads and clients. It is in no group: it reads every partition of its topic, and commits to the
 * server's store. At rest it polls nothing, and waits to be woken.
 */
public final class HostedRuntime implements SubscriberRuntime {
    private final Coordinator coordinator;
    private final KafkaConnection kafka;

    private final TopicMonitor monitor;
    private final Scheduler.Task memberTask;
    private final Scheduler.Task monitorTask;
    private final Runnable endWatch;
    private volatile Consumer<@Nullable Throwable> onEnd = failure -> {};
    private volatile boolean started;

    /** It may wait for Kafka to describe the topic, and throws an exception that explains any failure. */
    public HostedRuntime(EngineLock lock, SharedClients shared, Settings settings, Subscriber subscriber) {
        Checks.require(settings.topics.size() == 1, "a subscriber in a shared runtime reads one topic");
        kafka = shared.connectSubscriber(settings, lock.problems);

        memberTask = lock.scheduler.task("member", new Member());
        endWatch = shared.topics.watch(settings.topics.get(0), this::wakeMonitor);
        try {
            Set<TopicPartition> partitions = kafka.context.plainly("start", kafka::requiredPartitions);
            coordinator = new Coordinator(
                    lock,
                    kafka.context,
                    new CheckpointLoader(kafka.context),
                    new StoreClient(Objects.requireNonNull(settings.commits)),
                    null,
                    kafka,
                    null,
                    new PartitionEvents(settings.listener, subscriber, lock.problems),
                    this::wakeMember);
            monitor = new TopicMonitor(lock, () -> {}, kafka, shared.topics.recent, coordinator, partitions);
            monitorTask = lock.scheduler.task("topics", monitor);
            coordinator.assignments.onLoad(monitorTask::wake);
            coordinator.member.assignStandalone(partitions);
        } catch (RuntimeException | Error e) {
            endWatch.run();
            throw e;
        }
        lock.sleepAtRest();
    }

    private void wakeMember() {
        if (started) {
            memberTask.wake();
        }
    }

    private void wakeMonitor() {
        if (started) {
            monitorTask.wake();
        }
    }

    private final class Member implements StepMachine {
        private @Nullable Throwable failure;

        @Override
        public boolean mayBlock() {
            return coordinator.member.mayBlock();
        }

        @Override
        public long step() {
            try {
                return coordinator.member.step();
            } catch (Throwable e) {
                failure = e;
                return DONE;
            }
        }

        @Override
        public void close() {
            onEnd.accept(failure);
        }
    }

    /** The server's store, as the group of a member that is alone in it. */
    private record StoreClient(CommitStore store) implements GroupClient {
        @Override
        public Map<TopicPartition, OffsetAndMetadata> committed(Set<TopicPartition> partitions, Duration timeout) {
            Map<TopicPartition, OffsetAndMetadata> found = new HashMap<>(store.committed());
            found.keySet().retainAll(partitions);
            return found;
        }

        @Override
        public CompletableFuture<Void> commit(Map<TopicPartition, OffsetAndMetadata> offsets, Duration timeout) {
            return store.commit(offsets);
        }

        @Override
        public OptionalLong ownedFor() {
            return OptionalLong.of(store.ownedUntil() - System.nanoTime());
        }

        @Override
        public void poll(Listener listener) {}

        @Override
        public Set<TopicPartition> assignment() {
            return Set.of();
        }

        @Override
        public Set<TopicPartition> confirmedAssignment() {
            return Set.of();
        }

        @Override
        public void wakeup() {}
    }

    @Override
    public Coordinator coordinator() {
        return coordinator;
    }

    @Override
    public boolean mustStoreStart() {
        return false;
    }

    @Override
    public void start(Consumer<@Nullable Throwable> action) {
        onEnd = action;
        started = true;
        coordinator.startFetching();
        memberTask.wake();
    }

    @Override
    public List<Runnable> closingSteps(Supplier<Duration> timeToClose) {
        return List.of(
                this::stopReading,
                () -> coordinator.assignments.loseAllExcept(Set.of()),
                coordinator::stopDeadLetters,
                () -> kafka.close(Duration.ZERO));
    }

    @Override
    public void close(long deadline) {
        stopReading();
        coordinator.member.close(deadline);
    }

    private void stopReading() {
        coordinator.stopFetching();
        endWatch.run();
        monitor.stop();
        monitorTask.wakeIfStarted();
    }

    @Override
    public boolean isAssignmentLoaded() {
        return coordinator.assignments.isAssignmentLoaded();
    }

    @Override
    public boolean isMemberThread() {
        return false;
    }

    @Override
    public Map<TopicPartition, Long> endOffsets(Collection<TopicPartition> partitions) {
        return kafka.offsets(partitions, OffsetSpec.latest());
    }

    @Override
    public TransactionClient transactions() {
        throw new IllegalStateException("a subscriber in a shared runtime has no transactions");
    }

    @Override
    public Map<MetricName, Metric> metrics() {
        return Map.of();
    }
}
