package dev.sluice.internal.kafka;

import dev.sluice.internal.engine.OutputRecord;
import dev.sluice.internal.port.TransactionClient.Refusal;
import dev.sluice.spi.KafkaErrors;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/**
 * Remembers which output records Kafka has lately refused. A refused record aborts its whole transaction, so the
 * messages are handled again, and this time a similar record fails its own message before it is sent. Thread-safe.
 *
 * <p>Records are similar if Kafka would refuse them for the same reason. Their bytes are not compared, because a
 * handler need not emit the same bytes twice, and because many messages often share a flaw.
 */
final class RefusedRecords {
    private static final long LIFETIME = TimeUnit.MINUTES.toNanos(1);
    private static final double SIZE_TOLERANCE = 0.9;

    private interface OutputMatcher {
        boolean test(TopicPartition source, OutputRecord output);
    }

    private record Entry(String topic, OutputMatcher matcher, Refusal refusal, long at) {
        boolean hasExpired() {
            return System.nanoTime() - at > LIFETIME;
        }
    }

    private final List<Entry> refusals = new CopyOnWriteArrayList<>();
    private final boolean compressing;

    RefusedRecords(boolean compressing) {
        this.compressing = compressing;
    }

    /** Says whether a failure may be the record's own fault. */
    static boolean mayBeFaultOf(ProducerRecord<byte[], byte[]> record, Exception failure) {
        return KafkaErrors.isTooLarge(failure)
                || failure instanceof InvalidRecordException
                || failure instanceof InvalidTimestampException
                || failure instanceof InvalidTopicException
                || (failure instanceof TopicAuthorizationException denied
                        && denied.unauthorizedTopics().contains(record.topic()));
    }

    void add(TopicPartition source, OutputRecord refused, Exception failure, String why) {
        refusals.removeIf(Entry::hasExpired);
        String topic = refused.record().topic();
        Refusal refusal = new Refusal(
                "Kafka refuses such an output for '" + topic + "': " + why, KafkaErrors.isTooLarge(failure));
        refusals.add(new Entry(topic, matcher(source, refused, failure), refusal, System.nanoTime()));
    }

    private OutputMatcher matcher(TopicPartition partition, OutputRecord refused, Exception failure) {
        long cause = refused.cause();
        OutputMatcher sameMessage = (source, output) -> output.cause() == cause && source.equals(partition);
        if (KafkaErrors.isTooLarge(failure)) {
            long size = refused.size();
            return (source, output) -> sameMessage.test(source, output)
                    ? output.size() >= SIZE_TOLERANCE * size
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
    Refusal find(TopicPartition source, OutputRecord output) {
        for (Entry entry : refusals) {
            if (entry.topic().equals(output.record().topic())
                    && !entry.hasExpired()
                    && entry.matcher().test(source, output)) {
                return entry.refusal();
            }
        }
        return null;
    }
}
