package dev.sluice.cli.publish;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.io.JsonEOFException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds a message's key in a line of JSON, and checks on the way that the line is one object. Not thread-safe. */
final class JsonKeyExtractor {
    // Jackson ends some of its messages with advice for programmers, which a user does not need.
    private static final Pattern PARSER_ADVICE = Pattern.compile(" \\((not recognized as|for \\w+ starting at).*");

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

    /** The field's text in UTF-8, or null where it is JSON's null. */
    byte @Nullable [] keyOf(byte[] line) throws InvalidLineException, IOException {
        found = false;
        try (JsonParser parser = json.createParser(line)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                String hint = parser.isExpectedStartArrayToken() ? ", which jq -c '.[]' makes of an array" : "";
                throw new InvalidLineException("is not a JSON object; --key needs one object on each line" + hint);
            }
            search(parser, path);
            if (parser.nextToken() != null) {
                throw new InvalidLineException(
                        "has more than one JSON value; --key needs a line feed after each object");
            }
        } catch (JsonEOFException e) {
            throw new InvalidLineException("ends in the middle of its JSON; --key needs one whole object on each line");
        } catch (JsonProcessingException e) {
            throw new InvalidLineException("is not valid JSON: "
                    + PARSER_ADVICE.matcher(e.getOriginalMessage()).replaceFirst(""));
        }
        if (!found) {
            boolean dotted = name.contains(".") && !name.startsWith("/");
            String hint = dotted ? "; for a nested field write --key /" + name.replace('.', '/') : "";
            throw new InvalidLineException("has no field '" + name + "'" + hint);
        }
        return key == null ? null : key.getBytes(StandardCharsets.UTF_8);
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
