package dev.sluice.internal.coordinator;

import dev.sluice.Status;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.checkpoint.PartitionReport.Access;
import dev.sluice.internal.checkpoint.PartitionReport.Kind;
import dev.sluice.internal.checkpoint.PartitionReport.Owner;
import dev.sluice.internal.checkpoint.PartitionReport.Stuck;
import dev.sluice.internal.checkpoint.PartitionReport.Trouble;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.spi.StateTopic;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.kafka.common.TopicPartition;

/** Builds the {@link PartitionReport} that goes with each commit, from the subscriber's own status. It is for the member's thread. */
final class ReportBuilder {
    private static final long INTERVAL = TimeUnit.SECONDS.toNanos(1);

    /** A status looks at every lane, so with very many it is taken less often, and holds the lock for at most this share of the time. */
    private static final int INTERVAL_PER_SCAN = 500;

    private static final long LONGEST_INTERVAL = TimeUnit.SECONDS.toNanos(10);
    private static final int STUCK_PER_PARTITION = 5;
    private static final int ERROR_LENGTH = 200;
    private static final int PROBLEM_LENGTH = 400;

    private final EngineLock lock;
    private final CoordinatorContext context;
    private final CommandFollower follower;
    private final CommandApplier commands;
    private final int commandTopic;
    private final Map<TopicPartition, Trouble> troubles = new HashMap<>();
    private Access access = Access.FOLLOWS;
    private long dueAt;

    ReportBuilder(EngineLock lock, CoordinatorContext context, CommandFollower follower, CommandApplier commands) {
        this.lock = lock;
        this.context = context;
        this.follower = follower;
        this.commands = commands;
        commandTopic =
                PartitionReport.hashOf(StateTopic.commands(context.config.given, String.valueOf(context.settings.name))
                        .name());
    }

    void loaded(TopicPartition id, PartitionReport stored) {
        troubles.put(id, new Trouble(false, "", false, stored.trouble().stuck()));
    }

    void forget(TopicPartition id) {
        troubles.remove(id);
    }

    /** Has the next {@link #refresh} take a new status. */
    void expire() {
        dueAt = 0;
    }

    /** Takes a new status if one is due. A partition with news is committed at once, even if nothing of it has been acked. */
    void refresh() {
        if (lock.now() < dueAt && access == follower.access()) {
            return;
        }
        boolean accessChanged = access != follower.access();
        access = follower.access();
        String problem = context.problems.summary();
        String fault = context.problems.anyFault() ? problem : null;
        lock.run(engine -> {
            long began = lock.now();
            Status status = engine.status(problem, fault, false);
            for (OwnedPartition partition : engine.partitions()) {
                Trouble before = troubles.getOrDefault(partition.id, Trouble.NONE);
                Trouble now = trouble(status, partition.id, before);
                troubles.put(partition.id, now);
                if (accessChanged || isNews(before, now)) {
                    engine.requestCommit(partition.id);
                }
            }
            dueAt = began + Math.max(INTERVAL, Math.min(LONGEST_INTERVAL, (lock.now() - began) * INTERVAL_PER_SCAN));
        });
    }

    private static Trouble trouble(Status status, TopicPartition id, Trouble before) {
        List<Stuck> stuck = status.stuckKeys().stream()
                .filter(key -> key.partition().equals(id))
                .limit(STUCK_PER_PARTITION)
                .map(key -> new Stuck(key.offset(), key.attempts(), key.backlog(), error(key, before)))
                .toList();
        return new Trouble(
                false,
                PartitionReport.cut(problemWithoutKey(status), PROBLEM_LENGTH),
                status.fault().isPresent(),
                stuck);
    }

    /** Whoever may describe the group may not read the topic, so a key is named by its message's offset. */
    private static String problemWithoutKey(Status status) {
        String problem = status.problem().orElse("");
        return status.stuckKeys().stream()
                .findFirst()
                .map(worst -> problem.replace(
                        "key '" + worst.key() + "'",
                        "the key at offset " + worst.offset() + " of " + worst.partition()))
                .orElse(problem);
    }

    /** The engine does not know an earlier owner's error, but the report that it left does. */
    private static String error(Status.StuckKey key, Trouble before) {
        return before.stuck().stream()
                .filter(known ->
                        key.attempts() > 0 && known.offset() == key.offset() && known.attempts() == key.attempts())
                .map(Stuck::error)
                .findFirst()
                .orElse(PartitionReport.cut(key.lastError(), ERROR_LENGTH));
    }

    /** Texts count seconds, so they are no news. They go with the next commit that is made anyway. */
    private static boolean isNews(Trouble before, Trouble now) {
        return before.problem().isEmpty() != now.problem().isEmpty()
                || !backlogs(before).equals(backlogs(now));
    }

    /** How many messages wait behind a stuck one decides whether it needs action, and may grow while nothing is acked. */
    private static Map<Long, Long> backlogs(Trouble trouble) {
        return trouble.stuck().stream().collect(Collectors.toMap(Stuck::offset, Stuck::backlog, Math::max));
    }

    /** Returns the report for a partition in the engine, or for the last commit of one that leaves. */
    PartitionReport of(TopicPartition id, boolean last) {
        Trouble trouble = troubles.getOrDefault(id, Trouble.NONE);
        return new PartitionReport(
                commands.progress(id), owner(last), last ? new Trouble(false, "", false, trouble.stuck()) : trouble);
    }

    PartitionReport ofHalted(TopicPartition id) {
        String problem =
                PartitionReport.cut(Objects.requireNonNullElse(context.problems.summary(), ""), PROBLEM_LENGTH);
        return new PartitionReport(commands.progress(id), owner(false), new Trouble(true, problem, true, List.of()));
    }

    private Owner owner(boolean last) {
        Settings settings = context.settings;
        return new Owner(
                settings.isOfServer() ? Kind.SERVER : settings.polling ? Kind.POLLER : Kind.HANDLER,
                follower.access(),
                commandTopic,
                settings.partitions.isEmpty(),
                last || !settings.standalone || settings.isHosted()
                        ? 0
                        : (lock.ticker.wallMillis() + context.config.sessionTimeout.toMillis()) / 1_000 + 1,
                settings.hasDeadLetters(),
                Objects.requireNonNullElse(settings.deadLetterTopic, ""));
    }
}
