package dev.sluice.server.pull;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.pubsub.v1.StreamingPullRequest;
import dev.sluice.server.api.Fields;
import java.time.Duration;

/** What a stream's first request fixes for its whole life. */
record StreamLimits(int maxMessages, long maxBytes, boolean wantsKeepAlives) {
    static StreamLimits of(StreamingPullRequest first) {
        long messages = first.getMaxOutstandingMessages();
        long bytes = first.getMaxOutstandingBytes();
        return new StreamLimits(
                messages <= 0 ? Integer.MAX_VALUE : (int) Math.min(messages, Integer.MAX_VALUE),
                bytes <= 0 ? Long.MAX_VALUE : bytes,
                first.getProtocolVersion() >= 1);
    }

    static Duration lease(StreamingPullRequest request) {
        return Duration.ofSeconds(Fields.between(
                "stream_ack_deadline_seconds",
                request.getStreamAckDeadlineSeconds(),
                Fields.SHORTEST_DEADLINE_SECONDS,
                Fields.LONGEST_DEADLINE_SECONDS));
    }

    static void checkLater(StreamingPullRequest request) {
        refuseIf(!request.getSubscription().isEmpty(), "subscription");
        refuseIf(request.getMaxOutstandingMessages() != 0, "max_outstanding_messages");
        refuseIf(request.getMaxOutstandingBytes() != 0, "max_outstanding_bytes");
        refuseIf(request.getProtocolVersion() != 0, "protocol_version");
    }

    private static void refuseIf(boolean present, String field) {
        if (present) {
            throw invalid(field, "may be set only in a stream's first request");
        }
    }
}
