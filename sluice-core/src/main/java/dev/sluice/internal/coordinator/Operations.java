package dev.sluice.internal.coordinator;

import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.runtime.EngineLock;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/** A member's side of being operated from outside: it takes commands, and reports on its partitions. It is for the member's thread. */
final class Operations {
    final ReportBuilder reports;

    private final EngineLock lock;
    private final CommandFollower follower;
    private final CommandApplier commands;
    private final HaltReporter halts;

    Operations(EngineLock lock, CoordinatorContext context, GroupClient group, CommandFollower follower) {
        this.lock = lock;
        this.follower = follower;
        commands = new CommandApplier(lock, context, follower);
        reports = new ReportBuilder(lock, context, follower, commands);
        halts = new HaltReporter(lock, context, group, reports);
    }

    void onAssigned() {
        follower.onAssigned();
    }

    boolean mayLoad() {
        return follower.isReady();
    }

    /** Call it before the partitions enter the engine. */
    void loaded(Map<TopicPartition, PartitionReport> stored) {
        stored.forEach(reports::loaded);
        lock.run(engine -> stored.forEach((id, report) -> commands.loaded(engine, id, report.commands())));
    }

    /** Returns whether it should be called again soon. */
    boolean apply(Set<TopicPartition> halted) {
        commands.apply(halted);
        return commands.isBusy();
    }

    void report(Set<TopicPartition> halted) {
        reports.refresh();
        halts.report(halted);
    }

    /** A last commit's report stays for as long as no member runs, so it must not be old. */
    void beforeRelease() {
        reports.expire();
        reports.refresh();
    }

    void forget(TopicPartition id) {
        commands.forget(id);
        reports.forget(id);
    }
}
