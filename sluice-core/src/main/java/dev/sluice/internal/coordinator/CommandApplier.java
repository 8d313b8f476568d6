package dev.sluice.internal.coordinator;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.checkpoint.CommandLog;
import dev.sluice.internal.checkpoint.CommandProgress;
import dev.sluice.internal.checkpoint.CommandProgress.Result;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.engine.DeadLetterRequest;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.OwnedPartition;
import dev.sluice.internal.runtime.EngineLock;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Carries out commands on this member's partitions. It runs on the member's thread, between commits, so each commit stores a command's
 * effect together with the {@link CommandProgress} that says so.
 */
final class CommandApplier {
    private static final String SUBJECT = "commands";

    /** How long a message that is to be dead-lettered may take to be read. Later commands wait for it. */
    private static final long READ_TIMEOUT = TimeUnit.SECONDS.toNanos(5);

    private final EngineLock lock;
    private final CoordinatorContext context;
    private final CommandFollower follower;
    private final Map<TopicPartition, CommandProgress> progress = new HashMap<>();
    private final Map<TopicPartition, Long> unreadSince = new HashMap<>();

    /** The log that every partition has followed to its end. */
    private @Nullable CommandLog finished;

    private boolean redriving;
    private boolean wasPaused;

    /** These have had commands before, and were loaded while the topic could not be read. They deliver nothing until it can be. */
    private final Set<TopicPartition> unchecked = new HashSet<>();

    CommandApplier(EngineLock lock, CoordinatorContext context, CommandFollower follower) {
        this.lock = lock;
        this.context = context;
        this.follower = follower;
    }

    /** Call it before the partition enters the engine. */
    void loaded(Engine engine, TopicPartition id, CommandProgress stored) {
        progress.put(id, stored);
        if (stored.log() != 0 && follower.access() == PartitionReport.Access.UNREADABLE) {
            unchecked.add(id);
        }
        hold(engine, id, stored);
        finished = null;
    }

    private void hold(Engine engine, TopicPartition id, CommandProgress at) {
        boolean paused = at.paused() && follower.access() != PartitionReport.Access.DECLINES;
        engine.setPausedByCommand(id, paused || unchecked.contains(id) || unreadSince.containsKey(id));
    }

    void forget(TopicPartition id) {
        unchecked.remove(id);
        progress.remove(id);
        unreadSince.remove(id);
    }

    CommandProgress progress(TopicPartition id) {
        return progress.getOrDefault(id, CommandProgress.UNKNOWN);
    }

    /** Says whether a command waits for the engine, so that {@link #apply} should be called again soon. */
    boolean isBusy() {
        return redriving || !unreadSince.isEmpty();
    }

    /** Applies what is new to the partitions in the engine, and to these halted ones, which a seek puts back in it. */
    void apply(Set<TopicPartition> halted) {
        CommandLog log = follower.log();
        checkAccess(log);
        if (log != null && !log.equals(finished)) {
            finished = log;
            Map<TopicPartition, CommandProgress> earlier = Map.copyOf(progress);
            lock.run(engine -> progress.replaceAll((id, before) ->
                    halted.contains(id) || engine.partition(id) != null ? advance(engine, id, before, log) : before));
            logNews(earlier, log);
        }
        if (redriving) {
            redriving = !lock.call(engine -> engine.finishRedrives(context.config.drainTimeout.toNanos()));
        }
    }

    private void logNews(Map<TopicPartition, CommandProgress> earlier, CommandLog log) {
        for (CommandLog.Entry entry : log.entries()) {
            long partitions = earlier.entrySet().stream()
                    .filter(each -> each.getValue().isKnown()
                            && !each.getValue().hasPassed(log, entry.number())
                            && progress(each.getKey()).hasPassed(log, entry.number()))
                    .filter(each -> entry.command() instanceof Command.Pause
                            || entry.command().partitions().contains(each.getKey()))
                    .count();
            if (partitions > 0) {
                context.problems.inform("command " + entry.number() + ", "
                        + entry.command().label() + ", has reached " + partitions + " of this member's partitions");
            }
        }
        boolean paused = progress.values().stream().anyMatch(CommandProgress::paused);
        if (paused && !wasPaused) {
            context.problems.inform("this member delivers nothing until a command resumes the subscription");
        }
        wasPaused = paused;
    }

    private void checkAccess(@Nullable CommandLog log) {
        if (!unchecked.isEmpty() && (log != null || follower.access() == PartitionReport.Access.DENIED)) {
            unchecked.clear();
            // With a log at hand, each is let go only after its commands are applied.
            if (log == null) {
                lock.run(engine -> progress.forEach((id, at) -> hold(engine, id, at)));
            }
        }
        if (unchecked.isEmpty()) {
            context.problems.clear(SUBJECT);
        } else {
            context.problems.raise(
                    SUBJECT,
                    "some partitions wait until the command topic can be read, since it may hold a seek or a pause");
        }
    }

    private CommandProgress advance(Engine engine, TopicPartition id, CommandProgress before, CommandLog log) {
        CommandProgress after = before.advance(log, id, command -> apply(engine, id, command));
        if (after.log() == log.id() && after.next() < log.end()) {
            finished = null;
        } else {
            unreadSince.remove(id);
        }
        hold(engine, id, after);
        if (!after.equals(before)) {
            engine.requestCommit(id);
        }
        return after;
    }

    private Result apply(Engine engine, TopicPartition id, Command command) {
        OwnedPartition partition = engine.partition(id);
        if (command instanceof Command.Seek seek) {
            return seek(engine, id, Objects.requireNonNull(seek.targets().get(id)));
        }
        if (partition == null) {
            return Result.MUST_WAIT;
        }
        if (command instanceof Command.Redrive redrive) {
            engine.redrive(partition, Objects.requireNonNull(redrive.originals().get(id)));
            redriving = true;
            return Result.APPLIED;
        }
        return deadLetter(engine, partition, ((Command.DeadLetter) command).offset());
    }

    private Result seek(Engine engine, TopicPartition id, Checkpoint target) {
        OwnedPartition partition = engine.partition(id);
        if (partition != null && !target.scope().isOfTopic(partition.scope.topicId())) {
            return Result.refused("its topic was made anew");
        }
        long epoch =
                Math.max(target.scope().epoch(), partition == null ? context.settings.epoch : partition.scope.epoch());
        engine.seek(
                id, target.movedTo(new CheckpointScope(target.scope().topicId(), epoch, context.positions.ordering())));
        return Result.APPLIED;
    }

    private Result deadLetter(Engine engine, OwnedPartition partition, long offset) {
        if (!context.settings.hasDeadLetters()) {
            return Result.refused("its member has no dead-letter topic");
        }
        DeadLetterRequest answer = engine.deadLetterNow(partition, offset);
        if (answer == DeadLetterRequest.Refused.UNREAD
                && engine.now() - unreadSince.computeIfAbsent(partition.id, unused -> engine.now()) < READ_TIMEOUT) {
            return Result.MUST_WAIT;
        }
        unreadSince.remove(partition.id);
        return answer instanceof DeadLetterRequest.Accepted
                ? Result.APPLIED
                : Result.refused(
                        answer == DeadLetterRequest.Refused.UNREAD
                                ? "its member has not read that far"
                                : "it is not the first unacked message of a key");
    }
}
