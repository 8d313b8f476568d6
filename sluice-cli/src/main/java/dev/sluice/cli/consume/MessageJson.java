package dev.sluice.cli.consume;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.google.common.base.Utf8;
import dev.sluice.Message;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/**
 * Writes a message as one line of JSON, losing nothing: bytes that are not UTF-8 go in a field whose name ends in
 * Base64.
 */
final class MessageJson {
    private static final JsonFactory JSON = new JsonFactory().disable(JsonGenerator.Feature.AUTO_CLOSE_TARGET);

    private MessageJson() {}

    static void write(Message<byte[], byte[]> message, OutputStream out) throws IOException {
        try (JsonGenerator json = JSON.createGenerator(out)) {
            json.writeStartObject();
            json.writeStringField("topic", message.topic());
            json.writeNumberField("partition", message.partition());
            json.writeNumberField("offset", message.offset());
            json.writeStringField("timestamp", message.timestamp().toString());
            json.writeNumberField("attempt", message.attempt());
            writeBytes(json, "key", message.key());
            writeBytes(json, "value", message.value());
            json.writeArrayFieldStart("headers");
            for (Header header : message.headers()) {
                json.writeStartObject();
                json.writeStringField("key", header.key());
                writeBytes(json, "value", header.value());
                json.writeEndObject();
            }
            json.writeEndArray();
            json.writeEndObject();
        }
    }

    private static void writeBytes(JsonGenerator json, String field, byte @Nullable [] bytes) throws IOException {
        if (bytes == null) {
            json.writeNullField(field);
        } else if (Utf8.isWellFormed(bytes)) {
            json.writeFieldName(field);
            json.writeUTF8String(bytes, 0, bytes.length);
        } else {
            json.writeBinaryField(field + "Base64", bytes);
        }
    }
}
