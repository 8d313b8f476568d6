package dev.sluice.internal.admin;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.checkpoint.CommandLog;
import dev.sluice.internal.checkpoint.CommandProgress;
import dev.sluice.internal.checkpoint.CommandProgress.Result;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.internal.coordinator.CheckpointLoader;
import dev.sluice.internal.coordinator.DeadLetterFormat;
import dev.sluice.internal.engine.DeadLetterRequest;
import dev.sluice.internal.kafka.KafkaConnection;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.LetterParts;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ForkJoinPool;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Carries out commands on the checkpoints of a subscription that has no running member, as its members would. */
final class OfflineCommands {
    private final OfflineGroup offline;
    private final KafkaConnection kafka;

    OfflineCommands(OfflineGroup offline) {
        this.offline = offline;
        kafka = offline.kafka;
    }

    /**
     * Applies what each partition has not had of the log, and commits. It throws {@link UnknownMemberIdException}, with nothing
     * committed, if a member has joined.
     *
     * @param unlogged a further command that is not in the log; if it is refused, this throws
     * @param redrive an id to store with each partition that this command changes, or zero
     */
    void apply(GroupState state, CommandLog log, @Nullable Command unlogged, long redrive) {
        Set<TopicPartition> partitions = new HashSet<>(state.inUse());
        partitions.addAll(state.commits().keySet());
        if (unlogged != null) {
            partitions.addAll(unlogged.partitions());
        }
        // Kafka refuses a commit for a topic that has been deleted.
        partitions.retainAll(kafka.topicIds(partitions).keySet());
        Draft draft = new Draft(state, partitions);
        Map<TopicPartition, PartitionReport> reports = new HashMap<>();
        for (TopicPartition id : partitions) {
            CommandProgress before = state.report(id).commands();
            // With no log at hand, it cannot be told whether there are commands that this partition must skip.
            CommandProgress after =
                    log.id() == 0 ? before : before.advance(log, id, command -> draft.apply(id, command));
            if (unlogged != null && unlogged.partitions().contains(id)) {
                Result result = draft.apply(id, unlogged);
                if (!result.equals(Result.APPLIED)) {
                    throw new SluiceException(
                            "in " + id + ", " + (result.mustWait() ? draft.whyHalted(id) : result.refusal()));
                }
                after = redrive == 0 ? after : after.withRedrive(redrive);
            }
            // Release 0.1.0 cannot read a commit that has a report, so only a member adds the first one.
            if (!state.report(id).equals(PartitionReport.NONE) && !after.equals(before)) {
                reports.put(id, state.report(id).with(after));
            } else if (draft.changed.containsKey(id)) {
                reports.put(id, state.report(id));
            }
        }
        offline.commit(state, draft.changed, reports);
    }

    /** The checkpoints as the commands so far have left them. They are loaded only if a command needs them. */
    private final class Draft {
        final Map<TopicPartition, Checkpoint> changed = new HashMap<>();

        private final GroupState state;
        private final Set<TopicPartition> partitions;
        private CheckpointLoader.@Nullable Loaded loaded;

        Draft(GroupState state, Set<TopicPartition> partitions) {
            this.state = state;
            this.partitions = partitions;
        }

        private CheckpointLoader.Loaded loaded() {
            loaded = loaded != null
                    ? loaded
                    : CheckpointLoader.asStored(kafka.context).load(partitions, state.commits());
            return loaded;
        }

        String whyHalted(TopicPartition id) {
            return loaded().halted().getOrDefault(id, "there is no checkpoint");
        }

        Result apply(TopicPartition id, Command command) {
            if (command instanceof Command.Seek seek) {
                changed.put(id, seek.targets().get(id));
                return Result.APPLIED;
            }
            Checkpoint checkpoint = changed.containsKey(id)
                    ? changed.get(id)
                    : loaded().checkpoints().get(id);
            if (checkpoint == null) {
                return Result.MUST_WAIT;
            }
            if (command instanceof Command.Redrive redrive) {
                changed.put(id, checkpoint.withRedriven(redrive.originals().getOrDefault(id, Ranges.EMPTY)));
                return Result.APPLIED;
            }
            return deadLetter(id, ((Command.DeadLetter) command).offset(), checkpoint);
        }

        /** The ordering is not known here, so only a message that the checkpoint or the report shows to be first is taken. */
        private Result deadLetter(TopicPartition id, long offset, Checkpoint checkpoint) {
            String topic = Objects.requireNonNullElse(
                    kafka.context.settings.deadLetterTopic, state.owner().deadLetterTopic());
            if (topic.isEmpty()) {
                return Result.refused(
                        "its dead letters go to a sink of the application's, so a member must be running");
            }
            AckLedger ledger = checkpoint.ledger();
            Optional<PartitionReport.Stuck> stuck = StuckMessages.of(ledger, state.report(id)).stream()
                    .filter(message -> message.offset() == offset)
                    .findFirst();
            Optional<ConsumerRecord<byte[], byte[]>> record = kafka.withReader(
                            reader -> reader.first(id, stuck.isPresent() ? offset : ledger.floor(), offset + 1)
                                    .filter(first -> first.offset() == offset))
                    // A parked key's range may begin at an acked message of another key.
                    .filter(first -> stuck.isPresent()
                            || offset >= ledger.frontier()
                            || ledger.unacked().contains(offset));
            if (record.isEmpty()) {
                return Result.refused(
                        stuck.isPresent()
                                ? "Kafka no longer holds that message"
                                : "it is not the oldest unacked message, nor a stuck one");
            }
            try {
                write(topic, record.get(), stuck);
            } catch (KafkaException | SluiceException e) {
                // It would fail for the next caller too, and hold up every later command.
                return Result.refused(
                        "its dead letter cannot be written to " + topic + ": " + kafka.context.errors.explain(e));
            }
            changed.put(
                    id, checkpoint.withAcked(offset, record.get().leaderEpoch().orElse(-1)));
            return Result.APPLIED;
        }

        private void write(String topic, ConsumerRecord<byte[], byte[]> record, Optional<PartitionReport.Stuck> stuck) {
            kafka.ensureTopic(topic);
            LetterParts letter = DeadLetterFormat.parts(
                    String.valueOf(kafka.context.settings.name),
                    record,
                    stuck.map(PartitionReport.Stuck::attempts).orElse(0),
                    DeadLetterRequest.byHand(
                            stuck.map(PartitionReport.Stuck::error).orElse("")));
            KafkaAdmin.await(letter.write(
                            (key, value, headers) -> kafka.send(new ProducerRecord<>(topic, null, key, value, headers)),
                            ForkJoinPool.commonPool())
                    .toCompletableFuture());
        }
    }
}
