package dev.sluice.server.delivery;

import static com.google.pubsub.v1.ReceivedMessage.ACK_ID_FIELD_NUMBER;
import static com.google.pubsub.v1.ReceivedMessage.DELIVERY_ATTEMPT_FIELD_NUMBER;
import static com.google.pubsub.v1.ReceivedMessage.MESSAGE_FIELD_NUMBER;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnknownFieldSet;
import com.google.protobuf.UnsafeByteOperations;
import com.google.pubsub.v1.PullResponse;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.StreamingPullResponse;
import dev.sluice.Delivery;
import dev.sluice.server.kafka.WireMessage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/** The messages of one response, each an encoded {@code ReceivedMessage}. */
record Shipment(List<ByteString> messages) {
    static Shipment of(AckIds ackIds, Plan plan, List<Delivery<byte[], byte[]>> deliveries) {
        List<ByteString> messages = new ArrayList<>(deliveries.size());
        for (Delivery<byte[], byte[]> delivery : deliveries) {
            messages.add(encode(
                    ackIds.encode(plan.epoch(), delivery.receipt()),
                    new WireMessage(delivery.record()),
                    plan.countsAttempts() ? delivery.attempt() : 0));
        }
        return new Shipment(messages);
    }

    private static ByteString encode(ByteString ackId, WireMessage message, int attempt) {
        byte[] bytes = new byte
                [CodedOutputStream.computeBytesSize(ACK_ID_FIELD_NUMBER, ackId)
                        + WireMessage.nestedSize(message.size())
                        + (attempt == 0
                                ? 0
                                : CodedOutputStream.computeInt32Size(DELIVERY_ATTEMPT_FIELD_NUMBER, attempt))];
        CodedOutputStream out = CodedOutputStream.newInstance(bytes);
        try {
            out.writeBytes(ACK_ID_FIELD_NUMBER, ackId);
            WireMessage.beginNested(out, MESSAGE_FIELD_NUMBER, message.size());
            message.writeTo(out);
            if (attempt != 0) {
                out.writeInt32(DELIVERY_ATTEMPT_FIELD_NUMBER, attempt);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        out.checkNoSpaceLeft();
        return UnsafeByteOperations.unsafeWrap(bytes);
    }

    /** Streams are gRPC alone, and on the wire an unknown field reads as the known one of its number. */
    StreamingPullResponse.Builder forStream() {
        UnknownFieldSet.Field.Builder field = UnknownFieldSet.Field.newBuilder();
        messages.forEach(field::addLengthDelimited);
        return StreamingPullResponse.newBuilder()
                .setUnknownFields(UnknownFieldSet.newBuilder()
                        .addField(StreamingPullResponse.RECEIVED_MESSAGES_FIELD_NUMBER, field.build())
                        .build());
    }

    /** As objects, since it may be printed as JSON. */
    PullResponse forPull() {
        PullResponse.Builder response = PullResponse.newBuilder();
        try {
            for (ByteString message : messages) {
                response.addReceivedMessages(ReceivedMessage.parseFrom(message));
            }
        } catch (InvalidProtocolBufferException e) {
            throw new UncheckedIOException(e);
        }
        return response.build();
    }
}
