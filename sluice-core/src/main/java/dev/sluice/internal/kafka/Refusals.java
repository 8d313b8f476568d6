package dev.sluice.internal.kafka;

import dev.sluice.internal.engine.Output;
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
 * What Kafka has lately refused to write. A refused record spoils its whole transaction, so the messages are handled again,
 * and this time a record like it fails its own message before it is sent. Thread-safe.
 *
 * <p>Likeness goes by the reason and not by the bytes, because a handler need not emit the same bytes twice, and because
 * many messages often share a flaw.
 */
final class Refusals {
    private static final long MEMORY = TimeUnit.MINUTES.toNanos(1);
    private static final double JITTER = 0.9;

    private interface Likeness {
        boolean test(TopicPartition source, Output output);
    }

    private record Refusal(String topic, Likeness likeness, String why, long at) {
        boolean isOver() {
            return System.nanoTime() - at > MEMORY;
        }
    }

    private final List<Refusal> refusals = new CopyOnWriteArrayList<>();
    private final boolean compressing;

    Refusals(boolean compressing) {
        this.compressing = compressing;
    }

    /** Whether a failure may be the record's own fault. */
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

    void add(TopicPartition source, Output refused, Exception failure, String why) {
        refusals.removeIf(Refusal::isOver);
        refusals.add(new Refusal(refused.record().topic(), likeness(source, refused, failure), why, System.nanoTime()));
    }

    private Likeness likeness(TopicPartition partition, Output refused, Exception failure) {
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

    /** Why Kafka would refuse this output, or null. */
    @Nullable
    String against(TopicPartition source, Output output) {
        for (Refusal refusal : refusals) {
            if (refusal.topic().equals(output.record().topic())
                    && !refusal.isOver()
                    && refusal.likeness().test(source, output)) {
                return refusal.why();
            }
        }
        return null;
    }
}
