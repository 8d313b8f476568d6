package dev.sluice.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.DeadLetter;
import dev.sluice.DeadLetter.State;
import dev.sluice.DeadLetterQueue;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.coordinator.CheckpointLoader;
import dev.sluice.internal.coordinator.DeadLetterFormat;
import dev.sluice.internal.engine.KeyHash;
import dev.sluice.internal.kafka.KafkaConnection;
import dev.sluice.spi.RangeReader;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownMemberIdException;
import org.jspecify.annotations.Nullable;

/**
 * Lists dead letters, and redrives them by making their original messages unacked again.
 *
 * <p>A redrive marks a letter as in doubt, commits the checkpoint, and then marks the letter as sent. After a crash in
 * between, the letter is still listed, and is sent again only if the user asks for that.
 */
public final class DeadLetterRedriver implements DeadLetterQueue {
    /**
     * Identifies the message that failed. The digest tells it from a record at the same offset of a recreated topic.
     */
    private record Original(TopicPartition partition, long offset, long digest) {}

    /** A letter without its payload. */
    private record LetterSummary(String id, Original original, State state, boolean chosen) {}

    private final Settings settings;
    private final String group;
    private final String topic;

    public DeadLetterRedriver(Settings settings, String topic) {
        this.settings = settings;
        this.topic = topic;
        group = String.valueOf(settings.name);
    }

    @Override
    public void forEach(Consumer<DeadLetter> action) {
        connected("list its dead letters", operation -> {
            operation.scan(action);
            return true;
        });
    }

    @Override
    public Outcome redrive(Predicate<DeadLetter> chosen) {
        return connected("redrive", operation -> operation.redrive(chosen, false));
    }

    @Override
    public Outcome redriveAgain(Predicate<DeadLetter> chosen) {
        return connected("redrive", operation -> operation.redrive(chosen, true));
    }

    private <T> T connected(String doing, Function<Operation, T> action) {
        try (OfflineGroup offline = new OfflineGroup(settings);
                RangeReader reader = offline.kafka.newRangeReader()) {
            return offline.context.plainly(doing, () -> action.apply(new Operation(offline, reader)));
        }
    }

    private static long digest(ConsumerRecord<byte[], byte[]> record, String timestamp) {
        return 31 * (31 * digest(record.key()) + digest(record.value())) + digest(timestamp.getBytes(UTF_8));
    }

    private static long digest(byte @Nullable [] bytes) {
        return bytes == null ? 0 : KeyHash.of(bytes);
    }

