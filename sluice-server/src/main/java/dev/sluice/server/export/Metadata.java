package dev.sluice.server.export;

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
        Map<String, String> attributes = Messages.attributes(record);
        if (record.serializedKeySize() > 0) {
            attributes.put(
                    attributes.containsKey("ordering_key") ? "sluice_ordering_key" : "ordering_key",
                    new String(Messages.orderingKey(record), StandardCharsets.UTF_8));
        }
        return attributes;
    }
}
