package dev.sluice.server.schema;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.google.common.base.Utf8;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Reads data that must be exactly one JSON value in UTF-8. */
final class JsonText {
    /** A factory remembers thousands of the names that it has read, so only short messages may share one. */
    private static final int MOST_SHARED_BYTES = 2048;

    private static final JsonFactory FACTORY = JsonFactory.builder()
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .disable(JsonFactory.Feature.CHARSET_DETECTION)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(MessageSchema.DEEPEST)
                    .build())
            .build();

    /** Begins on the value's first token, and ends on its last. */
    @FunctionalInterface
    interface Reader {
        @Nullable
        Object read(JsonParser json) throws IOException;
    }

    private JsonText() {}

    static @Nullable Object read(byte[] data, Reader reader) {
        if (!Utf8.isWellFormed(data)) {
            throw new Mismatch("is not JSON, because it is not UTF-8");
        }
        JsonFactory factory = data.length <= MOST_SHARED_BYTES ? FACTORY : FACTORY.copy();
        try (JsonParser json = factory.createParser(data)) {
            if (json.nextToken() == null) {
                throw new Mismatch("is empty, which is not JSON");
            }
            Object value = reader.read(json);
            if (json.nextToken() != null) {
                throw new Mismatch("has more after its JSON value");
            }
            return value;
        } catch (StreamConstraintsException e) {
            throw new Mismatch("passes a limit: " + e.getOriginalMessage().replaceFirst(", from `.*`", ""));
        } catch (IOException e) {
            throw new Mismatch("is not JSON: "
                    + (e instanceof JsonProcessingException syntax ? syntax.getOriginalMessage() : e.getMessage()));
        }
    }

    /** Says that the current token is not what was expected. */
    static Mismatch unexpected(JsonParser json, String expected) throws IOException {
        String found =
                switch (json.currentToken()) {
                    case START_OBJECT, END_OBJECT -> "an object";
                    case FIELD_NAME -> "an object with " + Mismatch.quote(json.getText());
                    case START_ARRAY -> "an array";
                    case VALUE_STRING -> "the string " + Mismatch.quote(json.getText());
                    default -> Mismatch.shorten(json.getText());
                };
        return new Mismatch("must be " + expected + ", but is " + found);
    }
}
