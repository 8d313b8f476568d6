package dev.sluice.server.transport;

import static dev.sluice.server.api.ApiException.invalid;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import com.google.rpc.ErrorInfo;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.HttpStatus;
import com.linecorp.armeria.common.MediaType;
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
            throw invalid(where, "is not a valid " + into.getDescriptorForType().getName() + ": " + e.getMessage());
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
        return HttpResponse.of(status, MediaType.JSON_UTF_8, body.toPrettyString() + "\n");
    }

    private static String print(Message message) {
        try {
            return message.getSerializedSize() == 0 ? "{}" : PRINTER.print(message);
        } catch (InvalidProtocolBufferException e) {
            throw new IllegalStateException(e);
        }
    }
}
