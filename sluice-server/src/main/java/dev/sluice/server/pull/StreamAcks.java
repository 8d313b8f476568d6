package dev.sluice.server.pull;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.StreamingPullResponse.AcknowledgeConfirmation;
import com.google.pubsub.v1.StreamingPullResponse.ModifyAckDeadlineConfirmation;
import dev.sluice.Receipt;
import dev.sluice.server.api.Fields;
import dev.sluice.server.catalog.SubscriptionEntry;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The acks and deadline changes in one request of a stream. */
final class StreamAcks {
    private StreamAcks() {}

    /** Checks the whole request before it applies any of it. Under exactly-once the result is its confirmation. */
    static CompletableFuture<Optional<StreamingPullResponse.Builder>> apply(
            Acks acks, SubscriptionEntry subscription, StreamingPullRequest request) {
        Map<Integer, Acks.Batch> modified = new LinkedHashMap<>();
        byDeadline(request)
                .forEach((seconds, ids) ->
                        modified.put(seconds, Acks.parse(subscription, "modify_deadline_ack_ids", ids)));
        Acks.Batch acked = Acks.parse(subscription, "ack_ids", request.getAckIdsList());

        CompletableFuture<StreamingPullResponse.Builder> confirmation =
                CompletableFuture.completedFuture(StreamingPullResponse.newBuilder());
        boolean confirms = subscription.settings().getEnableExactlyOnceDelivery();
        for (Map.Entry<Integer, Acks.Batch> change : modified.entrySet()) {
            List<String> ids = change.getValue().ids();
            confirmation = confirmation.thenCombine(
                    acks.extend(change.getValue(), change.getKey()),
                    (response, result) -> confirms ? confirmModified(response, ids, result) : response);
        }
        if (!acked.ids().isEmpty()) {
            confirmation = confirmation.thenCombine(
                    acks.ack(acked),
                    (response, result) -> confirms ? confirmAcked(response, acked.ids(), result) : response);
        }
        return confirmation.thenApply(response -> confirms ? Optional.of(response) : Optional.empty());
    }

    private static Map<Integer, List<String>> byDeadline(StreamingPullRequest request) {
        if (request.getModifyDeadlineSecondsCount() != request.getModifyDeadlineAckIdsCount()) {
            throw invalid("modify_deadline_seconds", "must be as long as modify_deadline_ack_ids");
        }
        Map<Integer, List<String>> ids = new LinkedHashMap<>();
        for (int i = 0; i < request.getModifyDeadlineAckIdsCount(); i++) {
            int seconds = Fields.between(
                    "modify_deadline_seconds", request.getModifyDeadlineSeconds(i), 0, Fields.LONGEST_DEADLINE_SECONDS);
            ids.computeIfAbsent(seconds, absent -> new ArrayList<>()).add(request.getModifyDeadlineAckIds(i));
        }
        return ids;
    }

    private static StreamingPullResponse.Builder confirmAcked(
            StreamingPullResponse.Builder response, List<String> ids, AckResults result) {
        AcknowledgeConfirmation.Builder confirmation = response.getAcknowledgeConfirmationBuilder();
        confirmation.addAllAckIds(result.select(ids, Receipt.Result.DONE));
        confirmation.addAllInvalidAckIds(result.select(ids, Receipt.Result.STALE));
        confirmation.addAllUnorderedAckIds(result.select(ids, Receipt.Result.OUT_OF_ORDER));
        return response;
    }

    private static StreamingPullResponse.Builder confirmModified(
            StreamingPullResponse.Builder response, List<String> ids, AckResults result) {
        ModifyAckDeadlineConfirmation.Builder confirmation = response.getModifyAckDeadlineConfirmationBuilder();
        confirmation.addAllAckIds(result.select(ids, Receipt.Result.DONE));
        confirmation.addAllInvalidAckIds(result.select(ids, Receipt.Result.STALE));
        confirmation.addAllTemporaryFailedAckIds(result.select(ids, Receipt.Result.OUT_OF_ORDER));
        return response;
    }
}