    private static Map<TopicPartition, Ranges> offsets(Set<Original> originals) {
        Map<TopicPartition, Ranges.Builder> offsets = new HashMap<>();
        originals.forEach(original -> offsets.computeIfAbsent(original.partition(), unused -> new Ranges.Builder())
                .add(original.offset(), original.offset() + 1));
        return offsets.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, entry -> entry.getValue().build()));
    }

    /** One listing or redrive, with the connection that was opened for it. */
    private final class Operation {
        private final OfflineGroup offline;
        private final KafkaConnection kafka;
        private final RangeReader reader;
        private final TopicDescription letters;
        private final RedriveLog log;

        Operation(OfflineGroup offline, RangeReader reader) {
            this.offline = offline;
            this.reader = reader;
            kafka = offline.kafka;
            TopicDescription found = kafka.admin.describe(List.of(topic)).get(topic);
            if (found == null) {
                throw new SluiceException("topic '" + topic + "' does not exist");
            }
            letters = found;
            log = new RedriveLog(kafka, found);
        }

        void scan(Consumer<DeadLetter> action) {
            Map<String, State> states = log.read(reader);
            Function<ConsumerRecord<byte[], byte[]>, Optional<DeadLetter>> read =
                    record -> Optional.ofNullable(DeadLetterFormat.read(
                            group,
                            record,
                            states.getOrDefault(record.partition() + "-" + record.offset(), State.WAITING)));
            DeadLetterAssembler parts = new DeadLetterAssembler();
            reader.readAll(
                    letters,
                    record -> read.apply(record).ifPresent(letter -> {
                        if (!parts.add(letter)) {
                            action.accept(letter);
                        }
                    }));
            parts.forEach(reader, record -> read.apply(record).ifPresent(action));
        }

        Outcome redrive(Predicate<DeadLetter> chosen, boolean again) {
            if (!kafka.admin.members(group).isEmpty()) {
                throw new SluiceException("its group has members; stop them, redrive, and start them again");
            }
            List<LetterSummary> summaries = new ArrayList<>();
            scan(letter -> summaries.add(new LetterSummary(
                    letter.id(),
                    new Original(
                            letter.partition(),
                            letter.offset(),
                            digest(letter.record(), DeadLetterFormat.timestamp(letter))),
                    letter.state(),
                    chosen.test(letter))));
            Predicate<LetterSummary> due = summary -> summary.chosen() && (again || summary.state() == State.WAITING);
            Set<Original> present = findInKafka(
                    summaries.stream().filter(due).map(LetterSummary::original).collect(Collectors.toSet()));
            if (!present.isEmpty()) {
                // A crash can leave two letters of one message, and sending either sends both.
                send(
                        offsets(present),
                        summaries.stream()
                                .filter(summary -> present.contains(summary.original())
                                        && (due.test(summary) || summary.state() == State.WAITING))
                                .toList());
            }
            return new Outcome(
                    ids(summaries, due.and(summary -> present.contains(summary.original()))),
                    ids(summaries, due.negate().and(LetterSummary::chosen)),
                    ids(summaries, due.and(summary -> !present.contains(summary.original()))));
        }

        private static List<String> ids(List<LetterSummary> summaries, Predicate<LetterSummary> which) {
            return summaries.stream().filter(which).map(LetterSummary::id).toList();
        }

        /** Returns the originals that Kafka still holds, and that the subscription would deliver. */
        private Set<Original> findInKafka(Set<Original> wanted) {
            Map<TopicPartition, Ranges> offsets = offsets(wanted);
            Collection<String> named = settings.namedTopics();
            Map<String, TopicDescription> topics = kafka.admin.describe(offsets.keySet().stream()
                    .map(TopicPartition::topic)
                    .filter(name -> name.matches("[\\w.-]{1,249}"))
                    // Whoever may write a letter can make it name any topic.
                    .filter(name -> named.isEmpty() || named.contains(name))
                    .distinct()
                    .toList());
            Set<Original> present = new HashSet<>();
            offsets.forEach((partition, ranges) -> {
                TopicDescription source = topics.get(partition.topic());
                if (source != null
                        && source.partitions().stream().anyMatch(info -> info.partition() == partition.partition())) {
                    reader.readSome(partition, ranges::ceiling, reader.endOffset(partition), record -> {
                        if (settings.filter == null || settings.filter.test(record)) {
                            present.add(new Original(
                                    partition, record.offset(), digest(record, String.valueOf(record.timestamp()))));
                        }
                        return true;
                    });
                }
            });
            present.retainAll(wanted);
            return present;
        }

        private void send(Map<TopicPartition, Ranges> offsets, List<LetterSummary> summaries) {
            mark(summaries, summary -> State.IN_DOUBT);
            boolean committing = false;
            try {
                Map<TopicPartition, Checkpoint> checkpoints = checkpointsWithUnacked(offsets);
                committing = true;
                offline.commit(checkpoints);
            } catch (RuntimeException e) {
                if (!committing || e.getCause() instanceof UnknownMemberIdException) {
                    mark(summaries, LetterSummary::state);
                }
                throw e;
            }
            mark(summaries, summary -> State.SENT);
        }

        private void mark(List<LetterSummary> summaries, Function<LetterSummary, State> state) {
            log.write(summaries.stream().collect(Collectors.toMap(LetterSummary::id, state)));
        }

        private Map<TopicPartition, Checkpoint> checkpointsWithUnacked(Map<TopicPartition, Ranges> offsets) {
            Map<TopicPartition, OffsetAndMetadata> commits = kafka.admin.committed(group);
            CheckpointLoader.Loaded loaded =
                    CheckpointLoader.asStored(kafka.context).load(offsets.keySet(), commits);
            Map<TopicPartition, Checkpoint> checkpoints = new HashMap<>();
            offsets.forEach((partition, ranges) -> {
                Checkpoint checkpoint = loaded.checkpoints().get(partition);
                if (checkpoint == null || (!commits.containsKey(partition) && settings.origin == null)) {
                    throw new SluiceException("in " + partition + " "
                            + loaded.halted().getOrDefault(partition, "it has no committed position"));
                }
                checkpoints.put(partition, checkpoint.withRedriven(ranges));
            });
            return checkpoints;
        }
    }
}
