package dev.sluice.internal.engine;

import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;

/**
 * A record that must be written in one transaction with the ack of the message at this offset.
 *
 * @param size of its key, value and headers, counted once because a producer's interceptors may add headers later
 */
public record OutputRecord(long cause, ProducerRecord<byte[], byte[]> record, long size) {
    public OutputRecord(long cause, ProducerRecord<byte[], byte[]> record) {
        this(cause, record, sizeOf(record));
    }

    private static long sizeOf(ProducerRecord<byte[], byte[]> record) {
        long size = (long) LaneEntry.length(record.key()) + LaneEntry.length(record.value());
        for (Header header : record.headers()) {
            size += header.key().length() + LaneEntry.length(header.value());
        }
        return size;
    }

    long cost() {
        return LaneEntry.OVERHEAD + size;
    }
}
