package dev.sluice.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.DeadLetter;
import dev.sluice.DeadLetter.State;
import dev.sluice.DeadLetterQueue;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.checkpoint.CommandLog;
import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.coordinator.DeadLetterFormat;
import dev.sluice.internal.engine.KeyHash;
import dev.sluice.internal.kafka.KafkaConnection;
import dev.sluice.spi.RangeReader;
import dev.sluice.testing.Outcome;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Lists dead letters, and redrives them by making their original messages unacked again.
 *
 * <p>A redrive is a {@link Command}. A letter counts as sent if the command topic or the {@link RedriveLog} says so.
 */
public final class DeadLetterRedriver implements DeadLetterQueue {
    /**
     * Identifies the message that failed. The digest tells it from a record at the same offset of a recreated topic.
     */
    private record Original(TopicPartition partition, long offset, long digest) {}

    /** A letter without its payload. */
    private record LetterSummary(
            String id, int partition, long offset, Original original, State state, boolean chosen) {}

    /** So many letters make a command of at most 600 KB or so. */
    private static final int LETTERS_PER_COMMAND = 50_000;

    private static final Outcome NOTHING = new Outcome(List.of(), List.of(), List.of());

    private final Supplier<OfflineGroup> connect;
    private final String topic;

    public DeadLetterRedriver(Supplier<OfflineGroup> connect, String topic) {
        this.connect = connect;
        this.topic = topic;
    }

    @Override
    public void forEach(Consumer<DeadLetter> action) {
        connected("list its dead letters", true, operation -> {
            operation.scan(action);
            return true;
        });
    }

    @Override
    public Outcome redrive(Predicate<DeadLetter> chosen) {
        return connected("redrive", NOTHING, operation -> operation.redrive(chosen, false));
    }

    @Override
    public Outcome redriveAgain(Predicate<DeadLetter> chosen) {
        return connected("redrive", NOTHING, operation -> operation.redrive(chosen, true));
    }

    private <T> T connected(String doing, T ifNoLetters, Function<Operation, T> action) {
        try (OfflineGroup offline = connect.get()) {
            return offline.context.plainly(doing, () -> {
                TopicDescription letters =
                        offline.kafka.admin.describe(List.of(topic)).get(topic);
                // Members create their dead-letter topic at the first letter.
                if (letters == null
                        && !offline.stateIfPermitted().owner().deadLetterTopic().equals(topic)) {
                    throw new SluiceException("topic '" + topic + "' does not exist");
                }
                return letters == null
                        ? ifNoLetters
                        : offline.kafka.withReader(reader -> action.apply(new Operation(offline, reader, letters)));
            });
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
        return Ranges.Builder.buildAll(offsets);
    }

    /** One listing or redrive, with the connection that was opened for it. */
    private static final class Operation {
        private final OfflineGroup offline;
        private final KafkaConnection kafka;
        private final RangeReader reader;
        private final TopicDescription letters;
        private final Settings settings;

        Operation(OfflineGroup offline, RangeReader reader, TopicDescription letters) {
            this.offline = offline;
            this.reader = reader;
            kafka = offline.kafka;
            this.letters = letters;
            settings = offline.context.settings;
        }

        void scan(Consumer<DeadLetter> action) {
            // A command is removed only after its letters are in the redrive log, so reading in this order misses none.
            Map<Integer, Ranges> commanded = offline.commandsIfPermitted().redrivenLetters(letters.topicId());
            Map<String, State> states = new RedriveLog(kafka).read(letters.topicId(), offline.stateIfPermitted());
            Function<ConsumerRecord<byte[], byte[]>, Optional<DeadLetter>> read =
                    record -> Optional.ofNullable(DeadLetterFormat.read(
                            String.valueOf(settings.name),
                            record,
                            commanded
                                            .getOrDefault(record.partition(), Ranges.EMPTY)
                                            .contains(record.offset())
                                    ? State.SENT
                                    : states.getOrDefault(record.partition() + "-" + record.offset(), State.WAITING)));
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

            List<LetterSummary> summaries = new ArrayList<>();
            scan(letter -> summaries.add(new LetterSummary(
                    letter.id(),
                    letter.record().partition(),
                    letter.record().offset(),
                    new Original(
                            letter.partition(),
                            letter.offset(),
                            digest(letter.record(), DeadLetterFormat.timestamp(letter))),
                    letter.state(),
                    chosen.test(letter))));
            Predicate<LetterSummary> due = summary -> summary.chosen() && (again || summary.state() == State.WAITING);
            Set<Original> present = findInKafka(
                    summaries.stream().filter(due).map(LetterSummary::original).collect(Collectors.toSet()));
            // A crash can leave two letters of one message, and sending either sends both.
            Map<Original, List<LetterSummary>> sending = summaries.stream()
                    .filter(summary -> present.contains(summary.original())
                            && (due.test(summary) || summary.state() == State.WAITING))
                    .collect(Collectors.groupingBy(LetterSummary::original));
            List<Original> oldestFirst = present.stream()
                    .sorted(Comparator.comparingLong(Original::offset))
                    .toList();
            for (int from = 0; from < oldestFirst.size(); from += LETTERS_PER_COMMAND) {
                List<Original> part =
                        oldestFirst.subList(from, Math.min(oldestFirst.size(), from + LETTERS_PER_COMMAND));
                new CommandSender(offline)
                        .send((state, log) -> plan(part, sending, state, again ? CommandLog.NONE : log));
            }
            Predicate<LetterSummary> gone = due.and(summary -> !present.contains(summary.original()));
            Predicate<LetterSummary> sent = due.and(summary -> sending.containsKey(summary.original()));
            return new Outcome(
                    ids(summaries, sent),
                    ids(summaries, sent.or(gone).negate().and(LetterSummary::chosen)),
                    ids(summaries, gone));
        }

        /** Makes the command for these originals. Those that another caller has redriven meanwhile are taken out of the map. */
        private @Nullable Command plan(
                List<Original> originals,
                Map<Original, List<LetterSummary>> sending,
                GroupState state,
                CommandLog log) {
            Map<Integer, Ranges> commanded = log.redrivenLetters(letters.topicId());
            Map<Integer, Ranges.Builder> ids = new HashMap<>();
            Set<Original> left = new HashSet<>();
            for (Original original : originals) {
                List<LetterSummary> its = sending.getOrDefault(original, List.of());
                if (its.stream()
                        .allMatch(letter -> commanded
                                .getOrDefault(letter.partition(), Ranges.EMPTY)
                                .contains(letter.offset()))) {
                    sending.remove(original);
                } else {
                    left.add(original);
                    its.forEach(letter -> ids.computeIfAbsent(letter.partition(), unused -> new Ranges.Builder())
                            .add(letter.offset(), letter.offset() + 1));
                }
            }
            Map<TopicPartition, Ranges> offsets = offsets(left);
            offline.requireCheckpoints(state, offsets.keySet());
            return left.isEmpty()
                    ? null
                    : new Command.Redrive(offsets, letters.topicId(), Ranges.Builder.buildAll(ids));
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
    }
}
