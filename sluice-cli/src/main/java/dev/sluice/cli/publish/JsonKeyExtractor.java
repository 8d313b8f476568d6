package dev.sluice.cli.publish;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds a message's key in a line of JSON, and checks on the way that the line is one object. Not thread-safe. */
final class JsonKeyExtractor implements LineFormat {

    // Python writes NaN and Infinity in JSON, so lines that hold them are accepted.
    private final JsonFactory json = JsonFactory.builder()
            .disable(JsonFactory.Feature.CHARSET_DETECTION)
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .build();
    private final String name;
    private final JsonPointer path;
    private boolean found;
    private @Nullable String key;

    /** The name of a top-level field, or a JSON Pointer such as {@code /customer/id}. */
    JsonKeyExtractor(String name) {
        this.name = name;
        this.path = name.startsWith("/")
                ? JsonPointer.compile(name)
                : JsonPointer.empty().appendProperty(name);
    }

    /** The key is the field's text in UTF-8, and there is none where the field is JSON's null. */
    @Override
    public Content read(byte[] line) throws InvalidLineException, IOException {
        found = false;
        return JsonLines.read(json, line, "--key", parser -> {
            search(parser, path);
            if (!found) {
                boolean dotted = name.contains(".") && !name.startsWith("/");
                String hint = dotted ? "; for a nested field write --key /" + name.replace('.', '/') : "";
                throw new InvalidLineException("has no field '" + name + "'" + hint);
            }
            return new Content(key == null ? null : key.getBytes(StandardCharsets.UTF_8), line, List.of());
        });
    }

    // Reads to the end of the parser's current value. The rest of the pointer is null if the key cannot be inside this
    // value.
    private void search(JsonParser parser, @Nullable JsonPointer rest) throws IOException, InvalidLineException {
        JsonToken token = parser.currentToken();
        if (rest == null) {
            parser.skipChildren();
        } else if (rest.matches()) {
            if (!token.isScalarValue()) {
                throw new InvalidLineException(
                        "has an object or an array in '" + name + "'; a key is text or a number");
            }
            found = true;
            key = token == JsonToken.VALUE_NULL ? null : parser.getText();
        } else if (token == JsonToken.START_OBJECT) {
            for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
                parser.nextToken();
                search(parser, rest.matchProperty(field));
            }
        } else if (token == JsonToken.START_ARRAY) {
            for (int index = 0; parser.nextToken() != JsonToken.END_ARRAY; index++) {
                search(parser, rest.matchElement(index));
            }
        }
    }
}
