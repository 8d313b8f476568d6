package dev.sluice.server.transport;

import com.google.api.AnnotationsProto;
import com.google.api.HttpRule;
import com.google.protobuf.Message;
import io.grpc.MethodDescriptor;
import io.grpc.protobuf.ProtoMethodDescriptorSupplier;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * An HTTP method and path of one call, as Google's protos declare them.
 *
 * @param path its one group is the value of the field
 * @param field a dotted path into the request
 * @param body the field that the body fills, {@code *} for the whole request, or empty for none
 */
record RestRoute(Rpc<?, ?> rpc, String method, Pattern path, String field, String body) {
    private static final Pattern TEMPLATE = Pattern.compile("([^{]*)\\{([\\w.]+)=([^}]*)}(.*)");

    static Stream<RestRoute> of(Rpc<?, ?> rpc) {
        HttpRule rule = ((ProtoMethodDescriptorSupplier)
                        Objects.requireNonNull(rpc.method().getSchemaDescriptor()))
                .getMethodDescriptor()
                .getOptions()
                .getExtension(AnnotationsProto.http);
        // IAM's own proto has only POST for this call, and Pub/Sub serves it by GET.
        Stream<HttpRule> own = rule.getPost().endsWith(":getIamPolicy")
                ? Stream.of(rule, HttpRule.newBuilder().setGet(rule.getPost()).build())
                : Stream.of(rule);
        return Stream.concat(own, rule.getAdditionalBindingsList().stream()).map(binding -> of(rpc, binding));
    }

    /** A path with a verb, such as {@code :publish}, must be tried before one that would take the verb for part of a name. */
    boolean hasVerb() {
        return path.pattern().contains(":");
    }

    Message.Builder newRequest() {
        MethodDescriptor.PrototypeMarshaller<?> marshaller =
                (MethodDescriptor.PrototypeMarshaller<?>) rpc.method().getRequestMarshaller();
        return ((Message) Objects.requireNonNull(marshaller.getMessagePrototype())).newBuilderForType();
    }

    private static RestRoute of(Rpc<?, ?> rpc, HttpRule rule) {
        Object template = rule.getField(
                HttpRule.getDescriptor().findFieldByNumber(rule.getPatternCase().getNumber()));
        Matcher parts = TEMPLATE.matcher(template.toString());
        if (!parts.matches()) {
            throw new IllegalArgumentException("Not a path with one variable: " + template);
        }
        String name = parts.group(3).replace("**", ".+").replace("*", "[^/]+");
        return new RestRoute(
                rpc,
                rule.getPatternCase().name(),
                Pattern.compile(Pattern.quote(parts.group(1)) + "(" + name + ")" + Pattern.quote(parts.group(4))),
                parts.group(2),
                rule.getBody());
    }
}
