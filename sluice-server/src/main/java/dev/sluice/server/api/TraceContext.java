package dev.sluice.server.api;

import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PubsubMessage;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** W3C trace context, between a call's headers and a message's attributes. What is malformed is not passed on. */
public final class TraceContext {
    private static final String PARENT = "traceparent";
    private static final String STATE = "tracestate";

    /** Google's clients put this before both names. */
    private static final String GOOGLE = "googclient_";

    private static final Pattern VALID_PARENT = Pattern.compile(
            "(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]{0,200})?");
    private static final Pattern VALID_STATE = Pattern.compile("[!-~]([ -~]{0,1022}[!-~])?");

    private static final int MOST_BYTES = 9_000_000;

    private TraceContext() {}

    /** The headers that carry a message's context on to an HTTP endpoint. */
    public static Map<String, String> headers(Map<String, String> attributes) {
        Map<String, String> plain = read(attributes::get);
        return plain.isEmpty() ? read(name -> attributes.get(GOOGLE + name)) : plain;
    }

    /** Gives the call's context to each message that has none of its own, where that cannot change whether it is valid. */
    public static PublishRequest stamp(PublishRequest request, Function<String, @Nullable String> headers) {
        Map<String, String> context = read(headers);
        if (context.isEmpty() || request.getSerializedSize() > MOST_BYTES) {
            return request;
        }
        PublishRequest.Builder stamped = request.toBuilder();
        for (PubsubMessage.Builder message : stamped.getMessagesBuilderList()) {
            boolean empty = message.getData().isEmpty() && message.getAttributesCount() == 0;
            boolean traced = message.containsAttributes(PARENT)
                    || message.containsAttributes(STATE)
                    || message.containsAttributes(GOOGLE + PARENT);
            if (!empty && !traced && message.getAttributesCount() + context.size() <= PublishRules.MAX_ATTRIBUTES) {
                message.putAllAttributes(context);
            }
        }
        return stamped.build();
    }

    private static Map<String, String> read(Function<String, @Nullable String> source) {
        String parent = source.apply(PARENT);
        if (parent == null || !VALID_PARENT.matcher(parent).matches()) {
            return Map.of();
        }
        Map<String, String> context = new HashMap<>(Map.of(PARENT, parent));
        String state = source.apply(STATE);
        if (state != null && VALID_STATE.matcher(state).matches()) {
            context.put(STATE, state);
        }
        return context;
    }
}
