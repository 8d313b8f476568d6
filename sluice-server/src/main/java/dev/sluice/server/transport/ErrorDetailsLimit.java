package dev.sluice.server.transport;

import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;

/**
 * Drops an error's details when they do not fit the client's limit on headers. gRPC sends the details in a header, and
 * a client that gets too long a header resets the call and retries it for ever.
 */
final class ErrorDetailsLimit {
    /** For the other headers. */
    private static final int SPARE = 1024;

    private ErrorDetailsLimit() {}

    /** Details cannot be cut, because clients take an ack id that they leave out for a success. With none, all fail. */
    static ApiException fit(ApiException reason, ServiceRequestContext context) {
        com.google.rpc.Status status = reason.toStatus();
        if (status.getDetailsCount() == 0) {
            return reason;
        }
        long room = Http2Streams.connectionOf(context)
                .map(http2 ->
                        http2.encoder().configuration().headersConfiguration().maxHeaderListSize())
                .orElse(Long.MAX_VALUE);
        return status.getSerializedSize() * 4L / 3 + SPARE <= room
                ? reason
                : new ApiException(
                        reason.code(),
                        "Some ack_ids are expired, superseded or out of order: too many to list in the " + room
                                + " bytes of metadata that this client takes. Raise its maxInboundMetadataSize.");
    }
}
