package dev.sluice.cli.publish;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/** Reads a line that {@code consume --json} wrote. It refuses a field that it does not know, since that would be lost. */
final class MessageJsonFormat implements LineFormat {
    /** JSON writes a control character as six bytes. */
    private static final int WIDEST_ESCAPE = 6;

    private static final int OTHER_FIELDS_BYTES = 1 << 10;
    private static final Set<String> HEADER_FIELDS = Set.of("key", "value", "valueBase64");
    private static final Set<String> MESSAGE_FIELDS = Set.of(
            "key",
            "keyBase64",
            "value",
            "valueBase64",
            "headers",
            "topic",
            "partition",
            "offset",
            "timestamp",
            "attempt");

    private final ObjectMapper mapper = new ObjectMapper(JsonFactory.builder()
            .disable(JsonFactory.Feature.CHARSET_DETECTION)
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .build());

    @Override
    public Content read(byte[] line) throws InvalidLineException, IOException {
        JsonNode message = JsonLines.<JsonNode>read(mapper.getFactory(), line, "--json", JsonParser::readValueAsTree);
        checkFields(message, MESSAGE_FIELDS, "");
        return new Content(bytes(message, "key"), bytes(message, "value"), headers(message.path("headers")));
    }

    @Override
    public int maxLine(int maxMessage) {
        return WIDEST_ESCAPE * maxMessage + OTHER_FIELDS_BYTES;
    }

    private static void checkFields(JsonNode object, Set<String> known, String where) throws InvalidLineException {
        for (Map.Entry<String, JsonNode> field : object.properties()) {
            if (!known.contains(field.getKey())) {
                throw new InvalidLineException("has the field '" + field.getKey() + "'" + where
                        + ", which consume --json does not write; to send each line as it is, leave out --json");
            }
        }
        // A missing value must not pass for a tombstone, which deletes its key from a compacted topic.
        if (!object.has("value") && !object.has("valueBase64")) {
            throw new InvalidLineException("has no field 'value'" + where + "; for none, write \"value\":null");
        }
    }

    private static List<Header> headers(JsonNode list) throws InvalidLineException {
        boolean absent = list.isMissingNode() || list.isNull();
        if (!absent
                && !(list.isArray()
                        && list.valueStream()
                                .allMatch(header -> header.path("key").isTextual()))) {
            throw new InvalidLineException(
                    "has 'headers' that are not a list such as [{\"key\":\"a\",\"value\":\"b\"}]");
        }
        List<Header> headers = new ArrayList<>();
        for (JsonNode header : list) {
            checkFields(header, HEADER_FIELDS, " in a header");
            headers.add(new RecordHeader(text(header, "key"), bytes(header, "value")));
        }
        return headers;
    }

    private static byte @Nullable [] bytes(JsonNode object, String field) throws InvalidLineException {
        String encoded = field + "Base64";
        if (!object.hasNonNull(encoded)) {
            return object.hasNonNull(field) ? text(object, field).getBytes(UTF_8) : null;
        }
        if (object.hasNonNull(field)) {
            throw new InvalidLineException("has both '" + field + "' and '" + encoded + "'");
        }
        try {
            return Base64.getDecoder().decode(text(object, encoded));
        } catch (IllegalArgumentException e) {
            throw new InvalidLineException("has a '" + encoded + "' that is not Base64");
        }
    }

    private static String text(JsonNode object, String field) throws InvalidLineException {
        String text = object.path(field).textValue();
        if (text == null) {
            throw new InvalidLineException("has a '" + field + "' that is not a string; jq's tojson makes it one");
        }
        if (!UTF_8.newEncoder().canEncode(text)) {
            throw new InvalidLineException("has half of a surrogate pair in '" + field + "', which UTF-8 cannot hold");
        }
        return text;
    }
}
