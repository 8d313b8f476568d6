package dev.sluice.bench.soak;

import dev.sluice.CommandPendingException;
import dev.sluice.Position;
import dev.sluice.Sluice;
import dev.sluice.SluiceAdmin;
import dev.sluice.SluiceException;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.bench.soak.Event.Kind;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.IntegerSerializer;

/**
 * Commands subscriptions while the faults go on. They are transactional and have topics of their own, so each output shows one delivery:
 * a command that took effect twice leaves an output too many, and one that took no effect leaves one too few.
 */
final class Operator implements AutoCloseable {
    /** Two for each partition. The first one fails until it has been dead-lettered. */
    private static final int MESSAGES_PER_CYCLE = 2 * Load.PARTITIONS;

    private static final Duration WATCH_PAUSE = Duration.ofSeconds(1);

    private final String kafka;
    private final Path repaired;
    private final Referee referee;
    private final SluiceAdmin admin;
    private final KafkaProducer<Integer, Integer> producer;

    /** @param repaired an empty folder, in which a file tells the members that a message no longer fails */
    Operator(String kafka, Path repaired, Referee referee) {
        this.kafka = kafka;
        this.repaired = repaired;
        this.referee = referee;
        admin = Sluice.admin(
                Map.of("bootstrap.servers", kafka, "default.api.timeout.ms", (int) Fleet.PATIENCE.toMillis()));
        producer = Load.producer(kafka);
    }

    /** The subscription's name, and its topic's. */
    static String name(Group group) {
        return group.name() + "-commanded";
    }

    static String outputs(Group group) {
        return name(group) + "-outputs";
    }

    static String letters(Group group) {
        return name(group) + "-letters";
    }

    /** Starts one member of a commanded subscription. */
    static Subscriber start(Subscription<Integer, Integer> subscription, Group group, Path repaired) {
        return subscription
                .topics(name(group))
                .deadLetter(letters(group), Integer.MAX_VALUE)
                .startTransactional(new IntegerSerializer(), new IntegerSerializer(), (message, output) -> {
                    int key = Objects.requireNonNull(message.key());
                    if (key % MESSAGES_PER_CYCLE == 0 && !Files.exists(repaired.resolve(name(group) + key))) {
                        throw new IllegalStateException("the soak fails this message until it is redriven");
                    }
                    output.emit(outputs(group), key, key);
                });
    }

    /** Gives each group a cycle in turn, at least once. A command that goes wrong is recorded as a breakdown, and ends the work. */
    void run(List<Group> groups, BooleanSupplier running) throws Exception {
        for (int turn = 0; turn < groups.size() || running.getAsBoolean(); turn++) {
            Group group = groups.get(turn % groups.size());
            try (var cycle = new Cycle(group, turn / groups.size())) {
                cycle.run();
            } catch (SluiceException | IllegalStateException e) {
                referee.history.add(Kind.BROKE, group.name(), "a command went wrong: " + e);
                return;
            }
        }
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
        admin.close();
    }

    /** Pauses, publishes, resumes, dead-letters the first message, redrives it, and seeks back over them all. */
    private final class Cycle implements AutoCloseable {
        private final Group group;
        private final String name;
        private final int firstKey;
        private final long firstOffset;
        private final KafkaConsumer<Integer, Integer> reader = Load.committedReader(kafka);
        private final Map<Integer, Integer> outputs = new TreeMap<>();

        Cycle(Group group, int number) {
            this.group = group;
            name = name(group);
            firstKey = number * MESSAGES_PER_CYCLE;
            firstOffset = firstKey / Load.PARTITIONS;
            var partition = new TopicPartition(outputs(group), 0);
            reader.assign(List.of(partition));
            reader.seek(partition, 0);
        }

        void run() throws Exception {
            command("pause", () -> admin.pause(name));
            for (int key = firstKey; key < firstKey + MESSAGES_PER_CYCLE; key++) {
                producer.send(new ProducerRecord<>(name, key % Load.PARTITIONS, key, key))
                        .get();
            }
            Thread.sleep(WATCH_PAUSE.toMillis());
            expect("the pause", 0, 0);
            command("resume", () -> admin.resume(name));
            expect("the resume", 0, 1);
            command("dead-letter", () -> admin.deadLetter(name, new TopicPartition(name, 0), firstOffset));
            Files.createFile(repaired.resolve(name + firstKey));
            command("redrive", () -> {
                var sent = admin.deadLetters(name, letters(group))
                        .redrive(letter -> true)
                        .sent();
                if (sent.size() != 1) {
                    throw new IllegalStateException("the redrive sent " + sent + ", and not the one new letter");
                }
            });
            expect("the redrive", 1, 1);
            command("seek", () -> admin.seek(name, Position.offset(firstOffset)));
            expect("the seek", 2, 2);
        }

        /** A refused command has changed nothing, so it is given again. That would show if it had changed something. */
        private void command(String kind, Runnable command) throws InterruptedException {
            long began = System.nanoTime();
            while (true) {
                try {
                    command.run();
                    referee.history.add(Kind.NOTE, name, kind + " confirmed");
                    referee.commands.increment();
                    return;
                } catch (SluiceException e) {
                    if (e instanceof CommandPendingException || isLate(began)) {
                        throw e;
                    }
                    referee.history.add(Kind.NOTE, name, kind + " refused: " + e.getMessage());
                    Thread.sleep(200);
                }
            }
        }

        /** Waits until the cycle's first message and its others have these numbers of outputs, and those of earlier cycles two each. */
        private void expect(String after, int ofFirst, int ofOthers) {
            Map<Integer, Integer> expected = new TreeMap<>();
            for (int key = 0; key < firstKey + MESSAGES_PER_CYCLE; key++) {
                expected.put(key, key < firstKey ? 2 : key == firstKey ? ofFirst : ofOthers);
                outputs.putIfAbsent(key, 0);
            }
            long began = System.nanoTime();
            do {
                reader.poll(Duration.ofMillis(100)).forEach(record -> outputs.merge(record.key(), 1, Integer::sum));
                if (isLate(began)
                        || outputs.entrySet().stream()
                                .anyMatch(each -> each.getValue() > expected.getOrDefault(each.getKey(), 0))) {
                    throw new IllegalStateException(
                            "after " + after + " the outputs by key are " + outputs + ", and not " + expected);
                }
            } while (!outputs.equals(expected)
                    || reader.assignment().stream()
                            .anyMatch(id -> reader.currentLag(id).orElse(1) > 0));
        }

        private static boolean isLate(long began) {
            return System.nanoTime() - began > Fleet.PATIENCE.toNanos();
        }

        @Override
        public void close() {
            reader.close();
        }
    }
}
