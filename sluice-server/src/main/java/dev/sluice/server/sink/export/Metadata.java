package dev.sluice.server.sink.export;

import com.google.common.base.Utf8;
import com.google.common.primitives.Bytes;
import dev.sluice.server.kafka.Messages;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** A record's parts, as both exports write them. */
public final class Metadata {
    /** The columns or fields that {@code write_metadata} adds, in order. */
    public static final List<String> NAMES = List.of("subscription_name", "message_id", "publish_time", "attributes");

    private Metadata() {}

    public static String id(ConsumerRecord<byte[], byte[]> record) {
        return Messages.id(record.partition(), record.offset());
    }

    /** With the ordering key, if there is one. */
    public static Map<String, String> attributes(ConsumerRecord<byte[], byte[]> record) {
        Map<String, String> attributes = Messages.attributes(record, Metadata::isText, name -> name.indexOf(0) < 0);
        if (record.serializedKeySize() > 0) {
            String name = "ordering_key";
            while (attributes.containsKey(name)) {
                name = "sluice_" + name;
            }
            attributes.put(name, new String(Messages.orderingKey(record, Metadata::isText), StandardCharsets.UTF_8));
        }
        return attributes;
    }

    /** A serialized number is often valid UTF-8, but has NUL characters, which databases refuse or take for the end. */
    private static boolean isText(byte[] bytes) {
        return Utf8.isWellFormed(bytes) && !Bytes.contains(bytes, (byte) 0);
    }
}
