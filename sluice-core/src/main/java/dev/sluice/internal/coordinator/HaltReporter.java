package dev.sluice.internal.coordinator;

import dev.sluice.internal.checkpoint.CommandProgress;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.runtime.EngineLock;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * Keeps the reports of halted partitions up to date, so that the doctor sees why they are halted and a seek can reach them. It leaves
 * their checkpoints as they are. It is for the member's thread.
 */
final class HaltReporter {
    private static final long INTERVAL = TimeUnit.SECONDS.toNanos(10);
    private static final long RETRY = TimeUnit.SECONDS.toNanos(1);
    private static final Duration TIMEOUT = Duration.ofSeconds(2);

    private final EngineLock lock;
    private final CoordinatorContext context;
    private final GroupClient group;
    private final ReportBuilder reports;
    private Map<TopicPartition, CommandProgress> reported = Map.of();
    private long dueAt;

    HaltReporter(EngineLock lock, CoordinatorContext context, GroupClient group, ReportBuilder reports) {
        this.lock = lock;
        this.context = context;
        this.group = group;
        this.reports = reports;
    }

    void report(Set<TopicPartition> halted) {
        Map<TopicPartition, CommandProgress> progress = new HashMap<>();
        halted.forEach(id -> progress.put(id, reports.ofHalted(id).commands()));
        if (halted.isEmpty() || context.settings.name == null || (progress.equals(reported) && lock.now() < dueAt)) {
            reported = progress;
            return;
        }
        reported = progress;
        try {
            Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>();
            group.committed(halted, TIMEOUT)
                    .forEach((id, commit) -> context.encoder
                            .withReport(commit, reports.ofHalted(id))
                            .ifPresent(next -> commits.put(id, next)));
            context.splitter.split(commits).forEach(request -> {
                // A shared store keeps its commits in order, and the next report repeats one that fails.
                var unused = group.commit(request, TIMEOUT);
            });
            dueAt = lock.now() + INTERVAL;
        } catch (KafkaException e) {
            // The halt is in this member's own status already, so a failure here only delays the news.
            dueAt = lock.now() + RETRY;
        }
    }
}
