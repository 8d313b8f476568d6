package dev.sluice.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.DeadLetter;
import dev.sluice.internal.coordinator.DeadLetterFormat;
import dev.sluice.spi.LetterContent;
import dev.sluice.spi.LetterParts;
import dev.sluice.spi.RangeReader;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeaders;

/**
 * Joins the dead letters that were written as {@link LetterParts}. During a scan it keeps only the positions of the
 * parts, because they are large and may lie far apart.
 */
final class DeadLetterAssembler {
    private static final Pattern BYTE_RANGE = Pattern.compile("(\\d{1,9})-(\\d{1,9})/(\\d{1,9})");

    private record LetterId(TopicPartition partition, long offset, String timestamp, int total) {}

    private record Part(TopicPartition partition, long offset, long written, int to) {}

    /** Each letter's parts, by their first byte. A part that was written again replaces the earlier one. */
    private final Map<LetterId, Map<Integer, Part>> parts = new LinkedHashMap<>();

    /** Remembers the record if it is a part. Returns false if it is a whole letter. */
    boolean add(DeadLetter letter) {
        ConsumerRecord<byte[], byte[]> record = letter.record();
        Header[] headers = record.headers().toArray();
        Header last = headers[headers.length - 1];
        if (!last.key().equals(LetterParts.HEADER) || last.value() == null) {
            return false;
        }
        Matcher range = BYTE_RANGE.matcher(new String(last.value(), UTF_8));
        if (!range.matches()) {
            return false;
        }
        int from = Integer.parseInt(range.group(1));
        int to = Integer.parseInt(range.group(2));
        if (from >= to) {
            return false;
        }
        LetterId id = new LetterId(
                letter.partition(),
                letter.offset(),
                DeadLetterFormat.timestamp(letter),
                Integer.parseInt(range.group(3)));
        parts.computeIfAbsent(id, unused -> new HashMap<>())
                .merge(
                        from,
                        new Part(
                                new TopicPartition(record.topic(), record.partition()),
                                record.offset(),
                                record.timestamp(),
                                to),
                        (one, other) -> one.written() > other.written() ? one : other);
        return true;
    }

    /** Joins each letter whose parts are all there, and gives it to the action with the offset of its first part. */
    void forEach(RangeReader reader, Consumer<ConsumerRecord<byte[], byte[]>> action) {
        parts.forEach((id, byStart) -> {
            List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
            for (int next = 0; next < id.total(); ) {
                Part part = byStart.get(next);
                if (part == null) {
                    return;
                }
                var record = reader.first(part.partition(), part.offset(), part.offset() + 1);
                if (record.isEmpty()) {
                    return;
                }
                records.add(record.get());
                next = part.to();
            }
            if (!records.isEmpty()) {
                joined(records).ifPresent(action);
            }
        });
    }

    private static Optional<ConsumerRecord<byte[], byte[]>> joined(List<ConsumerRecord<byte[], byte[]>> records) {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        for (ConsumerRecord<byte[], byte[]> record : records) {
            if (record.value() != null) {
                packed.writeBytes(record.value());
            }
        }
        return LetterContent.unpack(packed.toByteArray()).map(content -> whole(content, records.get(0)));
    }

    private static ConsumerRecord<byte[], byte[]> whole(LetterContent content, ConsumerRecord<byte[], byte[]> first) {
        List<Header> partHeaders = Arrays.asList(first.headers().toArray());
        List<Header> headers = new ArrayList<>(content.headers);
        headers.addAll(partHeaders.subList(0, partHeaders.size() - 1));
        return new ConsumerRecord<>(
                first.topic(),
                first.partition(),
                first.offset(),
                first.timestamp(),
                first.timestampType(),
                content.key == null ? -1 : content.key.length,
                content.value == null ? -1 : content.value.length,
                content.key,
                content.value,
                new RecordHeaders(headers),
                Optional.empty());
    }
}
