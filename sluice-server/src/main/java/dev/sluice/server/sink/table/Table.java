package dev.sluice.server.sink.table;

import dev.sluice.Delivery;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A table as its database describes it.
 *
 * @param sql its name, quoted
 * @param copies whether PostgreSQL's COPY treats it as INSERT would
 */
record Table(String sql, List<Column> columns, boolean copies) {
    /** What a column holds, as far as converting a value for it goes. */
    enum Kind {
        BYTES,
        TEXT,
        /** Whichever the value is. */
        TEXT_OR_NUMBER,
        /** Text with times in it, which the database parses. */
        TIME_TEXT,
        JSON,
        INTEGER,
        NUMBER,
        BOOLEAN,
        DATE,
        TIME,
        DATETIME,
        TIMESTAMP
    }

    /**
     * @param storage takes a value of this kind and gives what to send: a byte[], String, Long, Double, Boolean or Instant. It
     *     throws an IllegalArgumentException for a value that the database would change.
     */
    record ColumnType(Kind kind, UnaryOperator<Object> storage) {}

    /** What a column holds when a row leaves it out. */
    enum Fallback {
        NULL,
        DEFAULT,
        /** As DEFAULT, and every row must leave it out. */
        IDENTITY
    }

    /**
     * One that is not computed from others.
     *
     * @param declared the database's name for its type
     * @param type that of its elements, if it is an array
     * @param changeTest see {@link PostgresTypes#changeTest}
     */
    record Column(
            String name,
            String declared,
            ColumnType type,
            boolean array,
            boolean nullable,
            Fallback fallback,
            Optional<String> changeTest) {
        String cannotHold(String problem) {
            return "column " + name + " (" + declared + ") cannot hold the value: " + problem;
        }
    }

    /** A message's values for some of the columns, as {@link Values#convert} gives them. */
    @SuppressWarnings("ArrayRecordComponent") // Rows are never compared.
    record Row(
            Delivery<byte[], byte[]> message,
            List<Column> columns,
            @Nullable Object[] values) {
        private static final int VALUE_OVERHEAD = 48;

        /** About how many bytes it takes. */
        long size() {
            long size = 0;
            for (Object value : values) {
                size += VALUE_OVERHEAD
                        + (value instanceof String text
                                ? text.length()
                                : value instanceof byte[] bytes ? bytes.length : 0);
            }
            return size;
        }
    }

    static String quote(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    static String list(List<Column> columns) {
        return columns.stream().map(column -> quote(column.name())).collect(Collectors.joining(", ", " (", ")"));
    }
}
