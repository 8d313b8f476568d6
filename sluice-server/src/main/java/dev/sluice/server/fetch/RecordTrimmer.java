package dev.sluice.server.fetch;

import com.google.protobuf.CodedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.message.FetchResponseData.AbortedTransaction;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.internals.BufferSupplier;

/**
 * Finds what one response's records will take once they are decoded, without decoding them, and cuts off those beyond a
 * limit. What is cut off is fetched again.
 */
final class RecordTrimmer {
    /** A header of two bytes becomes several objects. */
    private static final int HEADER_OVERHEAD = 200;

    private static final int RECORD_OVERHEAD = 400;

    /** Batches from before Kafka 0.11 are not looked into, and count this many times. */
    private static final int LEGACY_FACTOR = 4;

    private final long maxBytes;
    private final long maxRecordBytes;
    private final int maxPollRecords;
    private long payloadBytes;
    private long copiedBytes;
    private long records;

    /**
     * @param maxBytes the limit, which only the first record may pass
     * @param maxPollRecords how many records are decoded at a time
     */
    RecordTrimmer(long maxBytes, long maxRecordBytes, int maxPollRecords) {
        this.maxBytes = maxBytes;
        this.maxRecordBytes = maxRecordBytes;
        this.maxPollRecords = maxPollRecords;
    }

    /** The most that a poll can decode from what was kept. */
    long decodedBytes() {
        return payloadBytes + Math.min(records, maxPollRecords) * RECORD_OVERHEAD;
    }

    /** What the suppliers of {@link #trim} allocate, and what the consumer decompresses into. */
    long copiedBytes() {
        return copiedBytes;
    }

    /**
     * Returns a way to get the records to keep of one partition. It allocates, so reserve the memory first.
     *
     * @param from the offset that was fetched, which may lie inside the first batch
     * @param aborted the transactions that the consumer will step over without decoding them
     * @throws KafkaException if the record at that offset cannot be read, or is too large
     */
    Supplier<MemoryRecords> trim(MemoryRecords fetched, long from, List<AbortedTransaction> aborted) {
        List<AbortedTransaction> unended = new ArrayList<>(aborted);
        int keptBytes = 0;
        long largest = 0;
        for (RecordBatch batch : fetched.batches()) {
            if (isAborted(batch, unended)) {
                keptBytes += batch.sizeInBytes();
                continue;
            }
            if (batch instanceof DefaultRecordBatch modern) {
                Span span =
                        new Span(modern, fetched.buffer().slice(keptBytes, batch.sizeInBytes()), from, keptBytes == 0);
                if (!span.isWhole && keptBytes > 0) {
                    break;
                }
                payloadBytes += span.weight;
                records += span.count;
                if (!span.isWhole) {
                    copiedBytes += span.bytes;
                    return span::copy;
                }
                largest = Math.max(largest, batch.isCompressed() ? span.largest : 0);
            } else {
                payloadBytes += (long) batch.sizeInBytes() * LEGACY_FACTOR;
            }
            keptBytes += batch.sizeInBytes();
        }
        copiedBytes += largest;
        // A response that holds less than one batch is left for the consumer to report.
        MemoryRecords kept = keptBytes == 0 ? fetched : fetched.slice(0, keptBytes);
        return () -> kept;
    }

    /** A transaction lasts from its first offset to its producer's next marker, at which it leaves the list. */
    private static boolean isAborted(RecordBatch batch, List<AbortedTransaction> unended) {
        if (unended.isEmpty() || !batch.isTransactional()) {
            return false;
        }
        Predicate<AbortedTransaction> holdsBatch =
                aborted -> aborted.producerId() == batch.producerId() && aborted.firstOffset() <= batch.lastOffset();
        return batch.isControlBatch()
                ? unended.removeIf(holdsBatch)
                : unended.stream().anyMatch(holdsBatch);
    }

    /** The records of a batch, from the fetched offset on, that are within the limit. */
    private final class Span {
        private final DefaultRecordBatch batch;
        private boolean isWhole = true;
        private long skippedBytes;
        private int bytes;
        private long weight;
        private long largest;
        private int count;

        /** Negative while the span ends before its first record. */
        private int lastOffsetDelta = -1;

