package dev.sluice.server.sink.table;

import dev.sluice.server.sink.export.DestinationException;
import dev.sluice.server.sink.table.Table.Column;
import dev.sluice.server.sink.table.Table.Fallback;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteOpenMode;

/** The embedded database. Its write-ahead log lets other programs read while Sluice writes. */
final class SqliteSession extends DatabaseSession {
    /** SQLITE_ERROR (from an expression on the row), TOOBIG, CONSTRAINT and MISMATCH. */
    private static final Set<Integer> ROW_FAULTS = Set.of(1, 18, 19, 20);

    private SqliteSession(Connection connection) {
        super(connection);
    }

    /** The file is never made here: whoever makes the table makes it. */
    static DatabaseSession open(Path file) throws SQLException {
        if (!Files.exists(file)) {
            throw new DestinationException(
                    DestinationException.Kind.NOT_FOUND,
                    "the database does not exist. Make it with its table, as in: sqlite3 " + file
                            + " 'CREATE TABLE name (data TEXT)'");
        }
        SQLiteConfig config = new SQLiteConfig();
        config.resetOpenMode(SQLiteOpenMode.CREATE);
        config.setJournalMode(SQLiteConfig.JournalMode.WAL);
        config.setSynchronous(SQLiteConfig.SynchronousMode.FULL);
        config.setBusyTimeout(10_000);
        config.setGetGeneratedKeys(false);
        return new SqliteSession(config.createConnection("jdbc:sqlite:" + file.toUri()));
    }

    @Override
    void begin() throws SQLException {
        execute("BEGIN IMMEDIATE");
    }

    /** It overrules a table's ON CONFLICT clause, which could end the transaction or drop a row unseen. */
    @Override
    String insertInto() {
        return "INSERT OR ABORT INTO ";
    }

    @Override
    String forUpdate() {
        return "";
    }

    @Override
    Optional<Table> describe(String table) throws SQLException {
        boolean strict = query("SELECT strict FROM pragma_table_list(?)", row -> row.getBoolean(1), table)
                .contains(true);
        List<Column> columns = query(
                """
                SELECT name, upper(type), "notnull", dflt_value IS NOT NULL OR (pk = 1 AND upper(type) = 'INTEGER')
                FROM pragma_table_info(?)""",
                row -> new Column(
                        row.getString(1),
                        row.getString(2),
                        SqliteTypes.of(row.getString(2), strict),
                        false,
                        !row.getBoolean(3),
                        row.getBoolean(4) ? Fallback.DEFAULT : Fallback.NULL,
                        Optional.empty()),
                table);
        return columns.isEmpty() ? Optional.empty() : Optional.of(new Table(Table.quote(table), columns, false));
    }

    @Override
    boolean blamesRow(SQLException failure) {
        return ROW_FAULTS.contains(failure.getErrorCode() & 0xff);
    }
}
