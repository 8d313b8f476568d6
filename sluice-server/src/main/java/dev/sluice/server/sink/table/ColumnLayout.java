package dev.sluice.server.sink.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.primitives.Booleans;
import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.Subscription;
import dev.sluice.Delivery;
import dev.sluice.server.kafka.Messages;
import dev.sluice.server.sink.export.ConversionLimiter;
import dev.sluice.server.sink.export.DestinationException;
import dev.sluice.server.sink.export.Metadata;
import dev.sluice.server.sink.export.Rejection;
import dev.sluice.server.sink.table.Table.Column;
import dev.sluice.server.sink.table.Table.Fallback;
import dev.sluice.server.sink.table.Table.Kind;
import dev.sluice.server.sink.table.Table.Row;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Says which parts of a message go into which columns of one table. */
final class ColumnLayout {
    /** Besides text. */
    private static final Map<String, Set<Kind>> FITTING = Map.of(
            "data", Set.of(Kind.BYTES, Kind.JSON),
            "subscription_name", Set.of(),
            "message_id", Set.of(Kind.INTEGER, Kind.NUMBER),
            "publish_time", Set.of(Kind.TIMESTAMP, Kind.DATETIME),
            "attributes", Set.of(Kind.JSON));

    private static final Instant ONE_MILLISECOND = Instant.ofEpochMilli(1);

    /** A message's named values. */
    interface Source {
        void forEachField(ConsumerRecord<byte[], byte[]> record, BiConsumer<String, @Nullable Object> action);
    }

    private final String subscription;
    private final BigQueryConfig config;
    private final Optional<Source> source;
    /** The metadata columns, and then {@code data} if messages are not taken apart. */
    private final List<Column> fixed = new ArrayList<>();
    /** Those that fields may fill. */
    private final List<Column> free;

    private final Map<String, Integer> freeByName = new HashMap<>();

    /** Throws {@link DestinationException} if no message could be written to this table. */
    ColumnLayout(Subscription settings, Table table, Optional<Source> source) {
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
                if (!column.nullable() && column.fallback() == Fallback.NULL) {
                    throw mismatch(table, "requires column " + column.name() + ", which nothing fills");
                }
            }
        }
        if (fixed.isEmpty() && free.isEmpty()) {
            throw mismatch(table, "has no column that can be written to");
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
        if (column.fallback() == Fallback.IDENTITY) {
            throw mismatch(table, "has column " + name + " GENERATED ALWAYS");
        }
        if (!fits(column, name)) {
            throw mismatch(table, "has column " + name + " of type " + column.declared() + ", which cannot hold it");
        }
        free.remove(column);
        fixed.add(column);
    }

    private static boolean fits(Column column, String name) {
        Kind kind = column.type().kind();
        if (kind == Kind.TIMESTAMP || kind == Kind.DATETIME) {
            try {
                var unused = column.type().storage().apply(ONE_MILLISECOND);
            } catch (IllegalArgumentException e) {
                return false;
            }
        }
        return !column.array()
                && (kind == Kind.TEXT
                        || kind == Kind.TEXT_OR_NUMBER
                        || Objects.requireNonNull(FITTING.get(name)).contains(kind));
    }

    private static DestinationException mismatch(Table table, String problem) {
        return new DestinationException(
                DestinationException.Kind.SCHEMA_MISMATCH, "table " + table.sql() + " " + problem);
    }

    /** Whether a row is its message's data and nothing more. */
    boolean keepsSize() {
        return source.isEmpty() && !config.getWriteMetadata();
    }

    /** A tombstone has no fields, and only the attributes can tell it from a message with no data. */
    boolean hasRowFor(ConsumerRecord<byte[], byte[]> record) {
        return record.value() != null || (source.isEmpty() && config.getWriteMetadata());
    }

    /** Throws {@link Rejection} or {@link Mismatch} if the message does not fit. */
    Row row(Delivery<byte[], byte[]> message) {
        return config.getUseTopicSchema() ? ConversionLimiter.decoding(() -> convert(message)) : convert(message);
    }

    private Row convert(Delivery<byte[], byte[]> message) {
        ConsumerRecord<byte[], byte[]> record = message.record();
        Values converter = new Values(config.getUseTableSchema(), record);
        @Nullable Object[] values = new Object[fixed.size() + (source.isPresent() ? free.size() : 0)];
        if (config.getWriteMetadata()) {
            values[0] = converter.convert(fixed.get(0), subscription);
            values[1] = converter.convert(fixed.get(1), Metadata.id(record));
            values[2] = converter.convert(fixed.get(2), Instant.ofEpochMilli(Messages.publishMillis(record)));
            values[3] = converter.convert(fixed.get(3), Metadata.attributes(record));
        }
        if (source.isEmpty()) {
            Column data = fixed.get(values.length - 1);
            values[values.length - 1] = converter.convert(data, record.value() == null ? noData(data) : record.value());
            return new Row(message, fixed, values);
        }
        boolean[] given = fill(record, converter, values);
        // A column that is left out gets its default.
        List<Column> columns = new ArrayList<>(values.length);
        columns.addAll(fixed);
        for (int i = 0; i < free.size(); i++) {
            Fallback fallback = free.get(i).fallback();
            if (fallback == Fallback.NULL || (given[i] && fallback == Fallback.DEFAULT)) {
                values[columns.size()] = values[fixed.size() + i];
                columns.add(free.get(i));
            }
        }
        return new Row(message, columns, Arrays.copyOf(values, columns.size()));
    }

    /** A tombstone's data is null, or the nearest to that which the column allows. */
    private static byte @Nullable [] noData(Column data) {
        return data.nullable() ? null : (data.type().kind() == Kind.JSON ? "null" : "").getBytes(UTF_8);
    }

    private boolean[] fill(ConsumerRecord<byte[], byte[]> record, Values converter, @Nullable Object[] values) {
        boolean[] given = new boolean[free.size()];
        source.orElseThrow().forEachField(record, (name, value) -> {
            Integer exact = freeByName.get(name);
            Integer index = exact != null ? exact : freeByName.get(Ascii.toLowerCase(name));
            if (index == null) {
                requireDroppable(name);
                return;
            }
            Column column = free.get(index);
            if (given[index]) {
                throw new Rejection("two fields are for column " + column.name());
            } else if (column.fallback() == Fallback.IDENTITY && value != null) {
                throw new Rejection(column.cannotHold("the column is GENERATED ALWAYS"));
            }
            given[index] = true;
            values[fixed.size() + index] = converter.convert(column, value);
        });
        if (!free.isEmpty() && !Booleans.contains(given, true)) {
            throw new Rejection(
                    "no field of the message has a column. Fields must be at its top level, with no envelope"
                            + " such as Kafka Connect's schema and payload");
        }
        return given;
    }

    private void requireDroppable(String field) {
        // Dropping it would turn a deletion into one more row.
        if (Ascii.equalsIgnoreCase(field, "_CHANGE_TYPE")) {
            throw new Rejection("field _CHANGE_TYPE asks for change data capture, which Sluice does not do");
        }
        if (!config.getDropUnknownFields()) {
            throw new Rejection("the table has no column for field " + Ascii.truncate(field, 100, "...")
                    + ", and drop_unknown_fields is not set");
        }
    }
}
