package dev.sluice.cli.publish;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.io.JsonEOFException;
import java.io.IOException;
import java.util.regex.Pattern;

/** Checks that a line is exactly one JSON object, and says plainly what is wrong with one that is not. */
final class JsonLines {
    // Jackson ends some of its messages with advice for programmers, which a user does not need.
    private static final Pattern PARSER_ADVICE =
            Pattern.compile("( \\(not recognized as| \\(for \\w+ starting at|: enable `).*");

    /** Reads from the start of an object to its end. */
    interface ObjectReader<T> {
        T read(JsonParser parser) throws IOException, InvalidLineException;
    }

    private JsonLines() {}

    /** Reads the line's object. The option is the one that asked for JSON, and errors name it. */
    static <T> T read(JsonFactory json, byte[] line, String option, ObjectReader<T> reader)
            throws IOException, InvalidLineException {
        try (JsonParser parser = json.createParser(line)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                String hint = parser.isExpectedStartArrayToken() ? ", which jq -c '.[]' makes of an array" : "";
                throw new InvalidLineException(
                        "is not a JSON object; " + option + " needs one object on each line" + hint);
            }
            T result = reader.read(parser);
            if (parser.nextToken() != null) {
                throw new InvalidLineException(
                        "has more than one JSON value; " + option + " needs a line feed after each object");
            }
            return result;
        } catch (JsonEOFException e) {
            throw new InvalidLineException(
                    "ends in the middle of its JSON; " + option + " needs one whole object on each line");
        } catch (JsonProcessingException e) {
            throw new InvalidLineException("is not valid JSON: "
                    + PARSER_ADVICE.matcher(e.getOriginalMessage()).replaceFirst(""));
        }
    }
}
