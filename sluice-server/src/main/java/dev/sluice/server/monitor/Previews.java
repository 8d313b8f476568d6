package dev.sluice.server.monitor;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.base.Ascii;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.PubsubMessage;
import dev.sluice.server.kafka.Messages;
import dev.sluice.server.proto.ListRequest;
import dev.sluice.server.proto.Preview;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Messages for people to look at, cut so that a list of them stays small. */
final class Previews {
    /** Clients refuse a response of over 4 MiB by default. */
    static final int PAGE_BYTES = 2 << 20;

    private static final int DEFAULT_COUNT = 20;
    private static final int MOST = 500;
    private static final int DATA_BYTES = 4 << 10;

    /** The longest attribute that can be published. Only a Kafka producer's header can be longer. */
    private static final int TEXT = 1024;

    private Previews() {}

    static int limit(ListRequest request) {
        if (request.getLimit() < 0 || request.getLimit() > MOST) {
            throw invalid("limit", "must be from 1 to " + MOST + ", but is " + request.getLimit());
        }
        return request.getLimit() == 0 ? DEFAULT_COUNT : request.getLimit();
    }

    static Preview.Builder of(ConsumerRecord<byte[], byte[]> record) {
        PubsubMessage whole = Messages.toMessage(record);
        ByteString data = whole.getData();
        PubsubMessage.Builder shown = whole.toBuilder()
                // A view would keep the whole record alive.
                .setData(ByteString.copyFrom(
                        data.substring(0, Math.min(data.size(), DATA_BYTES)).toByteArray()))
                .setOrderingKey(cut(whole.getOrderingKey()))
                .clearAttributes();
        whole.getAttributesMap().forEach((name, value) -> shown.putAttributes(cut(name), cut(value)));
        return Preview.newBuilder()
                .setMessage(shown)
                .setSize(data.size())
                .setTopic(record.topic())
                .setPartition(record.partition())
                .setOffset(record.offset());
    }

    static String cut(String text) {
        return Ascii.truncate(text, TEXT, "...");
    }
}
