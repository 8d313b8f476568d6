package dev.sluice.server.pull;

import static com.google.pubsub.v1.ReceivedMessage.ACK_ID_FIELD_NUMBER;
import static com.google.pubsub.v1.ReceivedMessage.DELIVERY_ATTEMPT_FIELD_NUMBER;
import static com.google.pubsub.v1.ReceivedMessage.MESSAGE_FIELD_NUMBER;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.UnknownFieldSet;
import com.google.protobuf.UnsafeByteOperations;
import com.google.pubsub.v1.PullResponse;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.StreamingPullResponse;
import dev.sluice.Delivery;
import dev.sluice.server.kafka.WireMessage;
import dev.sluice.server.subscriber.ActiveSubscriber;
import dev.sluice.server.subscriber.SubscriberPlan;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongPredicate;

/** The messages of one response, each an encoded {@code ReceivedMessage}. */
record EncodedMessages(List<ByteString> messages, List<Delivery<byte[], byte[]>> deliveries) {
    /** Clients refuse a response of over 4 MiB by default. Only a message that is larger by itself passes this. */
    private static final int MAX_BYTES = (4 << 20) - (16 << 10);

    /** The most that an ack id, an attempt and their framing add to a message. */
    private static final int ENVELOPE_BYTES = 128;

    /**
     * Takes as many of the deliveries as one response can hold and the memory budget has room for, which may be none. The
     * others are given back.
     */
    static EncodedMessages of(ActiveSubscriber from, List<Delivery<byte[], byte[]>> deliveries, LongPredicate reserve) {
        AckIds ackIds = AckIds.of(from.subscription());
        SubscriberPlan plan = from.plan();
        List<WireMessage> measured = new ArrayList<>(deliveries.size());
        long[] bytesUpTo = new long[deliveries.size() + 1];
        for (Delivery<byte[], byte[]> delivery : deliveries) {
            WireMessage message = new WireMessage(delivery.record());
            long bytes = bytesUpTo[measured.size()] + message.size() + ENVELOPE_BYTES;
            if (bytes > MAX_BYTES && !measured.isEmpty()) {
                break;
            }
            measured.add(message);
            bytesUpTo[measured.size()] = bytes;
        }
        int count = measured.size();
        while (count > 0 && !reserve.test(bytesUpTo[count])) {
            count /= 2;
        }
        giveBack(deliveries.subList(count, deliveries.size()));

        List<ByteString> messages = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            Delivery<byte[], byte[]> delivery = deliveries.get(i);
            messages.add(encode(
                    ackIds.encode(plan.epoch(), delivery.receipt()),
                    measured.get(i),
                    plan.countsAttempts() ? delivery.attempt() : 0));
        }
        return new EncodedMessages(messages, deliveries.subList(0, count));
    }

    /** Gives back deliveries that were never sent, so they use no attempt. */
    static void giveBack(List<Delivery<byte[], byte[]>> deliveries) {
        deliveries.forEach(Delivery::release);
    }

    /** Returns what to do if the client leaves while these are being sent. They may just have arrived, so exactly-once does nothing. */
    Runnable ifNeverSent(SubscriberPlan plan) {
        List<Delivery<byte[], byte[]>> unsent = plan.exactlyOnce() ? List.of() : deliveries;
        return () -> giveBack(unsent);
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
                CodedInputStream in = message.newCodedInput();
                in.enableAliasing(true);
                response.addReceivedMessages(ReceivedMessage.parseFrom(in));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return response.build();
    }
}
