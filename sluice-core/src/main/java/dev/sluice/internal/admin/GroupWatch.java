package dev.sluice.internal.admin;

import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.checkpoint.PartitionReport;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.kafka.common.TopicPartition;

/** Keeps looking at a group for as long as one command may take. It is for one thread. */
final class GroupWatch {
    private static final long POLL_INTERVAL = TimeUnit.MILLISECONDS.toNanos(20);
    private static final int PARTITIONS_NAMED = 5;

    private final OfflineGroup offline;
    private final long deadline;
    private GroupState state;

    GroupWatch(OfflineGroup offline) {
        this.offline = offline;
        deadline = System.nanoTime() + offline.context.config.apiTimeout.toNanos();
        state = offline.state();
    }

    GroupState state() {
        return state;
    }

    /** Waits a moment, and looks again. */
    void refresh() {
        LockSupport.parkNanos(POLL_INTERVAL);
        state = offline.state();
    }

    boolean isLate() {
        return System.nanoTime() - deadline > 0;
    }

    boolean isRunning() {
        return state.running();
    }

    /** Returns the partitions whose reports pass the test. One that has never been read counts only if the command changes it. */
    List<TopicPartition> where(Command command, Predicate<PartitionReport> test) {
        return state.where(test).stream()
                .filter(id -> state.commits().containsKey(id)
                        || state.member(id).isPresent()
                        || command.partitions().contains(id))
                .toList();
    }

    /** Names the first few partitions, with their members. */
    String describe(List<TopicPartition> partitions) {
        return partitions.stream()
                        .limit(PARTITIONS_NAMED)
                        .map(id -> id
                                + state.member(id)
                                        .map(member -> " (" + member + ")")
                                        .orElse(""))
                        .collect(Collectors.joining(", "))
                + (partitions.size() > PARTITIONS_NAMED
                        ? " and " + (partitions.size() - PARTITIONS_NAMED) + " more"
                        : "");
    }
}
