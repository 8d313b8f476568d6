package dev.sluice.server.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import com.google.protobuf.Any;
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
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufOutputStream;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.util.List;
import java.util.Map;

/** Reads parameters, and writes responses and errors, in the JSON of Google's REST API. */
final class RestJson {
    private static final JsonFormat.Printer PRINTER = JsonFormat.printer()
            .usingTypeRegistry(JsonFormat.TypeRegistry.newBuilder()
                    .add(ErrorInfo.getDescriptor())
                    .build());

    private RestJson() {}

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
            JsonRequest.merge(where, root.toString().getBytes(UTF_8), field, values -> {});
            into.mergeFrom(field.build());
        });
    }

    /** It is printed straight into the network's buffer, since a string of it would be copied several times. */
    static HttpResponse response(ServiceRequestContext context, Message message) {
        if (message.getSerializedSize() == 0) {
            return HttpResponse.of(HttpStatus.OK, MediaType.JSON_UTF_8, "{}\n");
        }
        ByteBuf body = context.alloc().buffer(message.getSerializedSize() / 2 * 3);
        try (Writer out = new BufferedWriter(new OutputStreamWriter(new ByteBufOutputStream(body), UTF_8), 1024)) {
            PRINTER.appendTo(message, out);
            out.write('\n');
        } catch (IOException | RuntimeException e) {
            body.release();
            throw new IllegalStateException(e);
        }
        return HttpResponse.of(HttpStatus.OK, MediaType.JSON_UTF_8, HttpData.wrap(body));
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
            return PRINTER.print(message);
        } catch (InvalidProtocolBufferException e) {
            throw new IllegalStateException(e);
        }
    }
}
