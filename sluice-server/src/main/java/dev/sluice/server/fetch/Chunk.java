package dev.sluice.server.fetch;

import com.google.common.collect.Lists;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.header.Header;

/**
 * The records of one partition at offsets {@code [from, next)}, decoded once for every subscription that reads them. It has none where
 * those offsets hold only transaction markers or aborted records. Thread-safe.
 */
final class Chunk {
    /** About what a decoded record takes beside its bytes, and a header beside its own. */
    private static final long RECORD_OVERHEAD = 200;

    private static final long HEADER_OVERHEAD = 100;

    final long from;
    final long next;
    final Uuid topicId;
    final List<ConsumerRecord<byte[], byte[]>> records;
    final long fetchedAt = System.nanoTime();

    /** A leader epoch under which Kafka is known to hold everything before {@link #from}, or -1. */
    private final int epochBefore;

    /** The heap of all records before each index. */
    private final long[] bytesBefore;

    Chunk(long from, long next, int epochBefore, Uuid topicId, List<ConsumerRecord<byte[], byte[]>> records) {
        this.from = from;
        this.next = next;
        this.epochBefore = epochBefore;
        this.topicId = topicId;
        this.records = records;
        bytesBefore = new long[records.size() + 1];
        for (int i = 0; i < records.size(); i++) {
            bytesBefore[i + 1] = bytesBefore[i] + heapOf(records.get(i));
        }
    }

    /** Reading a header decodes it, which must be over before several threads see the record. */
    private static long heapOf(ConsumerRecord<byte[], byte[]> record) {
        long bytes =
                RECORD_OVERHEAD + Math.max(0, record.serializedKeySize()) + Math.max(0, record.serializedValueSize());
        for (Header header : record.headers()) {
            byte[] value = header.value();
            bytes += HEADER_OVERHEAD + header.key().length() + (value == null ? 0 : value.length);
        }
        return bytes;
    }

    long bytes() {
        return RECORD_OVERHEAD + bytesBefore[records.size()];
    }

    long bytes(int first, int end) {
        return bytesBefore[end] - bytesBefore[first];
    }

    /** Returns the index of the first record at this offset or a later one. */
    int indexOf(long offset) {
        int found =
                offset <= from ? 0 : Collections.binarySearch(Lists.transform(records, ConsumerRecord::offset), offset);
        return found < 0 ? -found - 1 : found;
    }

    /** Returns the end of the longest run from this index that takes at most so many bytes. */
    int endWithin(int first, long bytes) {
        int found =
                Arrays.binarySearch(bytesBefore, first, bytesBefore.length, bytesBefore[first] + Math.max(0, bytes));
        return found < 0 ? -found - 2 : found;
    }

    /** Returns the leader epoch of the record before this index, or -1 if that is not known. */
    int epochBefore(int index) {
        return index == 0 ? epochBefore : records.get(index - 1).leaderEpoch().orElse(-1);
    }

    /**
     * Says whether a reader can go on here that has read up to this offset under this epoch. If a later leader wrote what comes before, the
     * log may have been truncated, and only Kafka can tell.
     */
    boolean continues(long offset, int epoch) {
        if (offset < from || offset >= next) {
            return false;
        }
        int index = indexOf(offset);
        // Epochs never fall along a log, so the next record can vouch for the one before it.
        return epoch < 0
                || isWithin(epochBefore(index), epoch)
                || (index < records.size() && isWithin(epochBefore(index + 1), epoch));
    }

    static boolean isWithin(int epoch, int latest) {
        return epoch >= 0 && epoch <= latest;
    }
}
