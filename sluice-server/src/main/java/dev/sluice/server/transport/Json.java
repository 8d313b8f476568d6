package dev.sluice.server.transport;

import static dev.sluice.server.api.ApiException.invalid;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import com.google.common.base.Throwables;
import com.google.protobuf.Any;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import com.google.rpc.ErrorInfo;
import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpHeaderNames;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.HttpStatus;
import com.linecorp.armeria.common.MediaType;
import com.linecorp.armeria.common.ResponseHeaders;
import com.linecorp.armeria.common.ResponseHeadersBuilder;
import com.linecorp.armeria.server.ServiceRequestContext;
import com.linecorp.armeria.server.grpc.UnframedGrpcStatusMappingFunction;
import dev.sluice.server.api.ApiException;
import java.util.List;
import java.util.Map;

/** Requests, responses and errors as the JSON of Google's REST API. */
final class Json {
    private static final JsonFormat.Printer PRINTER = JsonFormat.printer()
            .usingTypeRegistry(JsonFormat.TypeRegistry.newBuilder()
                    .add(ErrorInfo.getDescriptor())
                    .build());

    private Json() {}

    static void merge(String where, String json, Message.Builder into) {
        try {
            JsonFormat.parser().merge(json, into);
        } catch (InvalidProtocolBufferException | RuntimeException e) {
            String field = culprit(json, into.getDefaultInstanceForType());
            throw invalid(
                    where,
                    "is not a valid " + into.getDescriptorForType().getName() + (field.isEmpty() ? "" : " at " + field)
                            + ": " + Throwables.getRootCause(e).getMessage());
        }
    }

    /** The path of the first value that does not parse, which the parser's own messages leave out. */
    private static String culprit(String json, Message type) {
        try {
            return culprit(new ObjectMapper().readTree(json), type);
        } catch (JsonProcessingException notJson) {
            return "";
        }
    }

    private static String culprit(JsonNode object, Message type) {
        for (Map.Entry<String, JsonNode> member : object.properties()) {
            if (parses(JsonNodeFactory.instance.objectNode().set(member.getKey(), member.getValue()), type)) {
                continue;
            }
            return member.getKey()
                    + type.getDescriptorForType().getFields().stream()
                            .filter(field -> field.getName().equals(member.getKey())
                                    || field.getJsonName().equals(member.getKey()))
                            .filter(field ->
                                    field.getJavaType() == FieldDescriptor.JavaType.MESSAGE && !field.isMapField())
                            .map(field -> within(
                                    member.getValue(),
                                    type.newBuilderForType()
                                            .newBuilderForField(field)
                                            .build()))
                            .findFirst()
                            .orElse("");
        }
        return "";
    }

    private static String within(JsonNode value, Message type) {
        for (int i = 0; value.isArray() && i < value.size(); i++) {
            if (!parses(value.get(i), type)) {
                return "[" + i + "]" + (value.get(i).isObject() ? within(value.get(i), type) : "");
            }
        }
        String path = culprit(value, type);
        return path.isEmpty() ? "" : "." + path;
    }

    private static boolean parses(JsonNode value, Message type) {
        try {
            JsonFormat.parser().merge(value.toString(), type.newBuilderForType());
            return true;
        } catch (InvalidProtocolBufferException | RuntimeException e) {
            return false;
        }
    }

    /** Merges fields that are given as text by their dotted paths. */
    static void merge(String where, Map<String, String> fields, Message.Builder into) {
        fields.forEach((path, value) -> {
            ObjectNode root = JsonNodeFactory.instance.objectNode();
            String[] steps = path.split("\\.", 4);
            ObjectNode parent = root;
            for (int i = 0; i < steps.length - 1; i++) {
                parent = parent.putObject(steps[i]);
            }
            parent.put(steps[steps.length - 1], value);
            Message.Builder field = into.getDefaultInstanceForType().newBuilderForType();
            merge(where, root.toString(), field);
            into.mergeFrom(field.build());
        });
    }

    static HttpResponse response(Message message) {
        return HttpResponse.of(HttpStatus.OK, MediaType.JSON_UTF_8, print(message) + "\n");
    }

    static HttpResponse error(ServiceRequestContext context, ApiException reason) {
        HttpStatus status = UnframedGrpcStatusMappingFunction.of()
                .apply(context, reason.code().toStatus(), null);
        ObjectNode body = JsonNodeFactory.instance.objectNode();
        ObjectNode error = body.putObject("error")
                .put("code", status.code())
                .put("message", reason.getMessage())
                .put("status", reason.code().name());
        List<Any> details = reason.toStatus().getDetailsList();
        if (!details.isEmpty()) {
            ArrayNode list = error.putArray("details");
            details.forEach(detail -> list.addRawValue(new RawValue(print(detail))));
        }
        ResponseHeadersBuilder headers = ResponseHeaders.builder(status).contentType(MediaType.JSON_UTF_8);
        if (status.equals(HttpStatus.UNAUTHORIZED)) {
            headers.add(HttpHeaderNames.WWW_AUTHENTICATE, "Bearer");
        }
        return HttpResponse.of(headers.build(), HttpData.ofUtf8(body.toPrettyString() + "\n"));
    }

    private static String print(Message message) {
        try {
            return message.getSerializedSize() == 0 ? "{}" : PRINTER.print(message);
        } catch (InvalidProtocolBufferException e) {
            throw new IllegalStateException(e);
        }
    }
}
