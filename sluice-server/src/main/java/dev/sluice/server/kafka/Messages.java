package dev.sluice.server.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Utf8;
import com.google.common.collect.Sets;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.PubsubMessage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Predicate;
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

    private static final byte[] NO_BYTES = {};
    private static final long PARTITIONS_PER_OFFSET = 100_000;
    private static final long LAST_MILLI = Timestamps.toMillis(Timestamps.MAX_VALUE);

    private Messages() {}

    /** Decimal, never zero, and unique in its topic. */
    public static String id(int partition, long offset) {
        return Long.toString((offset + 1) * PARTITIONS_PER_OFFSET + partition);
    }

    public static KafkaTopicWriter.Payload toPayload(PubsubMessage message) {
        List<Header> headers = new ArrayList<>(message.getAttributesCount());
        if (message.getAttributesCount() > 0) {
            message.getAttributesMap().forEach((key, value) -> headers.add(header(key, value)));
        }
        return new KafkaTopicWriter.Payload(message.getData().toByteArray(), headers);
    }

    public static Header header(String key, String value) {
        return new RecordHeader(key, value.getBytes(UTF_8));
    }

    public static PubsubMessage toMessage(ConsumerRecord<byte[], byte[]> record) {
        WireMessage message = new WireMessage(record);
        byte[] bytes = new byte[message.size()];
        try {
            message.writeTo(CodedOutputStream.newInstance(bytes));
            // Its data then points into these bytes, which saves a copy of a large message.
            CodedInputStream in = UnsafeByteOperations.unsafeWrap(bytes).newCodedInput();
            in.enableAliasing(true);
            return PubsubMessage.parseFrom(in);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Empty if the record has no value. */
    public static byte[] data(ConsumerRecord<byte[], byte[]> record) {
        return Objects.requireNonNullElse(record.value(), NO_BYTES);
    }

    /** In UTF-8. Empty if there is none. */
    public static byte[] orderingKey(ConsumerRecord<byte[], byte[]> record) {
        return orderingKey(record, Messages::isText);
    }

    /** For a reader that cannot take all of UTF-8 as text. */
    public static byte[] orderingKey(ConsumerRecord<byte[], byte[]> record, Predicate<byte[]> isText) {
        byte[] key = Objects.requireNonNullElse(record.key(), NO_BYTES);
        return isText.test(key) ? key : Base64.getEncoder().encode(key);
    }

    /** The attributes, with their values in UTF-8. Mostly they are the record's own headers. */
    static Header[] textHeaders(ConsumerRecord<byte[], byte[]> record) {
        Header[] headers = record.headers().toArray();
        if (record.value() != null && (record.key() == null || isText(record.key())) && areAttributes(headers)) {
            return headers;
        }
        return attributes(record).entrySet().stream()
                .map(attribute -> header(attribute.getKey(), attribute.getValue()))
                .toArray(Header[]::new);
    }

    private static boolean areAttributes(Header[] headers) {
        if (headers.length == 0) {
            return true;
        }
        Set<String> names = Sets.newHashSetWithExpectedSize(headers.length);
        for (Header header : headers) {
            if (header.value() == null || !isText(header.value()) || !names.add(header.key())) {
                return false;
            }
        }
        return true;
    }

    /** A Kafka producer may set any time, or none. */
    public static long publishMillis(ConsumerRecord<byte[], byte[]> record) {
        return Math.max(0, Math.min(record.timestamp(), LAST_MILLI));
    }

    public static Map<String, String> attributes(ConsumerRecord<byte[], byte[]> record) {
        return attributes(record, Messages::isText, name -> true);
    }

    /** For a reader that cannot take all of UTF-8 as text. A name that it cannot take is URL-encoded. */
    public static Map<String, String> attributes(
            ConsumerRecord<byte[], byte[]> record, Predicate<byte[]> isText, Predicate<String> isName) {
        Map<String, String> attributes = new LinkedHashMap<>();
        boolean exact = true;
        for (Header header : record.headers()) {
            byte[] value = header.value();
            boolean text = value != null && isText.test(value);
            String shown = text ? new String(value, UTF_8) : value == null ? "" : base64(value);
            boolean named = isName.test(header.key());
            boolean repeated =
                    attributes.put(named ? header.key() : URLEncoder.encode(header.key(), UTF_8), shown) != null;
            exact &= text && named && !repeated;
        }
        if (record.key() != null && !isText.test(record.key())) {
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
