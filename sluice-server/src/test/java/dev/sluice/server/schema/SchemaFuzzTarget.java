package dev.sluice.server.schema;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.DynamicMessage;
import com.google.protobuf.util.JsonFormat;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.Schema;
import dev.sluice.server.api.ApiException;
import java.io.IOException;
import java.util.Map;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;

/**
 * Any definition is parsed or refused, and any message that passes is decoded as Avro's or Protobuf's own reader decodes it.
 * An input is a byte that picks the type and the encoding, a definition, a second revision and a message, with the byte
 * 0xFF after each definition. To fuzz, put {@code com.code-intelligence:jazzer} on the test class path and run
 * {@code com.code_intelligence.jazzer.Jazzer} with this as its {@code --target_class}.
 */
public final class SchemaFuzzTarget {
    private SchemaFuzzTarget() {}

    public static void fuzzerTestOneInput(byte[] bytes) throws IOException {
        passes(bytes);
    }

    /** Returns whether the message matches the first definition. */
    public static boolean passes(byte[] bytes) throws IOException {
        String[] parts = new String(bytes, ISO_8859_1).split("\377", 3);
        if (parts.length < 3 || parts[0].isEmpty()) {
            return false;
        }
        Schema.Type type = (bytes[0] & 1) == 0 ? Schema.Type.AVRO : Schema.Type.PROTOCOL_BUFFER;
        Encoding encoding = (bytes[0] & 2) == 0 ? Encoding.JSON : Encoding.BINARY;
        MessageSchema schema = parse(type, parts[0].substring(1));
        if (schema == null) {
            return false;
        }
        MessageSchema other = parse(type, parts[1].isEmpty() ? parts[0].substring(1) : parts[1]);
        require(!parts[1].isEmpty() || schema.conflictWith(other).isEmpty(), "A revision conflicts with itself");
        require(
                other == null
                        || schema.conflictWith(other).isPresent()
                                == other.conflictWith(schema).isPresent(),
                "A conflict goes one way");
        byte[] data = parts[2].getBytes(ISO_8859_1);
        if (!matches(schema, data, encoding)) {
            return false;
        }
        try {
            if (schema instanceof AvroSchema avro) {
                decode(avro, (AvroSchema) other, data, encoding);
            } else {
                decode((ProtoSchema) schema, data, encoding);
            }
            if (other != null && matches(other, data, encoding) && schema.readsAllAlike(other, encoding)) {
                // An alias, or an enum value that one revision lacks, gives the same value another name.
                require(
                        schema.readsAlike(other, data, encoding)
                                || (parts[0] + parts[1]).matches("(?s).*(aliases|enum).*"),
                        "Revisions that should read alike do not");
            }
        } catch (Mismatch e) {
            require(
                    e.getMessage().contains("passes the limit"),
                    "What passed the check cannot be decoded: " + e.getMessage());
        }
        return true;
    }

    private static void decode(AvroSchema schema, AvroSchema other, byte[] data, Encoding encoding) throws IOException {
        require(schema.readsAlike(schema, data, encoding), "A message differs from itself");
        byte[] binary = schema.binary(data, encoding, schema.avro());
        BinaryDecoder decoder = DecoderFactory.get().binaryDecoder(binary, null);
        var plain = new GenericData().setFastReaderEnabled(false);
        new GenericDatumReader<>(schema.avro(), schema.avro(), plain).read(null, decoder);
        require(decoder.isEnd(), "Avro reads less of the message");
        require(matches(new AvroSchema(schema.avro().toString()), binary, Encoding.BINARY), "A file could not be read");
        if (other != null && schema.conflictWith(other).isEmpty()) {
            try {
                binary = schema.binary(data, encoding, other.avro());
            } catch (Mismatch notTextOrBadDefault) {
                return;
            }
            decoder = DecoderFactory.get().binaryDecoder(binary, null);
            new GenericDatumReader<>(other.avro(), other.avro(), plain).read(null, decoder);
            require(decoder.isEnd(), "Avro reads less of the resolved message");
        }
    }

    private static void decode(ProtoSchema schema, byte[] data, Encoding encoding) throws IOException {
        Map<String, Object> fields = schema.fields(data, encoding);
        DynamicMessage.Builder message = DynamicMessage.newBuilder(schema.descriptor());
        if (encoding == Encoding.BINARY) {
            message.mergeFrom(data);
        } else if (new String(data, UTF_8).matches("(?s).*([eE][-+]?\\d{3}|\\\\u[dD]|-0).*")) {
            // Protobuf's parser is slow over large exponents, and loses half a surrogate pair and the sign of a zero.
            return;
        } else {
            JsonFormat.parser().merge(new String(data, UTF_8), message);
        }
        require(
                SameValues.test(fields, schema.fields(message.build().toByteArray(), Encoding.BINARY), value -> false),
                "Protobuf reads other values");
    }

    private static MessageSchema parse(Schema.Type type, String definition) {
        try {
            return MessageSchema.parse(Schema.newBuilder()
                    .setType(type)
                    .setDefinition(new String(definition.getBytes(ISO_8859_1), UTF_8))
                    .build());
        } catch (ApiException refused) {
            return null;
        }
    }

    private static boolean matches(MessageSchema schema, byte[] data, Encoding encoding) {
        try {
            schema.check(data, encoding);
            return true;
        } catch (Mismatch e) {
            return false;
        }
    }

    private static void require(boolean holds, String problem) {
        if (!holds) {
            throw new AssertionError(problem);
        }
    }
}
