package dev.sluice.internal.kafka;

import dev.sluice.SluiceException;
import dev.sluice.Subscriber;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.coordinator.CheckpointLoader;
import dev.sluice.internal.coordinator.Coordinator;
import dev.sluice.internal.coordinator.CoordinatorContext;
import dev.sluice.internal.coordinator.PartitionEvents;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.TransactionClient;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.internal.runtime.Signal;
import dev.sluice.internal.runtime.ThreadScheduler;
import dev.sluice.spi.KafkaClients;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Opens a subscriber's Kafka clients, runs its coordinator on them, and closes them. */
public final class OwnClientsRuntime implements SubscriberRuntime {
    private final Coordinator coordinator;
    private final boolean mustStoreStart;

    private final EngineLock lock;
    private final ThreadScheduler threads;
    private final KafkaConnection kafka;
    private final CoordinatorContext context;
    private final KafkaGroupClient group;
    private final @Nullable KafkaTransactions transactions;
    private final Set<TopicPartition> initialPartitions;
    private final TopicMonitor monitor;
    private final Scheduler.Task monitorTask;
    private final Signal memberSignal = new Signal();
    private volatile @Nullable Thread memberThread;

    /** Checks all that can be checked before joining the group, and throws an exception that explains any failure. */
    public OwnClientsRuntime(
            EngineLock lock, ThreadScheduler threads, Settings settings, ClientConfig config, Subscriber subscriber) {
        this.lock = lock;
        this.threads = threads;
        kafka = new KafkaConnection(settings, config, lock.problems, lock.ticker, threads::watchClient);
        context = kafka.context;
        KafkaGroupClient opened = null;
        try {
            opened = new KafkaGroupClient(settings, config, kafka.admin, memberSignal);
            group = opened;
            transactions = settings.transactional ? new KafkaTransactions(kafka, opened.consumer::groupMetadata) : null;
            CheckpointLoader loader = new CheckpointLoader(context);
            Set<TopicPartition> partitions = context.plainly("start", kafka::requiredPartitions);
            initialPartitions = partitions;
            mustStoreStart = context.plainly("start", () -> loader.findStart(partitions, kafka.admin::committed));
            if (settings.isStrict()) {
                lock.fatalError.interruptibly(() -> context.plainly(
                        "promise exactly-once without the use of topic '" + config.spillTopic + "'",
                        kafka.spills::probe));
            }
            PartitionEvents events = new PartitionEvents(settings.listener, subscriber, lock.problems);
            coordinator = new Coordinator(
                    lock,
                    context,
                    loader,
                    group,
                    transactions,
                    kafka,
                    settings.takesCommands() ? new CommandTopic(kafka) : null,
                    events,
                    memberSignal::raise);
        } catch (RuntimeException | Error e) {
            if (opened != null) {
                KafkaClients.close(opened.consumer, Duration.ZERO);
            }
            kafka.close(Duration.ZERO);
            throw e;
        }
        monitor =
                new TopicMonitor(lock, threads::forgetEndedThreads, kafka, kafka.admin, coordinator, initialPartitions);
        monitorTask = threads.task("topics", monitor);
        coordinator.assignments.onLoad(monitorTask::wake);
        if (settings.standalone) {
            coordinator.member.assignStandalone(initialPartitions);
        }
    }

    @Override
    public Coordinator coordinator() {
        return coordinator;
    }

    @Override
    public boolean mustStoreStart() {
        return mustStoreStart;
    }

    @Override
    public void start(Consumer<@Nullable Throwable> onEnd) {
        threads.startMain("member", () -> {
            Throwable failure = null;
            try {
                run();
            } catch (Throwable e) {
                failure = e;
            }
            onEnd.accept(failure);
        });
    }

    /** Runs the member on the calling thread and the rest on their own, until the subscriber is closed. */
    private void run() {
        memberThread = Thread.currentThread();
        try {
            coordinator.startFetching();
            monitorTask.wake();
            lock.fatalError.interruptibly(() -> memberSignal.runToEnd(coordinator.member));
        } catch (KafkaException e) {
            throw new SluiceException(context.subject() + " has stopped: " + context.errors.explain(e), e);
        }
    }

    @Override
    public List<Runnable> closingSteps(Supplier<Duration> timeToClose) {
        return List.of(
                this::stopReading,
                () -> coordinator.assignments.loseAllExcept(Set.of()),
                () -> {
                    threads.spareCurrentThread();
                    KafkaClients.close(group.consumer, coordinator.member.halfOfTimeToClose());
                },
                coordinator::stopDeadLetters,
                () -> {
                    if (transactions != null) {
                        transactions.close(timeToClose.get());
                    }
                },
                () -> kafka.close(timeToClose.get()));
    }

    @Override
    public void close(long deadline) {
        stopReading();
        coordinator.member.close(deadline);
    }

    private void stopReading() {
        coordinator.stopFetching();
        monitor.stop();
        monitorTask.wake();
    }

    @Override
    public boolean isAssignmentLoaded() {
        return coordinator.assignments.isAssignmentLoaded()
                && !isAssignmentPending()
                && coordinator.assignments.isAssignmentLoaded();
    }

    /**
     * A new member may first get an empty assignment, while the group computes the real one or the old owners drain. An
     * empty one is believed only once the other members hold every partition, or after a while, since an assignor may
     * leave some out.
     */
    private boolean isAssignmentPending() {
        boolean joining =
                lock.now() < context.config.drainTimeout.plusSeconds(10).toNanos();
        if (!joining
                || context.settings.standalone
                || coordinator.assignments.isAnyHalted()
                || !lock.call(Engine::partitions).isEmpty()) {
            return false;
        }
        try {
            return !kafka.admin
                    .heldByOthers(String.valueOf(context.settings.name), group.memberId)
                    .containsAll(initialPartitions);
        } catch (KafkaException e) {
            return true;
        }
    }

    @Override
    public boolean isMemberThread() {
        return Thread.currentThread() == memberThread;
    }

    @Override
    public Map<TopicPartition, Long> endOffsets(Collection<TopicPartition> partitions) {
        return kafka.offsets(partitions, OffsetSpec.latest());
    }

    @Override
    public TransactionClient transactions() {
        return Objects.requireNonNull(transactions);
    }

    @Override
    public Map<MetricName, Metric> metrics() {
        Map<MetricName, Metric> metrics = new HashMap<>(group.consumer.metrics());
        metrics.putAll(coordinator.fetchMetrics());
        return metrics;
    }
}
