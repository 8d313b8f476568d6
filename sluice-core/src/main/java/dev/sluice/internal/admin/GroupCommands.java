package dev.sluice.internal.admin;

import dev.sluice.CommandResult;
import dev.sluice.Position;
import dev.sluice.SeekEffect;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.coordinator.CoordinatorContext;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;

/** Turns a seek, a pause or a dead letter into a command, or refuses it if it cannot apply. */
public final class GroupCommands {
    private final OfflineGroup offline;
    private final CoordinatorContext context;
    private SeekEffect effect = SeekEffect.NONE;
    private int partitions;

    public GroupCommands(OfflineGroup offline) {
        this.offline = offline;
        context = offline.context;
    }

    public SeekEffect previewSeek(Position position) {
        return context.plainly("find that position", () -> {
            planSeek(offline.state(), position);
            return effect;
        });
    }

    public CommandResult seek(Position position) {
        return send("seek", (state, log) -> planSeek(state, position));
    }

    private Command planSeek(GroupState state, Position position) {
        Map<TopicPartition, Checkpoint> before = offline.checkpoints(state, offline.requirePartitions(state));
        // A caller that names no topics does not know the ordering either, so the stored one stays.
        Map<TopicPartition, Checkpoint.CheckpointScope> scopes = context.positions.scopes(before.keySet());
        before.forEach((id, stored) -> scopes.computeIfPresent(
                id,
                (unused, own) -> new Checkpoint.CheckpointScope(
                        own.topicId(),
                        stored.scope().epoch(),
                        (context.settings.namesTopics() ? own : stored.scope()).ordering())));
        Map<TopicPartition, Checkpoint> targets = context.positions.target(position, scopes);
        effect = SeekEffect.between(
                OfflineGroup.snapshot(before),
                OfflineGroup.snapshot(targets),
                offline.kafka.offsets(targets.keySet(), OffsetSpec.earliest()));
        partitions = targets.size();
        return new Command.Seek(targets);
    }

    public CommandResult setPaused(boolean paused) {
        return send(paused ? "be paused" : "be resumed", (state, log) -> {
            partitions = offline.requirePartitions(state).size();

            return paused || state.isPaused() || log.isPaused() ? new Command.Pause(paused) : null;
        });
    }

    public CommandResult deadLetter(TopicPartition id, long offset) {
        partitions = 1;
        return send("dead-letter offset " + offset + " of " + id, (state, log) -> {
            if (!offline.requirePartitions(state).contains(id)) {
                throw new SluiceException("it does not read that partition");
            }
            PartitionReport.Owner owner = state.owner();
            if (!owner.hasDeadLetters()
                    && !context.settings.hasDeadLetters()
                    && (owner.kind() != PartitionReport.Kind.UNKNOWN || !state.running())) {
                throw new SluiceException("it has no dead-letter topic");
            }
            offline.requireCheckpoints(state, Set.of(id));
            if (offset < 0
                    || offset
                            >= offline.kafka
                                    .offsets(Set.of(id), OffsetSpec.latest())
                                    .getOrDefault(id, 0L)) {
                throw new SluiceException("the partition has no such offset");
            }
            return new Command.DeadLetter(id, offset);
        });
    }

    private CommandResult send(String doing, CommandSender.Planner planner) {
        return context.plainly(doing, () -> {
            CommandSender sender = new CommandSender(offline);
            sender.send(planner);
            return new CommandResult(partitions, sender.byMembers(), effect);
        });
    }
}
