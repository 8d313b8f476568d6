package dev.sluice.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.Uuid;

/**
 * A subscription's command topic, as far as it has been read. A command's number is its offset.
 *
 * @param id tells this topic from an earlier one of its name; zero if there is none
 * @param entries oldest first
 */
public record CommandLog(long id, long end, List<Entry> entries) {
    public static final CommandLog NONE = new CommandLog(0, 0, List.of());

    /** One command. A later record with the same key replaces or removes it, as compaction will. */
    public record Entry(long number, String key, long timestamp, Command command) {}

    /** Returns the log of a topic of which nothing has been read. */
    public static CommandLog of(Uuid topicId) {
        return new CommandLog(topicId.getLeastSignificantBits() | 1, 0, List.of());
    }

    /** Returns this log with the records that follow it, up to a new end. */
    public CommandLog with(List<ConsumerRecord<byte[], byte[]>> records, long newEnd) {
        Map<String, Entry> byKey = new LinkedHashMap<>();
        entries.forEach(entry -> byKey.put(entry.key(), entry));
        for (ConsumerRecord<byte[], byte[]> record : records) {
            String key = record.key() == null ? "" : new String(record.key(), UTF_8);
            Command command = record.value() == null ? null : CommandFormat.read(record.value(), id, record.offset());
            byKey.remove(key);
            if (command != null) {
                byKey.put(key, new Entry(record.offset(), key, record.timestamp(), command));
            }
        }
        return new CommandLog(id, newEnd, List.copyOf(byKey.values()));
    }

    /** Returns the commands with this number or a later one. */
    List<Entry> from(long number) {
        return entries.stream().filter(entry -> entry.number() >= number).toList();
    }

    public boolean isPaused() {
        return entries.stream().anyMatch(entry -> entry.command() instanceof Command.Pause pause && pause.paused());
    }

    /** Returns the offsets of the redriven letters in this dead-letter topic, by partition. */
    public Map<Integer, Ranges> redrivenLetters(Uuid letterTopic) {
        Map<Integer, Ranges.Builder> letters = new HashMap<>();
        for (Entry entry : entries) {
            if (entry.command() instanceof Command.Redrive redrive
                    && redrive.letterTopic().equals(letterTopic)) {
                redrive.letters()
                        .forEach((partition, offsets) -> letters.computeIfAbsent(
                                        partition, unused -> new Ranges.Builder())
                                .add(offsets, 0, Long.MAX_VALUE));
            }
        }
        return Ranges.Builder.buildAll(letters);
    }
}
