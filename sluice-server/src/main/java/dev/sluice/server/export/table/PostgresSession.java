package dev.sluice.server.export.table;

import dev.sluice.server.export.table.Table.Column;
import dev.sluice.server.export.table.Table.Kind;
import dev.sluice.server.export.table.Table.Row;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import org.postgresql.Driver;
import org.postgresql.PGConnection;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** PostgreSQL. */
final class PostgresSession extends Session {
    /** The classes of SQLSTATE that no row causes. A trigger may reject a row with a code of its own. */
    private static final Set<String> OTHER_FAULTS = Set.of(
            "08", "0A", "25", "26", "28", "3B", "3D", "3F", "40", "42", "53", "55", "57", "58", "F0", "HV", "XX");

    /** Only the search path's own schemas count, so no name reaches the system catalogues. */
    private static final String FIND = """
            SELECT c.oid::int8, format('%I.%I', n.nspname, c.relname),
                   c.relkind IN ('r', 'p') AND NOT c.relrowsecurity AND NOT c.relhasrules
            FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE c.relname IN (?::name, lower(?::text)::name) AND c.relkind IN ('r', 'p', 'v')
              AND n.nspname = ANY (current_schemas(false))
            ORDER BY c.relname = ?::name DESC, array_position(current_schemas(false), n.nspname) LIMIT 1""";

    private static final String COLUMNS = """
            SELECT a.attname, t.typname, t.typcategory = 'A', NOT a.attnotnull,
                   a.atthasdef OR a.attidentity <> '' OR d.typdefault IS NOT NULL
            FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type d ON d.oid = a.atttypid
              JOIN pg_catalog.pg_type t ON t.oid = CASE d.typtype WHEN 'd' THEN d.typbasetype ELSE d.oid END
            WHERE a.attrelid = ?::int8::oid AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''
            ORDER BY a.attnum""";

    private record Found(long id, String sql, boolean copies) {}

    private PostgresSession(Connection connection) {
        super(connection);
    }

    static boolean accepts(String url) {
        return new Driver().acceptsURL(url);
    }

    /** The URL may override these settings. */
    static Session open(String url) throws SQLException {
        Properties settings = new Properties();
        settings.putAll(Map.of(
                "ApplicationName", "sluice",
                "stringtype", "unspecified",
                "connectTimeout", "5",
                "loginTimeout", "10",
                "socketTimeout", "60",
                "tcpKeepAlive", "true"));
        return new PostgresSession(Objects.requireNonNull(new Driver().connect(url, settings)));
    }

    static Optional<String> serverMessage(SQLException failure) {
        return failure instanceof PSQLException postgres
                ? Optional.ofNullable(postgres.getServerErrorMessage()).map(ServerErrorMessage::getMessage)
                : Optional.empty();
    }

    /** A deferred constraint would blame no row, and a frozen writer must not keep its successor out. */
    @Override
    void begin() throws SQLException {
        execute("BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL lock_timeout = '10s';"
                + " SET LOCAL idle_in_transaction_session_timeout = '30s'");
    }

    @Override
    String insertInto() {
        return "INSERT INTO ";
    }

    @Override
    String forUpdate() {
        return " FOR UPDATE";
    }

    @Override
    Optional<Table> describe(String table) throws SQLException {
        List<Found> found =
                query(FIND, row -> new Found(row.getLong(1), row.getString(2), row.getBoolean(3)), table, table, table);
        if (found.isEmpty()) {
            return Optional.empty();
        }
        Found first = found.get(0);
        return Optional.of(new Table(first.sql(), query(COLUMNS, PostgresSession::column, first.id()), first.copies()));
    }

    private static Column column(ResultSet row) throws SQLException {
        String declared = row.getString(2);
        boolean array = row.getBoolean(3);
        Kind type =
                switch (array ? declared.substring(1) : declared) {
                    case "bytea" -> Kind.BYTES;
                    case "json", "jsonb" -> Kind.JSON;
                    case "int2", "int4", "int8" -> Kind.INTEGER;
                    case "numeric", "float4", "float8" -> Kind.NUMBER;
                    case "bool" -> Kind.BOOLEAN;
                    case "date" -> Kind.DATE;
                    case "time" -> Kind.TIME;
                    case "timestamp" -> Kind.DATETIME;
                    case "timestamptz" -> Kind.TIMESTAMP;
                    default -> Kind.TEXT;
                };
        return new Column(row.getString(1), declared, type, array, row.getBoolean(4), row.getBoolean(5));
    }

    @Override
    void append(Table table, List<Column> columns, List<Row> rows) throws SQLException {
        if (table.copies() && !columns.isEmpty()) {
            Copy.write(connection.unwrap(PGConnection.class).getCopyAPI(), table, columns, rows);
        } else {
            super.append(table, columns, rows);
        }
    }

    @Override
    boolean blamesRow(SQLException failure) {
        // Row-level security refuses a row with the code of a missing privilege.
        if (Objects.requireNonNullElse(failure.getNextException(), failure) instanceof PSQLException postgres
                && Optional.ofNullable(postgres.getServerErrorMessage())
                        .filter(error -> "ExecWithCheckOptions".equals(error.getRoutine()))
                        .isPresent()) {
            return true;
        }
        String state = failure.getSQLState();
        return state != null && state.length() == 5 && !OTHER_FAULTS.contains(state.substring(0, 2));
    }
}
