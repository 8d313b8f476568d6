package dev.sluice.server.schema;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.base.Ascii;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.Schema;
import dev.sluice.server.api.Fields;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.avro.AvroRuntimeException;
import org.jspecify.annotations.Nullable;

/** One revision of a schema, parsed. A method that takes another revision needs one of the same type. Thread-safe. */
public abstract sealed class MessageSchema permits AvroSchema, ProtoSchema {
    /** How deeply the values of a message may nest. */
    static final int DEEPEST = 100;

    private static final int MAX_DEFINITION_BYTES = 300 << 10;
    private static final int LONGEST_REASON = 500;

    MessageSchema() {}

    /** Parses a schema that a request holds in its field {@code schema}, or refuses it with the reason. */
    public static MessageSchema parse(Schema schema) {
        Fields.only(schema, Set.of("name", "type", "definition", "revision_id", "revision_create_time"));
        Fields.atMostBytes("schema.definition", schema.getDefinitionBytes().size(), MAX_DEFINITION_BYTES);
        // Editors put a byte order mark at the start of a file.
        String definition = schema.getDefinition().replaceFirst("^\uFEFF", "");
        if (definition.isBlank()) {
            throw invalid("schema.definition", "must be given");
        }
        try {
            return switch (schema.getType()) {
                case AVRO -> new AvroSchema(definition);
                case PROTOCOL_BUFFER -> new ProtoSchema(ProtoText.parse(definition));
                default -> throw invalid("schema.type", "must be AVRO or PROTOCOL_BUFFER");
            };
        } catch (IllegalArgumentException | AvroRuntimeException | Mismatch e) {
            String reason = e instanceof Mismatch limit ? limit.problem() : String.valueOf(e.getMessage());
            throw invalid(
                    "schema.definition",
                    "is not a valid " + schema.getType() + " schema: " + Ascii.truncate(reason, LONGEST_REASON, "..."));
        }
    }

    /**
     * Takes time in proportion to the data, whatever lengths and counts it claims, and builds none of its values.
     *
     * @return false if the message holds a number of an open enum that this revision has no name for
     * @throws Mismatch unless the data is exactly one message of this schema
     */
    public abstract boolean check(byte[] data, Encoding encoding);

    /** Why this revision and the other could not read each other's messages, if they could not. */
    public abstract Optional<String> conflictWith(MessageSchema other);

    /** For revisions that have no conflict: what the other's binary messages would be taken for by this one. */
    public abstract Optional<String> binaryClashWith(MessageSchema other);

    /** See {@link TopicSchema#fields}. */
    abstract Map<String, @Nullable Object> fields(byte[] data, Encoding encoding);

    /** Whether it is sure that data which matches both revisions means the same in both. */
    abstract boolean readsAllAlike(MessageSchema other, Encoding encoding);

    /** Whether this data, which matches both revisions, means the same in both. */
    abstract boolean readsAlike(MessageSchema other, byte[] data, Encoding encoding);

    /** Whether data that matches this revision says what it means, whichever revision it was written with. */
    abstract boolean isSelfDescribing(Encoding encoding);
}
