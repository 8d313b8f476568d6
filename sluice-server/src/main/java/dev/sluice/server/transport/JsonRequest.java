package dev.sluice.server.transport;

import static dev.sluice.server.api.ApiException.invalid;

import com.fasterxml.jackson.core.Base64Variant;
import com.fasterxml.jackson.core.Base64Variants;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.google.common.base.Utf8;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.OneofDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.util.JsonFormat;
import java.io.IOException;
import java.io.StringWriter;
import java.util.BitSet;
import java.util.function.IntConsumer;
import java.util.regex.Pattern;

/**
 * Reads a request from the JSON of Google's REST API, in time and memory that grow with its bytes.
 *
 * <p>Protobuf's own parser first builds a tree of the whole text, and does arithmetic on numbers of any length. So this one
 * walks the structure, the text and the bytes, and gives that parser only the other values, one short one at a time.
 */
final class JsonRequest {
    /** The largest message in base64. */
    private static final int MAX_STRING_CHARS = 16 << 20;

    private static final int MAX_NUMBER_CHARS = 100;

    /** For a mask, a time or a free-form structure. */
    private static final int MAX_WELL_KNOWN_CHARS = 64 << 10;

    private static final int VALUES_PER_RESERVATION = 64;
    private static final Pattern HUGE_EXPONENT = Pattern.compile("[eE][+-]?0*[1-9]\\d{3}");

