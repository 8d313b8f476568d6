package dev.sluice.internal.sim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.history.Sent;
import dev.sluice.internal.sim.Scenario.Feature;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;

/** One partition as Kafka keeps it: with gaps, leader epochs, and a start and an end that both move. */
final class Log {
    static final int LARGEST_VALUE = 900;

    enum Nature {
        PLAIN,
        STUCK,
        /** Always fails. */
        POISON,
        /** Kills the process. */
        KILLER
    }

    /** A record, and the truth about it. A filtered one has no place in the history. */
    static final class Message {
        final ConsumerRecord<byte[], byte[]> record;
        final Sent sent;
        final Nature nature;

        /** It has taken the offset of one that was truncated. */
        boolean rewritten;

        int failures;

        /** An operator has had it dead-lettered, which uses up its attempts. */
        boolean byHand;

        Message(ConsumerRecord<byte[], byte[]> record, Sent sent, Nature nature) {
            this.record = record;
            this.sent = sent;
            this.nature = nature;
        }

        @Override
        public String toString() {
            return sent + " " + nature;
        }
    }

    final TopicPartition id;
    final List<Message> everPublished = new ArrayList<>();

    /** By offset; null for a gap. */
    private final List<Message> slots = new ArrayList<>();

    private final List<Integer> epochStarts = new ArrayList<>(List.of(0));
    private final List<Sent> expired = new ArrayList<>();
    private final World world;
    int start;
    private int endBeforeTruncation;
    boolean lossReported;
    int seeks;

    Log(World world, int partition) {
        this.world = world;
        id = new TopicPartition("orders", partition);
    }

    int end() {
        return slots.size();
    }

    Message at(long offset) {
        return slots.get((int) offset);
    }

    Message of(byte[] value) {
        return everPublished.get(ByteBuffer.wrap(value).getInt());
    }

    int epochAt(long offset) {
        int epoch = epochStarts.size() - 1;
        while (epochStarts.get(epoch) > offset) {
            epoch--;
        }
        return epoch;
    }

    long endOfEpoch(int epoch) {
        return epoch >= 0 && epoch + 1 < epochStarts.size() ? epochStarts.get(epoch + 1) : Long.MAX_VALUE;
    }

    void publish() {
        Scenario scenario = world.scenario;
        int number = world.chance(0.3) ? 0 : world.random.nextInt(scenario.keys);
        String key = world.chance(0.05) ? null : "k" + number;
        byte[] value = ByteBuffer.allocate(world.chance(0.05) ? LARGEST_VALUE : 20)
                .putInt(everPublished.size())
                .array();
        var record = new ConsumerRecord<>(
                id.topic(),
                id.partition(),
                end(),
                world.wall(),
                TimestampType.CREATE_TIME,
                0,
                0,
                key == null ? null : key.getBytes(UTF_8),
                value,
                new RecordHeaders(),
                Optional.of(epochStarts.size() - 1));
        boolean filtered = scenario.has(Feature.FILTER) && world.chance(0.3);
        Sent sent = filtered ? null : world.history.published(id.partition(), end(), orderingKey(key, number));
        Message message = new Message(record, sent, nature(key));
        message.rewritten = end() < endBeforeTruncation;
        everPublished.add(message);
        slots.add(message);
        while (scenario.has(Feature.MARKERS) && world.chance(0.3)) {
            world.reach(Coverage.MARKER);
            slots.add(null);
        }
    }

    private String orderingKey(String key, int number) {
        return switch (world.scenario.order) {
            case KEY -> key;
            case PARTITION -> "";
            case FUNCTION -> "tenant" + number % 3;
            case NONE -> null;
        };
    }

    private Nature nature(String key) {
        if (world.scenario.has(Feature.KILLERS) && world.chance(2.0 / world.scenario.messages)) {
            return Nature.KILLER;
        }
        if (world.scenario.has(Feature.DEAD_LETTERS) && world.chance(0.03)) {
            return Nature.POISON;
        }
        return id.partition() != 1 && ("k0".equals(key) || "k7".equals(key)) ? Nature.STUCK : Nature.PLAIN;
    }

    void compact() {
        for (int offset = start; offset < end() - 1; offset++) {
            if (world.chance(0.1)) {
                Sent sent = remove(offset);
                world.reachIf(sent != null && !sent.isSettled(), Coverage.COMPACTED_UNACKED);
            }
        }
    }

    void expire() {
        for (int to = world.random.nextInt(start, (start + end()) / 2 + 1); start < to; start++) {
            Sent sent = remove(start);
            if (sent != null) {
                expired.add(sent);
            }
        }
        world.trace("retention", id, start);
    }

    /** Those that retention removed and that were never settled. */
    List<Sent> expiredUnacked() {
        return expired.stream().filter(sent -> !sent.isSettled()).toList();
    }

    /** A new leader takes over. Once in a run it lacks the end of the log, though never the very first record. */
    void elect() {
        if (endBeforeTruncation == 0 && end() > 1 && world.chance(0.6)) {
            endBeforeTruncation = end();
            for (int to = world.random.nextInt(1, end()); end() > to; slots.remove(end() - 1)) {
                remove(end() - 1);
            }
            epochStarts.replaceAll(first -> Math.min(first, end()));
        }
        epochStarts.add(end());
        world.trace("new leader", id, epochStarts);
    }

    /** Whether the log is still shorter than it has been. */
    boolean isShrunken() {
        return end() < endBeforeTruncation;
    }

    private Sent remove(int offset) {
        Message message = slots.set(offset, null);
        if (message == null || message.sent == null) {
            return null;
        }
        world.trace("removed", message);
        world.history.removed(message.sent);
        return message.sent;
    }
}
