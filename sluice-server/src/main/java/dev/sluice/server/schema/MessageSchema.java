package dev.sluice.server.schema;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.Schema;
import dev.sluice.server.api.Fields;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One revision of a schema, parsed. Thread-safe. */
public sealed interface MessageSchema permits AvroSchema, ProtoSchema {
    int MAX_DEFINITION_BYTES = 300 << 10;
    /** How deeply the values of a message may nest. */
    int DEEPEST = 100;

    /** Parses a schema that a request holds in its field {@code schema}, or refuses it with the reason. */
    static MessageSchema parse(Schema schema) {
        Fields.only(schema, Set.of("name", "type", "definition", "revision_id", "revision_create_time"));
        Fields.atMostBytes("schema.definition", schema.getDefinitionBytes().size(), MAX_DEFINITION_BYTES);
        // Editors put a byte order mark at the start of a file.
        String definition = schema.getDefinition().replaceFirst("^\uFEFF", "");
        if (definition.isBlank()) {
            throw invalid("schema.definition", "must be given");
        }
        try {
            return switch (schema.getType()) {
                case AVRO -> AvroSchema.parse(definition);
                case PROTOCOL_BUFFER -> new ProtoSchema(ProtoText.parse(definition));
                default -> throw invalid("schema.type", "must be AVRO or PROTOCOL_BUFFER");
            };
        } catch (IllegalArgumentException e) {
            throw invalid("schema.definition", "is not a valid " + schema.getType() + " schema: " + e.getMessage());
        } catch (StackOverflowError e) {
            throw invalid("schema.definition", "is nested too deeply");
        }
    }

    /**
     * Takes time in proportion to the data, whatever lengths and counts it claims.
     *
     * @throws Mismatch unless the data is exactly one message of this schema
     */
    void check(byte[] data, Encoding encoding);

    /**
     * The top-level fields, in the schema's order, of data that has passed {@link #check}. A value is null, a Boolean,
     * Integer, Long, Float, Double, String, byte[], BigDecimal, LocalDate, LocalTime, LocalDateTime or Instant, or a List
     * or Map of these.
     *
     * @throws Mismatch if the message has no named fields, or a value is out of its logical type's range
     */
    Map<String, @Nullable Object> fields(byte[] data, Encoding encoding);

    /** Why this revision and another of the same type could not read each other's messages, if they could not. */
    Optional<String> conflictWith(MessageSchema other);
}
