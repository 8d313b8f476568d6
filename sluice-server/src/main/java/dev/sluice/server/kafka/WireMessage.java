package dev.sluice.server.kafka;

import static com.google.protobuf.CodedOutputStream.computeByteArraySize;
import static com.google.protobuf.CodedOutputStream.computeInt32Size;
import static com.google.protobuf.CodedOutputStream.computeInt64Size;
import static com.google.protobuf.CodedOutputStream.computeStringSize;
import static com.google.protobuf.CodedOutputStream.computeUInt32SizeNoTag;
import static com.google.pubsub.v1.PubsubMessage.ATTRIBUTES_FIELD_NUMBER;
import static com.google.pubsub.v1.PubsubMessage.DATA_FIELD_NUMBER;
import static com.google.pubsub.v1.PubsubMessage.MESSAGE_ID_FIELD_NUMBER;
import static com.google.pubsub.v1.PubsubMessage.ORDERING_KEY_FIELD_NUMBER;
import static com.google.pubsub.v1.PubsubMessage.PUBLISH_TIME_FIELD_NUMBER;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Timestamp;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;

/** A record as an encoded {@code PubsubMessage}. Building the objects first would cost more than all else in a delivery. */
public final class WireMessage {
    private static final int ENTRY_KEY = 1;
    private static final int ENTRY_VALUE = 2;

    private final byte[] data;
    private final byte[] key;
    private final Header[] attributes;
    private final String id;
    private final long seconds;
    private final int nanos;
    private final int size;

    public WireMessage(ConsumerRecord<byte[], byte[]> record) {
        data = Messages.data(record);
        key = Messages.orderingKey(record);
        attributes = Messages.textHeaders(record);
        id = Messages.id(record.partition(), record.offset());
        long millis = Messages.publishMillis(record);
        seconds = millis / 1000;
        nanos = (int) (millis % 1000) * 1_000_000;

        int total = computeByteArraySize(DATA_FIELD_NUMBER, data)
                + computeStringSize(MESSAGE_ID_FIELD_NUMBER, id)
                + nestedSize(timeSize())
                + (key.length == 0 ? 0 : computeByteArraySize(ORDERING_KEY_FIELD_NUMBER, key));
        for (Header attribute : attributes) {
            total += nestedSize(entrySize(attribute));
        }
        size = total;
    }

    public int size() {
        return size;
    }

    public void writeTo(CodedOutputStream out) throws IOException {
        out.writeByteArray(DATA_FIELD_NUMBER, data);
        for (Header attribute : attributes) {
            beginNested(out, ATTRIBUTES_FIELD_NUMBER, entrySize(attribute));
            out.writeString(ENTRY_KEY, attribute.key());
            out.writeByteArray(ENTRY_VALUE, attribute.value());
        }
        out.writeString(MESSAGE_ID_FIELD_NUMBER, id);
        beginNested(out, PUBLISH_TIME_FIELD_NUMBER, timeSize());
        out.writeInt64(Timestamp.SECONDS_FIELD_NUMBER, seconds);
        out.writeInt32(Timestamp.NANOS_FIELD_NUMBER, nanos);
        if (key.length > 0) {
            out.writeByteArray(ORDERING_KEY_FIELD_NUMBER, key);
        }
    }

    /** The size of a field, numbered below 16, that holds a message of this size. */
    public static int nestedSize(int size) {
        return 1 + computeUInt32SizeNoTag(size) + size;
    }

    public static void beginNested(CodedOutputStream out, int field, int size) throws IOException {
        out.writeTag(field, WireFormat.WIRETYPE_LENGTH_DELIMITED);
        out.writeUInt32NoTag(size);
    }

    private int timeSize() {
        return computeInt64Size(Timestamp.SECONDS_FIELD_NUMBER, seconds)
                + computeInt32Size(Timestamp.NANOS_FIELD_NUMBER, nanos);
    }

    private static int entrySize(Header attribute) {
        return computeStringSize(ENTRY_KEY, attribute.key()) + computeByteArraySize(ENTRY_VALUE, attribute.value());
    }
}
