package dev.sluice.internal.kafka;

import dev.sluice.internal.engine.OutputRecord;
import dev.sluice.internal.port.TransactionClient.Refusal;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/**
 * Remembers which records Kafka has lately refused to write. A refused record spoils its whole transaction, so the messages are handled again,
 * and this time a record like it fails its own message before it is sent. Thread-safe.
 *
 * <p>Likeness goes by the reason and not by the bytes, because a handler need not emit the same bytes twice, and because
 * many messages often share a flaw.
 */
final class RefusedRecords {
    private static final long MEMORY = TimeUnit.MINUTES.toNanos(1);
    private static final double JITTER = 0.9;

    private interface Likeness {
        boolean test(TopicPartition source, OutputRecord output);
    }

    private record Known(String topic, Likeness likeness, Refusal refusal, long at) {
        boolean isOver() {
            return System.nanoTime() - at > MEMORY;
        }
    }

    private final List<Known> refusals = new CopyOnWriteArrayList<>();
    private final boolean compressing;

    RefusedRecords(boolean compressing) {
        this.compressing = compressing;
    }

    /** Says whether a failure may be the record's own fault. */
    static boolean isOfTheRecord(ProducerRecord<byte[], byte[]> record, Exception failure) {
        return isTooLarge(failure)
                || failure instanceof InvalidRecordException
                || failure instanceof InvalidTimestampException
                || failure instanceof InvalidTopicException
                || (failure instanceof TopicAuthorizationException denied
                        && denied.unauthorizedTopics().contains(record.topic()));
    }

    private static boolean isTooLarge(Exception failure) {
        return failure instanceof RecordTooLargeException || failure instanceof RecordBatchTooLargeException;
    }

    void add(TopicPartition source, OutputRecord refused, Exception failure, String why) {
        refusals.removeIf(Known::isOver);
        String topic = refused.record().topic();
        Refusal refusal = new Refusal("Kafka refuses such an output for '" + topic + "': " + why, isTooLarge(failure));
        refusals.add(new Known(topic, likeness(source, refused, failure), refusal, System.nanoTime()));
    }

    private Likeness likeness(TopicPartition partition, OutputRecord refused, Exception failure) {
        long cause = refused.cause();
        Likeness sameMessage = (source, output) -> output.cause() == cause && source.equals(partition);
        if (isTooLarge(failure)) {
            long size = refused.size();
            return (source, output) -> sameMessage.test(source, output)
                    ? output.size() >= JITTER * size
                    : !compressing && output.size() >= size;
        }
        // When a batch has several bad records, only the text tells what is wrong with each.
        String text = String.valueOf(failure.getMessage());
        if (failure instanceof InvalidTimestampException || text.startsWith("Timestamp ")) {
            long time = time(refused.record());
            int direction = Long.compare(time, System.currentTimeMillis());
            return (source, output) -> sameMessage.test(source, output)
                    || (output.record().timestamp() != null && Long.compare(time(output.record()), time) != -direction);
        }
        if (failure instanceof InvalidRecordException) {
            return text.contains("without key")
                    ? (source, output) -> output.record().key() == null
                    : sameMessage;
        }
        return (source, output) -> true;
    }

    private static long time(ProducerRecord<byte[], byte[]> record) {
        return record.timestamp() == null ? System.currentTimeMillis() : record.timestamp();
    }

    /** Returns why Kafka would refuse this output, or null. */
    @Nullable
    Refusal against(TopicPartition source, OutputRecord output) {
        for (Known known : refusals) {
            if (known.topic().equals(output.record().topic())
                    && !known.isOver()
                    && known.likeness().test(source, output)) {
                return known.refusal();
            }
        }
        return null;
    }
}
