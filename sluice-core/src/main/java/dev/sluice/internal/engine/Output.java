package dev.sluice.internal.engine;

import org.apache.kafka.clients.producer.ProducerRecord;

/** A record that must be written in one transaction with the ack of the message at this offset. */
public record Output(long cause, ProducerRecord<byte[], byte[]> record) {
    long cost() {
        return (long) Entry.OVERHEAD + Entry.length(record.key()) + Entry.length(record.value());
    }
}
