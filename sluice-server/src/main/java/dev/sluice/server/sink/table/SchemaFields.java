package dev.sluice.server.sink.table;

import dev.sluice.server.schema.AvroSchema;
import dev.sluice.server.schema.TopicSchema;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.avro.Schema;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** A message's fields by its topic's schema. */
record SchemaFields(TopicSchema topic) implements ColumnLayout.Source {
    /**
     * An Avro integer whose unit Kafka Connect has named. It is a time for a column of times, and a number for any other.
     *
     * @param name such as {@code io.debezium.time.Timestamp}
     */
    record Marked(String name, long value) {
        @Override
        public String toString() {
            return Long.toString(value);
        }
    }

    @Override
    public void forEachField(ConsumerRecord<byte[], byte[]> record, BiConsumer<String, @Nullable Object> action) {
        AvroSchema.Fields avro = topic.avroFields(record).orElse(null);
        if (avro != null) {
            avro.values()
                    .forEach((name, value) -> action.accept(
                            name, marked(avro.type().getField(name).schema(), value)));
            return;
        }
        // Protobuf has no null, so such a field is unset.
        topic.fields(record).forEach((name, value) -> {
            if (value != null) {
                action.accept(name, value);
            }
        });
    }

    private static @Nullable Object marked(Schema schema, @Nullable Object value) {
        if (value instanceof Long || value instanceof Integer) {
            String name = branch(schema, value instanceof Long ? Schema.Type.LONG : Schema.Type.INT)
                    .getProp("connect.name");
            return name == null ? value : new Marked(name, ((Number) value).longValue());
        } else if (value instanceof List<?> items) {
            Schema item = branch(schema, Schema.Type.ARRAY).getElementType();
            List<@Nullable Object> marked = new ArrayList<>(items.size());
            items.forEach(each -> marked.add(marked(item, each)));
            return marked;
        }
        return value;
    }

    /** A union has at most one branch of each type that has no name. */
    private static Schema branch(Schema schema, Schema.Type type) {
        return schema.isUnion() ? schema.getTypes().get(schema.getIndexNamed(type.getName())) : schema;
    }
}
