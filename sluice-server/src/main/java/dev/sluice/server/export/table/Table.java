package dev.sluice.server.export.table;

import dev.sluice.Delivery;
import java.util.List;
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
     * One that can be written to.
     *
     * @param declared the database's name for its type
     * @param type that of its elements, if it is an array
     */
    record Column(String name, String declared, Kind type, boolean array, boolean nullable, boolean hasDefault) {}

    /** A message's values for some of the columns, as {@link Values#convert} gives them. */
    @SuppressWarnings("ArrayRecordComponent") // Rows are never compared.
    record Row(
            Delivery<byte[], byte[]> message,
            List<Column> columns,
            @Nullable Object[] values) {}

    static String quote(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    static String list(List<Column> columns) {
        return columns.stream().map(column -> quote(column.name())).collect(Collectors.joining(", ", " (", ")"));
    }
}
