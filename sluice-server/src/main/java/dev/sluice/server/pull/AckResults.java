package dev.sluice.server.pull;

import com.google.protobuf.Any;
import com.google.rpc.ErrorInfo;
import dev.sluice.Receipt;
import dev.sluice.server.api.ApiException;
import io.grpc.Status.Code;
import java.util.List;
import java.util.Map;

/** The ids of one request that failed under exactly-once. All others succeeded. */
record AckResults(Map<String, Receipt.Result> failures) {
    static final AckResults SUCCESS = new AckResults(Map.of());

    /** Throws the error from which Google's clients read the fate of each id. */
    void orThrow() {
        if (failures.isEmpty()) {
            return;
        }
        ErrorInfo.Builder info =
                ErrorInfo.newBuilder().setReason("EXACTLY_ONCE_ACKID_FAILURE").setDomain("pubsub.googleapis.com");
        failures.forEach((id, result) -> info.putMetadata(
                id,
                result == Receipt.Result.OUT_OF_ORDER
                        ? "TRANSIENT_FAILURE_UNORDERED_ACK_ID"
                        : "PERMANENT_FAILURE_INVALID_ACK_ID"));
        throw new ApiException(
                Code.INVALID_ARGUMENT,
                "Some ack_ids are expired, superseded or out of order. The error's details list them.",
                List.of(Any.pack(info.build())));
    }

    /** Those of the ids that met this fate. */
    List<String> select(List<String> ids, Receipt.Result fate) {
        return ids.stream()
                .filter(id -> failures.getOrDefault(id, Receipt.Result.DONE) == fate)
                .toList();
    }
}
