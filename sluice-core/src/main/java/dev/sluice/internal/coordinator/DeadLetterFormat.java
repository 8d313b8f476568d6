package dev.sluice.internal.coordinator;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.DeadLetter;
import dev.sluice.spi.LetterContent;
import dev.sluice.spi.LetterParts;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/** The headers that say where a dead letter came from. A letter of a letter has two sets, and the last one counts. */
public final class DeadLetterFormat {
    private static final String PREFIX = "sluice.";

    private DeadLetterFormat() {}

    public static List<Header> headers(
            String subscription, ConsumerRecord<byte[], byte[]> record, int attempts, String error) {
        return List.of(
                header("subscription", subscription),
                header("topic", record.topic()),
                header("partition", record.partition()),
                header("offset", record.offset()),
                header("timestamp", record.timestamp()),
                header("attempts", attempts),
                header("error", error));
    }

    /** Returns the letter of this record, ready to be written. */
    public static LetterParts parts(
            String subscription, ConsumerRecord<byte[], byte[]> record, int attempts, String error) {
        return new LetterParts(
                new LetterContent(
                        record.key(), record.value(), List.of(record.headers().toArray())),
                headers(subscription, record, attempts, error));
    }

    private static Header header(String name, Object value) {
        return new RecordHeader(PREFIX + name, value.toString().getBytes(UTF_8));
    }

    /** Null unless the record is a letter of this subscription. */
    public static @Nullable DeadLetter read(
            String subscription, ConsumerRecord<byte[], byte[]> record, DeadLetter.State state) {
        if (!text(record, "subscription").equals(subscription)) {
            return null;
        }
        try {
            return new DeadLetter(
                    record,
                    new TopicPartition(text(record, "topic"), Integer.parseInt(text(record, "partition"))),
                    Long.parseLong(text(record, "offset")),
                    Integer.parseInt(text(record, "attempts")),
                    text(record, "error"),
                    state);
        } catch (NumberFormatException notOurs) {
            return null;
        }
    }

    /** The original's, as written. */
    public static String timestamp(DeadLetter letter) {
        return text(letter.record(), "timestamp");
    }

    private static String text(ConsumerRecord<byte[], byte[]> record, String name) {
        Header header = record.headers().lastHeader(PREFIX + name);
        return header == null || header.value() == null ? "" : new String(header.value(), UTF_8);
    }
}
