package dev.sluice.server.export.table;

import com.google.common.base.Ascii;
import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.Subscription;
import dev.sluice.Delivery;
import dev.sluice.server.export.Metadata;
import dev.sluice.server.export.Rejection;
import dev.sluice.server.export.Trouble;
import dev.sluice.server.export.table.Table.Column;
import dev.sluice.server.export.table.Table.Kind;
import dev.sluice.server.export.table.Table.Row;
import dev.sluice.server.kafka.Messages;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Says which parts of a message go into which columns of one table. */
final class Layout {
    private static final Set<Kind> TEXTS = Set.of(Kind.TEXT, Kind.JSON);
    private static final Map<String, Set<Kind>> FITTING = Map.of(
            "data", Set.of(Kind.BYTES, Kind.TEXT, Kind.JSON),
            "subscription_name", Set.of(Kind.TEXT),
            "message_id", Set.of(Kind.TEXT, Kind.INTEGER),
            "publish_time", Set.of(Kind.TIMESTAMP, Kind.DATETIME, Kind.TEXT),
            "attributes", TEXTS);

    /** A message's named values. */
    interface Source {
        Map<?, ?> fields(ConsumerRecord<byte[], byte[]> record);
    }

    private final String subscription;
    private final BigQueryConfig config;
    private final Optional<Source> source;
    /** The metadata columns, and then {@code data} if messages are not taken apart. */
    private final List<Column> fixed = new ArrayList<>();
    /** Those that fields may fill. */
    private final List<Column> free;

    private final Map<String, Integer> freeByName = new HashMap<>();

    /** Throws {@link Trouble} if no message could be written to this table. */
    Layout(Subscription settings, Table table, Optional<Source> source) {
        this.subscription = settings.getName();
        this.config = settings.getBigqueryConfig();
        this.source = source;
        free = new ArrayList<>(table.columns());
        if (config.getWriteMetadata()) {
            Metadata.NAMES.forEach(name -> fix(table, name));
        }
        if (source.isEmpty()) {
            fix(table, "data");
            for (Column column : free) {
                if (!column.nullable() && !column.hasDefault()) {
                    throw mismatch(table, "requires column " + column.name() + ", which nothing fills");
                }
            }
        }
        for (int i = 0; i < free.size(); i++) {
            freeByName.putIfAbsent(Ascii.toLowerCase(free.get(i).name()), i);
        }
        for (int i = 0; i < free.size(); i++) {
            freeByName.put(free.get(i).name(), i);
        }
    }

    private void fix(Table table, String name) {
        Column column = free.stream()
                .filter(candidate -> Ascii.equalsIgnoreCase(candidate.name(), name))
                .findFirst()
                .orElseThrow(() -> mismatch(table, "has no column " + name));
        if (column.array() || !Objects.requireNonNull(FITTING.get(name)).contains(column.type())) {
            throw mismatch(table, "has column " + name + " of type " + column.declared() + ", which cannot hold it");
        }
        free.remove(column);
        fixed.add(column);
    }

    private static Trouble mismatch(Table table, String problem) {
        return new Trouble(Trouble.Kind.SCHEMA_MISMATCH, "table " + table.sql() + " " + problem);
    }

    /** Throws {@link Rejection} or {@link Mismatch} if the message does not fit. */
    Row row(Delivery<byte[], byte[]> message) {
        ConsumerRecord<byte[], byte[]> record = message.record();
        @Nullable Object[] values = new Object[fixed.size() + (source.isPresent() ? free.size() : 0)];
        if (config.getWriteMetadata()) {
            values[0] = subscription;
            values[1] = Values.convert(fixed.get(1), Metadata.id(record));
            values[2] = Values.convert(fixed.get(2), Instant.ofEpochMilli(Messages.publishMillis(record)));
            values[3] = Values.convert(fixed.get(3), Metadata.attributes(record));
        }
        if (source.isEmpty()) {
            values[values.length - 1] = Values.convert(fixed.get(values.length - 1), Messages.data(record));
            return new Row(message, fixed, values);
        }
        boolean[] given = fill(source.get().fields(record), values);
        // A column that is left out gets its default.
        List<Column> columns = new ArrayList<>(fixed);
        for (int i = 0; i < free.size(); i++) {
            if (given[i] || !free.get(i).hasDefault()) {
                values[columns.size()] = values[fixed.size() + i];
                columns.add(free.get(i));
            }
        }
        return new Row(message, columns, Arrays.copyOf(values, columns.size()));
    }

    private boolean[] fill(Map<?, ?> fields, @Nullable Object[] values) {
        boolean[] given = new boolean[free.size()];
        fields.forEach((key, value) -> {
            String name = key.toString();
            Integer index = freeByName.get(freeByName.containsKey(name) ? name : Ascii.toLowerCase(name));
            if (index == null) {
                // Dropping it would turn a deletion into one more row.
                if (Ascii.equalsIgnoreCase(name, "_CHANGE_TYPE")) {
                    throw new Rejection("field _CHANGE_TYPE asks for change data capture, which Sluice does not do");
                }
                if (!config.getDropUnknownFields()) {
                    throw new Rejection("the table has no column for field " + Ascii.truncate(name, 100, "...")
                            + ", and drop_unknown_fields is not set");
                }
            } else if (given[index]) {
                throw new Rejection(
                        "two fields are for column " + free.get(index).name());
            } else {
                given[index] = true;
                values[fixed.size() + index] = Values.convert(free.get(index), value);
            }
        });
        return given;
    }
}
