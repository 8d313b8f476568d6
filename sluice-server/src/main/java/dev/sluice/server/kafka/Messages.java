package dev.sluice.server.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.PubsubMessage;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeader;

/**
 * Maps between Pub/Sub messages and Kafka records: data is the value, the ordering key the key, and attributes are the
 * headers. What a record has and a message cannot hold goes into three attributes of Sluice's.
 */
public final class Messages {
    /** Present, as {@code base64}, when the key is not UTF-8. */
    private static final String KEY_ENCODING = "sluice_key_encoding";

    /** Present when the value is null. */
    private static final String TOMBSTONE = "sluice_tombstone";

    /** Every header in order, present when the other attributes do not tell them exactly. */
    private static final String HEADERS = "sluice_headers";

    private static final long PARTITIONS_PER_OFFSET = 100_000;
    private static final long LAST_MILLI = Timestamps.toMillis(Timestamps.MAX_VALUE);

    private Messages() {}

    /** Decimal, never zero, and unique in its topic. */
    public static String id(int partition, long offset) {
        return Long.toString((offset + 1) * PARTITIONS_PER_OFFSET + partition);
    }

    public static LogWriter.Payload toPayload(PubsubMessage message) {
        List<Header> headers = new ArrayList<>(message.getAttributesCount());
        if (message.getAttributesCount() > 0) {
            message.getAttributesMap().forEach((key, value) -> headers.add(header(key, value)));
        }
        return new LogWriter.Payload(message.getData().toByteArray(), headers);
    }

    public static Header header(String key, String value) {
        return new RecordHeader(key, value.getBytes(UTF_8));
    }

    /** The message shares the record's arrays. */
    public static PubsubMessage toMessage(ConsumerRecord<byte[], byte[]> record) {
        PubsubMessage.Builder message = PubsubMessage.newBuilder()
                .setMessageId(id(record.partition(), record.offset()))
                .setPublishTime(Timestamps.fromMillis(publishMillis(record)));
        if (record.value() != null) {
            message.setData(UnsafeByteOperations.unsafeWrap(record.value()));
        }
        byte[] key = record.key();
        boolean binaryKey = key != null && !isText(key);
        if (binaryKey) {
            message.setOrderingKey(base64(key));
        } else if (key != null) {
            message.setOrderingKeyBytes(UnsafeByteOperations.unsafeWrap(key));
        }
        if (binaryKey || record.value() == null || record.headers().toArray().length > 0) {
            message.putAllAttributes(attributes(record));
        }
        return message.build();
    }

    /** A Kafka producer may set any time, or none. */
    public static long publishMillis(ConsumerRecord<byte[], byte[]> record) {
        return Math.max(0, Math.min(record.timestamp(), LAST_MILLI));
    }

    public static Map<String, String> attributes(ConsumerRecord<byte[], byte[]> record) {
        Map<String, String> attributes = new LinkedHashMap<>();
        boolean exact = true;
        for (Header header : record.headers()) {
            byte[] value = header.value();
            boolean text = value != null && isText(value);
            String shown = text ? new String(value, UTF_8) : value == null ? "" : base64(value);
            boolean repeated = attributes.put(header.key(), shown) != null;
            exact &= text && !repeated;
        }
        if (record.key() != null && !isText(record.key())) {
            exact &= attributes.put(KEY_ENCODING, "base64") == null;
        }
        if (record.value() == null) {
            exact &= attributes.put(TOMBSTONE, "true") == null;
        }
        if (!exact) {
            attributes.put(HEADERS, list(record.headers()));
        }
        return attributes;
    }

    private static String list(Headers headers) {
        StringJoiner list = new StringJoiner(",");
        for (Header header : headers) {
            String name = URLEncoder.encode(header.key(), UTF_8);
            list.add(header.value() == null ? name : name + ":" + base64(header.value()));
        }
        return list.toString();
    }

    private static boolean isText(byte[] bytes) {
        return Utf8.isWellFormed(bytes);
    }

    private static String base64(byte[] bytes) {
        return Base64.getEncoder().encodeToString(bytes);
    }
}
