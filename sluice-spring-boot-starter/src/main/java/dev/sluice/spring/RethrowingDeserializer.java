package dev.sluice.spring;

import static java.util.Objects.requireNonNull;

import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Deserializer;
import org.springframework.core.log.LogAccessor;
import org.springframework.kafka.support.serializer.SerializationUtils;

/**
 * Wraps an {@code ErrorHandlingDeserializer} and throws the failure that it hides in a header. Otherwise a bad record
 * would have a null value, be mistaken for a tombstone and be acked.
 */
record RethrowingDeserializer(Deserializer<Object> hiding) implements Deserializer<Object> {
    private static final LogAccessor LOG = new LogAccessor(RethrowingDeserializer.class);

    @Override
    public Object deserialize(String topic, byte[] data) {
        return deserialize(topic, new RecordHeaders(), data);
    }

    @Override
    public Object deserialize(String topic, Headers headers, byte[] data) {
        Headers copy = new RecordHeaders(headers.toArray());
        Object value = hiding.deserialize(topic, copy, data);
        for (Header header : copy) {
            // Only a header that Spring has just added has Spring's own class. A header that came from Kafka is
            // untrusted, and is never deserialized.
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