        Span(DefaultRecordBatch batch, ByteBuffer encoded, long from, boolean isFirst) {
            this.batch = batch;
            try {
                if (batch.isCompressed()) {
                    try (InputStream decompressed = batch.recordInputStream(BufferSupplier.NO_CACHING)) {
                        measure(CodedInputStream.newInstance(decompressed), from, isFirst);
                    }
                } else {
                    measure(
                            CodedInputStream.newInstance(encoded.position(DefaultRecordBatch.RECORD_BATCH_OVERHEAD)),
                            from,
                            isFirst);
                }
            } catch (IOException e) {
                isWhole = false;
                if (isFirst) {
                    throw unreadable(e);
                }
            }
        }

        /** Kafka writes the lengths in a record as Protobuf writes signed numbers. */
        private void measure(CodedInputStream in, long from, boolean isFirst) throws IOException {
            for (int left = batch.countOrNull(); left > 0; left--) {
                in.resetSizeCounter();
                int length = in.readSInt32();
                long size = (long) in.getTotalBytesRead() + length;
                in.skipRawBytes(1);
                in.readSInt64();
                int offsetDelta = in.readSInt32();
                in.skipRawBytes(Math.max(0, in.readSInt32()));
                in.skipRawBytes(Math.max(0, in.readSInt32()));
                long decoded = size + (long) in.readSInt32() * HEADER_OVERHEAD;
                in.skipRawBytes((int) (size - in.getTotalBytesRead()));

                long offset = batch.baseOffset() + offsetDelta;
                if (offset < from) {
                    // The consumer decodes these too, only to drop them.
                    isWhole &= decoded <= maxRecordBytes;
                    largest = Math.max(largest, decoded);
                    skippedBytes += size;
                } else if (decoded > maxRecordBytes && isFirst && count == 0) {
                    throw new KafkaException("the record at offset " + offset + " takes " + decoded
                            + " bytes once it is decoded, and this heap has room for " + maxRecordBytes
                            + ". Give the server a larger heap, or seek past the record");
                } else if (decoded > maxRecordBytes || isOverLimit(decoded)) {
                    isWhole = false;
                    return;
                } else {
                    weight += decoded;
                    largest = Math.max(largest, decoded);
                    bytes += (int) size;
                    count++;
                    lastOffsetDelta = offsetDelta;
                }
            }
            // Compaction may have removed the batch's last records, and the consumer must step over their offsets.
            lastOffsetDelta = (int) (batch.lastOffset() - batch.baseOffset());
        }

        private boolean isOverLimit(long decoded) {
            return payloadBytes + weight > 0 && payloadBytes + weight + decoded > maxBytes;
        }

        /** The span as a batch of its own, which is not compressed. */
        MemoryRecords copy() {
            if (lastOffsetDelta < 0) {
                return MemoryRecords.EMPTY;
            }
            batch.ensureValid();
            ByteBuffer copy = ByteBuffer.allocate(DefaultRecordBatch.RECORD_BATCH_OVERHEAD + bytes);
            try (InputStream in = batch.recordInputStream(BufferSupplier.NO_CACHING)) {
                in.skipNBytes(skippedBytes);
                in.readNBytes(copy.array(), DefaultRecordBatch.RECORD_BATCH_OVERHEAD, bytes);
            } catch (IOException e) {
                throw unreadable(e);
            }
            DefaultRecordBatch.writeHeader(
                    copy,
                    batch.baseOffset(),
                    lastOffsetDelta,
                    copy.capacity(),
                    batch.magic(),
                    CompressionType.NONE,
                    batch.timestampType(),
                    batch.baseTimestamp(),
                    batch.maxTimestamp(),
                    batch.producerId(),
                    batch.producerEpoch(),
                    batch.baseSequence(),
                    batch.isTransactional(),
                    batch.isControlBatch(),
                    batch.deleteHorizonMs().isPresent(),
                    batch.partitionLeaderEpoch(),
                    count);
            return MemoryRecords.readableRecords(copy.clear());
        }

        private KafkaException unreadable(IOException cause) {
            return new KafkaException("the batch at offset " + batch.baseOffset() + " is damaged: " + cause, cause);
        }
    }
}
