package dev.sluice.server.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.util.JsonFormat;
import java.util.Map;
import java.util.Optional;

/** Reads Protobuf's JSON encoding with Protobuf's parser, and finds the field that it refused. */
final class ProtoJson {
    private static final ObjectMapper TREES = new ObjectMapper();

    private ProtoJson() {}

    static DynamicMessage read(byte[] data, Descriptor type) {
        // Protobuf's parser is lenient about JSON itself.
        JsonText.read(data, JsonParser::skipChildren);
        String text = new String(data, UTF_8);
        DynamicMessage.Builder message = DynamicMessage.newBuilder(type);
        Optional<Mismatch> refusal = merge(text, message);
        if (refusal.isPresent()) {
            JsonText.read(data, json -> {
                throw blame(TREES.<JsonNode>readTree(json), type).orElse(refusal.get());
            });
        }
        if (!message.isInitialized()) {
            throw Mismatch.missingField(message.findInitializationErrors().get(0));
        }
        return message.build();
    }

    private static Optional<Mismatch> merge(String json, DynamicMessage.Builder message) {
        try {
            JsonFormat.parser().merge(json, message);
            return Optional.empty();
        } catch (InvalidProtocolBufferException e) {
            return Optional.of(new Mismatch("does not fit: " + e.getMessage()));
        }
    }

    /** Tries each member alone. It goes into nested messages rather than try them whole, so nothing is parsed twice. */
    private static Optional<Mismatch> blame(JsonNode value, Descriptor type) {
        if (!value.isObject()) {
            return Optional.of(new Mismatch("must be an object"));
        }
        for (Map.Entry<String, JsonNode> member : value.properties()) {
            String name = member.getKey();
            Optional<FieldDescriptor> field = type.getFields().stream()
                    .filter(known ->
                            known.getName().equals(name) || known.getJsonName().equals(name))
                    .findFirst();
            if (field.isEmpty()) {
                return Optional.of(Mismatch.unknownField(name));
            }
            Optional<Mismatch> found = blame(member.getValue(), field.get());
            if (found.isPresent()) {
                return Optional.of(found.get().in(name));
            }
        }
        return Optional.empty();
    }

    private static Optional<Mismatch> blame(JsonNode value, FieldDescriptor field) {
        boolean nested = field.getType() == FieldDescriptor.Type.MESSAGE && !field.isMapField();
        if (nested && !field.isRepeated() && value.isObject()) {
            return blame(value, field.getMessageType());
        }
        if (nested && field.isRepeated() && value.isArray()) {

            for (int i = 0; i < value.size(); i++) {
                Optional<Mismatch> found = blame(value.get(i), field.getMessageType());
                if (found.isPresent()) {
                    return Optional.of(found.get().at(i));
                }
            }
            return Optional.empty();
        }
        JsonNode alone = TREES.createObjectNode().set(field.getName(), value);
        return merge(alone.toString(), DynamicMessage.newBuilder(field.getContainingType()));
    }
}
