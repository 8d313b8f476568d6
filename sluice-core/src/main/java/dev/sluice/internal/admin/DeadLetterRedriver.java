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
 * Lists dead letters, and makes their originals unacked again. A letter is marked as begun, then the ledger is committed,
 * then it is marked as sent. A crash in between leaves it in doubt, so it is neither lost from sight nor sent twice unasked.
 */
public final class DeadLetterRedriver implements DeadLetterQueue {
    /** With a digest of its content, since an offset may belong to another record in a topic that was made anew. */
    private record Original(TopicPartition partition, long offset, long digest) {}

    /** A letter without its payload. */
    private record Stub(String id, Original original, State state, boolean chosen) {}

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
        visit("list its dead letters", visit -> visit.scan(action));
    }

    @Override
    public Outcome redrive(Predicate<DeadLetter> chosen) {
        return visit("redrive", visit -> visit.redrive(chosen, false));
    }

    @Override
    public Outcome redriveAgain(Predicate<DeadLetter> chosen) {
        return visit("redrive", visit -> visit.redrive(chosen, true));
    }

    private <T> T visit(String doing, Function<Visit, T> action) {
        try (OfflineGroup offline = new OfflineGroup(settings);
                RangeReader reader = offline.kafka.newRangeReader()) {
            return offline.context.plainly(doing, () -> action.apply(new Visit(offline, reader)));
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

    /** One call, with its connection. */
    private final class Visit {
        private final OfflineGroup offline;
        private final KafkaConnection kafka;
        private final RangeReader reader;
        private final TopicDescription letters;
        private final RedriveLog log;

        Visit(OfflineGroup offline, RangeReader reader) {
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

        Visit scan(Consumer<DeadLetter> action) {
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
            return this;
        }

        Outcome redrive(Predicate<DeadLetter> chosen, boolean again) {
            if (!kafka.admin.members(group).isEmpty()) {
                throw new SluiceException("its group has members; stop them, redrive, and start them again");
            }
            List<Stub> stubs = new ArrayList<>();
            scan(letter -> stubs.add(new Stub(
                    letter.id(),
                    new Original(
                            letter.partition(),
                            letter.offset(),
                            digest(letter.record(), DeadLetterFormat.timestamp(letter))),
                    letter.state(),
                    chosen.test(letter))));
            Predicate<Stub> due = stub -> stub.chosen() && (again || stub.state() == State.WAITING);
            Set<Original> present =
                    present(stubs.stream().filter(due).map(Stub::original).collect(Collectors.toSet()));
            if (!present.isEmpty()) {
                // A crash can leave two letters of one message, and sending either sends both.
                send(
                        offsets(present),
                        stubs.stream()
                                .filter(stub -> present.contains(stub.original())
                                        && (due.test(stub) || stub.state() == State.WAITING))
                                .toList());
            }
            return new Outcome(
                    ids(stubs, due.and(stub -> present.contains(stub.original()))),
                    ids(stubs, due.negate().and(Stub::chosen)),
                    ids(stubs, due.and(stub -> !present.contains(stub.original()))));
        }

        private static List<String> ids(List<Stub> stubs, Predicate<Stub> which) {
            return stubs.stream().filter(which).map(Stub::id).toList();
        }

        /** Those that the log still holds, and that the subscription would hand out. */
        private Set<Original> present(Set<Original> wanted) {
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

        private void send(Map<TopicPartition, Ranges> offsets, List<Stub> stubs) {
            mark(stubs, stub -> State.IN_DOUBT);
            boolean committing = false;
            try {
                Map<TopicPartition, Checkpoint> revived = revived(offsets);
                committing = true;
                offline.commit(revived);
            } catch (RuntimeException e) {
                if (!committing || e.getCause() instanceof UnknownMemberIdException) {
                    mark(stubs, Stub::state);
                }
                throw e;
            }
            mark(stubs, stub -> State.SENT);
        }

        private void mark(List<Stub> stubs, Function<Stub, State> state) {
            log.write(stubs.stream().collect(Collectors.toMap(Stub::id, state)));
        }

        private Map<TopicPartition, Checkpoint> revived(Map<TopicPartition, Ranges> offsets) {
            Map<TopicPartition, OffsetAndMetadata> commits = kafka.admin.committed(group);
            CheckpointLoader.Loaded loaded =
                    CheckpointLoader.asStored(kafka.context).load(offsets.keySet(), commits);
            Map<TopicPartition, Checkpoint> revived = new HashMap<>();
            offsets.forEach((partition, ranges) -> {
                Checkpoint checkpoint = loaded.checkpoints().get(partition);
                if (checkpoint == null || (!commits.containsKey(partition) && settings.origin == null)) {
                    throw new SluiceException("in " + partition + " "
                            + loaded.halted().getOrDefault(partition, "it has no committed position"));
                }
                revived.put(partition, checkpoint.withRedriven(ranges));
            });
            return revived;
        }
    }
}
