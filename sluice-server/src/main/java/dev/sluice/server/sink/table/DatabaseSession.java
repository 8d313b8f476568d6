package dev.sluice.server.sink.table;

import dev.sluice.server.api.TableName;
import dev.sluice.server.sink.export.DestinationException;
import dev.sluice.server.sink.table.Table.Column;
import dev.sluice.server.sink.table.Table.Row;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** One connection to a database. Transactions are begun and ended in SQL, so that an idle one holds no lock. */
abstract class DatabaseSession implements AutoCloseable {
    final Connection connection;

    DatabaseSession(Connection connection) {
        this.connection = connection;
    }

    abstract void begin() throws SQLException;

    /** What makes a SELECT lock its rows until the transaction ends. */
    abstract String forUpdate();

    /** The start of an INSERT whose failure leaves the transaction to be saved. */
    abstract String insertInto();

    abstract Optional<Table> describe(String table) throws SQLException;

    /** Whether a write failed because of what a row holds. */
    abstract boolean blamesRow(SQLException failure);

    /** Writes rows that all have these columns. */
    void append(Table table, List<Column> columns, List<Row> rows) throws SQLException {
        String values = columns.isEmpty()
                ? " DEFAULT VALUES"
                : Table.list(columns) + " VALUES (" + String.join(", ", Collections.nCopies(columns.size(), "?")) + ")";
        try (PreparedStatement insert = connection.prepareStatement(insertInto() + table.sql() + values)) {
            for (Row row : rows) {
                bind(insert, row.values());
                insert.addBatch();
            }
            insert.executeBatch();
        }
    }

    final void execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    final int update(String sql, @Nullable Object... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, values);
            return statement.executeUpdate();
        }
    }

    /** Reads the current row. */
    interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }

    final <T> List<T> query(String sql, RowReader<T> reader, @Nullable Object... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, values);
            try (ResultSet rows = statement.executeQuery()) {
                List<T> read = new ArrayList<>();
                while (rows.next()) {
                    read.add(reader.read(rows));
                }
                return read;
            }
        }
    }

    private static void bind(PreparedStatement statement, @Nullable Object[] values) throws SQLException {
        for (int i = 0; i < values.length; i++) {
            Object value = values[i];
            statement.setObject(i + 1, value instanceof Instant ? Values.text(value) : value);
        }
    }

    /** The database's own words, without the statement or the row that a driver adds. */
    static String reason(SQLException failure) {
        SQLException cause = Objects.requireNonNullElse(failure.getNextException(), failure);
        return PostgresSession.serverMessage(cause).orElseGet(() -> String.valueOf(cause.getMessage()));
    }

    static DestinationException trouble(TableName name, SQLException failure) {
        DestinationException.Kind kind =
                switch (String.valueOf(failure.getSQLState())) {
                    case "42501", "28000", "28P01" -> DestinationException.Kind.PERMISSION_DENIED;
                    case "42P01", "3D000", "3F000" -> DestinationException.Kind.NOT_FOUND;
                    case "42703", "42804" -> DestinationException.Kind.SCHEMA_MISMATCH;
                    default -> DestinationException.Kind.STATE_UNSPECIFIED;
                };
        return new DestinationException(
                kind, "cannot write to " + name.dataset() + "." + name.table() + ": " + reason(failure));
    }

    /** Rolls back what is not committed. */
    @Override
    public final void close() {
        try {
            connection.close();
        } catch (SQLException e) {
            LoggerFactory.getLogger(DatabaseSession.class).debug("A database connection did not close cleanly", e);
        }
    }
}
