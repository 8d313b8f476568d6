package dev.sluice.server.api;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.base.Utf8;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PubsubMessage;
import java.util.Map;

/** What may be published. */
public final class PublishRules {
    private static final int MAX_REQUEST_BYTES = 10_000_000;
    private static final int MAX_MESSAGES = 1000;
    static final int MAX_ATTRIBUTES = 100;
    private static final int MAX_ATTRIBUTE_KEY_BYTES = 256;
    private static final int MAX_ATTRIBUTE_VALUE_BYTES = 1024;
    private static final int MAX_ORDERING_KEY_BYTES = 1024;

    private PublishRules() {}

    public static void check(PublishRequest request) {
        int count = request.getMessagesCount();
        if (count == 0 || count > MAX_MESSAGES) {
            throw invalid("messages", "must hold 1 to " + MAX_MESSAGES + " messages, but holds " + count);
        }
        Fields.atMostBytes("The request with its messages", request.getSerializedSize(), MAX_REQUEST_BYTES);
        ByteString orderingKey = request.getMessages(0).getOrderingKeyBytes();
        Fields.atMostBytes("messages[0].ordering_key", orderingKey.size(), MAX_ORDERING_KEY_BYTES);
        for (int i = 0; i < count; i++) {
            PubsubMessage message = request.getMessages(i);
            if (message.getAttributesCount() > 0) {
                checkAttributes(i, message.getAttributesMap());
            } else if (message.getData().isEmpty()) {
                throw invalid("messages[" + i + "]", "must have data or at least one attribute");
            }
            if (!message.getOrderingKeyBytes().equals(orderingKey)) {
                throw ApiException.precondition(
                        "messages[" + i
                                + "].ordering_key differs from the first message's. All messages of one request must share it.");
            }
        }
    }

    private static void checkAttributes(int index, Map<String, String> attributes) {
        if (attributes.size() > MAX_ATTRIBUTES) {
            throw badAttributes(index, "at most " + MAX_ATTRIBUTES + " entries, but has " + attributes.size());
        }
        attributes.forEach((key, value) -> {
            if (key.isEmpty() || Utf8.encodedLength(key) > MAX_ATTRIBUTE_KEY_BYTES) {
                throw badAttributes(index, "keys of 1 to " + MAX_ATTRIBUTE_KEY_BYTES + " bytes, but has '" + key + "'");
            }
            if (isReserved(key)) {
                throw badAttributes(index, "no key that begins with 'goog', but has '" + key + "'");
            }
            if (Utf8.encodedLength(value) > MAX_ATTRIBUTE_VALUE_BYTES) {
                throw badAttributes(
                        index,
                        "values of at most " + MAX_ATTRIBUTE_VALUE_BYTES + " bytes, but that of '" + key
                                + "' is longer");
            }
        });
    }

    /** Google's clients publish their tracing attributes under a prefix of their own. */
    private static boolean isReserved(String key) {
        return key.regionMatches(true, 0, "goog", 0, 4)
                && (!key.startsWith("googclient_") || key.equals("googclient_deliveryattempt"));
    }

    private static ApiException badAttributes(int index, String rule) {
        return invalid("messages[" + index + "].attributes", "must have " + rule);
    }
}