    /** Google's service forgives these too, and its documentation's examples rely on that. */
    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(
                    JsonReadFeature.ALLOW_SINGLE_QUOTES,
                    JsonReadFeature.ALLOW_UNQUOTED_FIELD_NAMES,
                    JsonReadFeature.ALLOW_TRAILING_COMMA,
                    JsonReadFeature.ALLOW_JAVA_COMMENTS,
                    JsonReadFeature.ALLOW_UNESCAPED_CONTROL_CHARS)
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(RequestValueCounter.MAX_DEPTH)
                    .maxStringLength(MAX_STRING_CHARS)
                    .maxNumberLength(MAX_NUMBER_CHARS)
                    .maxNameLength(4 << 10)
                    .build())
            .build();

    private static final Base64Variant STANDARD = Base64Variants.MIME_NO_LINEFEEDS.withPaddingAllowed();
    private static final Base64Variant URL_SAFE = new Base64Variant(
                    "URL-safe",
                    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
                    true,
                    '=',
                    Integer.MAX_VALUE)
            .withPaddingAllowed();

    private final byte[] text;
    private final JsonParser parser;
    private final IntConsumer reserveValues;
    private int values;

    private JsonRequest(byte[] text, JsonParser parser, IntConsumer reserveValues) {
        this.text = text;
        this.parser = parser;
        this.reserveValues = reserveValues;
    }

    /**
     * @param where names the text in an error
     * @param reserveValues is told of values before they are made, and may throw to refuse them
     */
    static void merge(String where, byte[] text, Message.Builder into, IntConsumer reserveValues) {
        if (!Utf8.isWellFormed(text)) {
            throw invalid(where, "is not UTF-8");
        }
        String path = "";
        try (JsonParser parser = JSON.createParser(text)) {
            try {
                parser.nextToken();
                new JsonRequest(text, parser, reserveValues).message(into);
                require(parser.nextToken() == null, "more follows the end of the object");
            } finally {
                path = pathOf(parser.getParsingContext());
            }
        } catch (IOException | IllegalArgumentException e) {
            throw invalid(
                    where,
                    "is not a valid " + into.getDescriptorForType().getName()
                            + (path.isEmpty() ? "" : " at " + path.substring(1)) + ": "
                            + (e instanceof JsonProcessingException json ? json.getOriginalMessage() : e.getMessage()));
        }
    }

    private static String pathOf(JsonStreamContext place) {
        if (place.inRoot()) {
            return "";
        }
        String step = place.inArray()
                ? place.hasCurrentIndex() ? "[" + place.getCurrentIndex() + "]" : ""
                : place.hasCurrentName() ? "." + place.getCurrentName() : "";
        return pathOf(place.getParent()) + step;
    }

    private Message.Builder message(Message.Builder into) throws IOException {
        require(parser.hasToken(JsonToken.START_OBJECT), "expected an object");
        BitSet seen = new BitSet();
        while (parser.nextToken() == JsonToken.FIELD_NAME) {
            FieldDescriptor field = fieldNamed(parser.currentName(), into);
            require(!seen.get(field.getIndex()), "the field is given twice");
            seen.set(field.getIndex());
            if (parser.nextToken() == JsonToken.VALUE_NULL) {
                continue;
            }
            OneofDescriptor choice = field.getRealContainingOneof();
            if (choice != null && into.hasOneof(choice)) {
                throw new IllegalArgumentException("it cannot be given together with "
                        + into.getOneofFieldDescriptor(choice).getJsonName());
            }
            if (field.isMapField()) {
                map(field, into);
            } else if (field.isRepeated()) {
                require(parser.hasToken(JsonToken.START_ARRAY), "expected an array");
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    into.addRepeatedField(field, value(field, into));
                }
            } else {
                into.setField(field, value(field, into));
            }
        }
        return into;
    }

    private static FieldDescriptor fieldNamed(String name, Message.Builder of) {
        for (FieldDescriptor field : of.getDescriptorForType().getFields()) {
            if (field.getJsonName().equals(name) || field.getName().equals(name)) {
                return field;
            }
        }
        throw new IllegalArgumentException(of.getDescriptorForType().getName() + " has no such field");
    }

    /** Every map of the API has text for its keys. */
    private void map(FieldDescriptor field, Message.Builder into) throws IOException {
        require(parser.hasToken(JsonToken.START_OBJECT), "expected an object");
        FieldDescriptor key = field.getMessageType().findFieldByName("key");
        FieldDescriptor value = field.getMessageType().findFieldByName("value");
        while (parser.nextToken() == JsonToken.FIELD_NAME) {
            count(2);
            Message.Builder entry = into.newBuilderForField(field).setField(key, wellFormed(parser.currentName()));
            parser.nextToken();
            into.addRepeatedField(
                    field, entry.setField(value, value(value, entry)).build());
        }
    }

    private Object value(FieldDescriptor field, Message.Builder of) throws IOException {
        count(1);
        require(!parser.hasToken(JsonToken.VALUE_NULL), "expected a value, and not null");
        return switch (field.getJavaType()) {
            case STRING -> wellFormed(scalar());
            case BYTE_STRING -> bytes();
            case MESSAGE ->
                field.getMessageType().getFile().getPackage().equals("google.protobuf")
                        ? wellKnown(field, of)
                        : message(of.newBuilderForField(field)).build();
            default -> {
                String number = scalar();
                require(
                        number.length() <= MAX_NUMBER_CHARS
                                && !HUGE_EXPONENT.matcher(number).find(),
                        "the value is out of range");
                yield byProtobuf(field, of, copyOfValue());
            }
        };
    }

    private String scalar() throws IOException {
        require(parser.currentToken().isScalarValue(), "expected a single value");
        return parser.getText();
    }

    private static String wellFormed(String text) {
        // This throws for half of a surrogate pair, which would otherwise be stored as a question mark.
        var unused = Utf8.encodedLength(text);
        return text;
    }

    private ByteString bytes() throws IOException {
        require(parser.hasToken(JsonToken.VALUE_STRING), "expected base64 text");
        // Protobuf's JSON allows both alphabets, which differ only in their last two characters.
        int at = (int) parser.currentTokenLocation().getByteOffset() + 1;
        while (at < text.length && Character.isLetterOrDigit(text[at])) {
            at++;
        }
        boolean urlSafe = at < text.length && (text[at] == '-' || text[at] == '_');
        return UnsafeByteOperations.unsafeWrap(parser.getBinaryValue(urlSafe ? URL_SAFE : STANDARD));
    }

    private Object wellKnown(FieldDescriptor field, Message.Builder of) throws IOException {
        String json = copyOfValue();
        require(json.length() <= MAX_WELL_KNOWN_CHARS, "the value has over " + MAX_WELL_KNOWN_CHARS + " characters");
        count(json.length() / 2);
        return byProtobuf(field, of, json);
    }

    private String copyOfValue() throws IOException {
        StringWriter json = new StringWriter();
        try (JsonGenerator copy = JSON.createGenerator(json)) {
            int depth = 0;
            do {
                copy.copyCurrentEventExact(parser);
                depth += parser.currentToken().isStructStart()
                        ? 1
                        : parser.currentToken().isStructEnd() ? -1 : 0;
                require(json.getBuffer().length() <= MAX_WELL_KNOWN_CHARS, "the value is too long");
            } while (depth > 0 && parser.nextToken() != null);
        }
        return json.toString();
    }

    private static Object byProtobuf(FieldDescriptor field, Message.Builder of, String json) throws IOException {
        Message.Builder alone = of.getDefaultInstanceForType().newBuilderForType();
        JsonFormat.parser()
                .merge("{\"" + field.getName() + "\":" + (field.isRepeated() ? "[" + json + "]" : json) + "}", alone);
        return field.isRepeated() ? alone.getRepeatedField(field, 0) : alone.getField(field);
    }

    private void count(int more) {
        int reservations = (values + more) / VALUES_PER_RESERVATION - values / VALUES_PER_RESERVATION;
        values += more;
        if (values > RequestValueCounter.MAX_VALUES) {
            throw RequestValueCounter.tooMany();
        }
        if (reservations > 0) {
            reserveValues.accept(reservations * VALUES_PER_RESERVATION);
        }
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw new IllegalArgumentException(problem);
        }
    }
}
