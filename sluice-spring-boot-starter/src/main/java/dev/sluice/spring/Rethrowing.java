package dev.sluice.spring;

import static java.util.Objects.requireNonNull;

import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Deserializer;
import org.springframework.core.log.LogAccessor;
import org.springframework.kafka.support.serializer.SerializationUtils;

/**
 * Undoes an {@code ErrorHandlingDeserializer}, which gives null for a bad record and hides the failure in a header. The record
 * would pass for a tombstone and be acked.
 */
record Rethrowing(Deserializer<Object> hiding) implements Deserializer<Object> {
    private static final LogAccessor LOG = new LogAccessor(Rethrowing.class);

    @Override
    public Object deserialize(String topic, byte[] data) {
        return deserialize(topic, new RecordHeaders(), data);
    }

    @Override
    public Object deserialize(String topic, Headers headers, byte[] data) {
        Headers copy = new RecordHeaders(headers.toArray());
        Object value = hiding.deserialize(topic, copy, data);
        for (Header header : copy) {
            // Only the header that Spring has just added is of a class of its own; those from Kafka are never read.
            if (header.getClass().getPackageName().equals(SerializationUtils.class.getPackageName())) {
                throw requireNonNull(SerializationUtils.byteArrayToDeserializationException(LOG, header));
            }
        }
        return value;
    }

    @Override
    public void close() {
        hiding.close();
    }
}
