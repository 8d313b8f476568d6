package dev.sluice.server.schema;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.google.common.base.Utf8;
import java.io.IOException;

/** Reads data that must be exactly one JSON value in UTF-8, with no name twice in an object. */
final class JsonText {
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .disable(JsonFactory.Feature.CHARSET_DETECTION)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(MessageSchema.DEEPEST)
                    .build())
            .build();

    /** Begins on the value's first token, and ends on its last. */
    @FunctionalInterface
    interface Reader {
        void read(JsonParser json) throws IOException;
    }

    private JsonText() {}

    static void read(byte[] data, Reader reader) {
        if (!Utf8.isWellFormed(data)) {
            throw new Mismatch("is not JSON, because it is not UTF-8");
        }
        try (JsonParser json = FACTORY.createParser(data)) {
            if (json.nextToken() == null) {
                throw new Mismatch("is empty, which is not JSON");
            }
            reader.read(json);
            if (json.nextToken() != null) {
                throw new Mismatch("has more after its JSON value");
            }
        } catch (StreamConstraintsException e) {
            throw new Mismatch("passes a limit: " + e.getOriginalMessage().replaceFirst(", from `.*`", ""));
        } catch (IOException e) {
            throw new Mismatch("is not JSON: "
                    + (e instanceof JsonProcessingException syntax ? syntax.getOriginalMessage() : e.getMessage()));
        }
    }
}
