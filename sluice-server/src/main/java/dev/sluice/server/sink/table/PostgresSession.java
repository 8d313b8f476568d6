package dev.sluice.server.sink.table;

import com.google.common.collect.Maps;
import dev.sluice.server.sink.table.Table.Column;
import dev.sluice.server.sink.table.Table.Fallback;
import dev.sluice.server.sink.table.Table.Row;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.regex.Pattern;
import org.postgresql.Driver;
import org.postgresql.PGConnection;
import org.postgresql.PGProperty;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** A connection to PostgreSQL. */
final class PostgresSession extends DatabaseSession {
    /** The classes of SQLSTATE that no row causes. A trigger may reject a row with a code of its own. */
    private static final Set<String> OTHER_FAULTS = Set.of(
            "08", "0A", "25", "26", "28", "3B", "3D", "3F", "40", "42", "53", "55", "57", "58", "F0", "HV", "XX");

    /** Those among them with which some types refuse a value's text. */
    private static final Set<String> PARSE_FAULTS = Set.of("0A", "3F", "42", "XX");

    /** Only the search path's own schemas count, so no name reaches the system catalogues. */
    private static final String FIND = """
            SELECT c.oid::int8, format('%I.%I', n.nspname, c.relname),
                   c.relkind IN ('r', 'p') AND NOT c.relrowsecurity AND NOT c.relhasrules
            FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE c.relname IN (?::name, lower(?::text)::name) AND c.relkind IN ('r', 'p', 'v')
              AND n.nspname = ANY (current_schemas(false))
            ORDER BY c.relname = ?::name DESC, array_position(current_schemas(false), n.nspname) LIMIT 1""";

    /** It follows domains and arrays down to a base type. A view does not show the defaults of the table below it. */
    private static final String COLUMNS = """
            WITH RECURSIVE level(position, name, type, modifier, is_array, required, has_default, is_identity) AS (
              SELECT a.attnum, a.attname, a.atttypid, a.atttypmod, false, a.attnotnull,
                     a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL OR c.relkind = 'v', a.attidentity = 'a'
              FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
                JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
              WHERE a.attrelid = ?::int8::oid AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''
              UNION ALL
              SELECT l.position, l.name, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
                     CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE l.modifier END, l.is_array OR t.typtype <> 'd',
                     l.required OR (t.typnotnull AND NOT l.is_array), l.has_default, l.is_identity
              FROM level l JOIN pg_catalog.pg_type t ON t.oid = l.type
              WHERE t.typtype = 'd' OR t.typcategory = 'A')
            SELECT l.name, t.typname, l.modifier, pg_catalog.format_type(l.type, l.modifier), l.is_array,
                   l.required, l.has_default, l.is_identity
            FROM level l JOIN pg_catalog.pg_type t ON t.oid = l.type
            WHERE t.typtype <> 'd' AND t.typcategory <> 'A' ORDER BY l.position""";

    /** Where PostgreSQL says that an error came from, when it was parsing a value. */
    private static final Pattern IN_A_VALUE =
            Pattern.compile("\\A(COPY .*, line \\d+, column |(unnamed )?portal .*parameter \\$)");

    /** The search path may come from the options, and by default depends on the user. */
    private static final Map<String, PGProperty> LOCATION = Map.of(
            "host", PGProperty.PG_HOST,
            "port", PGProperty.PG_PORT,
            "database", PGProperty.PG_DBNAME,
            "user", PGProperty.USER,
            "currentSchema", PGProperty.CURRENT_SCHEMA,
            "options", PGProperty.OPTIONS);

    private static final String DATA_EXCEPTION = "22000";
    private static final String GENERATED_ALWAYS = "428C9";

    private record Found(long id, String sql, boolean copies) {}

    private PostgresSession(Connection connection) {
        super(connection);
    }

    static boolean accepts(String url) {
        return new Driver().acceptsURL(url);
    }

    /** Each setting that decides which table a name means, as the driver reads it. One that is not set is empty. */
    static Map<String, String> location(String url) {
        Properties parsed = Objects.requireNonNull(Driver.parseURL(url, null));
        return Maps.transformValues(LOCATION, property -> parsed.getProperty(property.getName(), ""));
    }

    /** The URL may override these settings. */
    static DatabaseSession open(String url) throws SQLException {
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

    /**
     * A deferred constraint would blame no row, and a frozen writer must not keep its successor out. The driver
     * would have times without a zone read in this machine's.
     */
    @Override
    void begin() throws SQLException {
        execute("BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL lock_timeout = '10s';"
                + " SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL TimeZone = 'UTC'");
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
        String type = row.getString(2);
        int modifier = row.getInt(3);
        boolean array = row.getBoolean(5);
        return new Column(
                row.getString(1),
                row.getString(4) + (array ? "[]" : ""),
                PostgresTypes.of(type, modifier),
                array,
                !row.getBoolean(6),
                row.getBoolean(8) ? Fallback.IDENTITY : row.getBoolean(7) ? Fallback.DEFAULT : Fallback.NULL,
                PostgresTypes.changeTest(type, modifier, row.getString(4), array));
    }

    @Override
    void append(Table table, List<Column> columns, List<Row> rows) throws SQLException {
        for (int i = 0; i < columns.size(); i++) {
            if (columns.get(i).changeTest().isPresent()) {
                requireUnchanged(columns.get(i), i, rows);
            }
        }
        if (table.copies() && !columns.isEmpty()) {
            Copy.write(connection.unwrap(PGConnection.class).getCopyAPI(), table, columns, rows);
        } else {
            super.append(table, columns, rows);
        }
    }

    private void requireUnchanged(Column column, int index, List<Row> rows) throws SQLException {
        Object values = connection.createArrayOf(
                "text", rows.stream().map(row -> row.values()[index]).toArray(String[]::new));
        String sql = "SELECT 1 FROM unnest(?) v WHERE " + column.changeTest().orElseThrow() + " LIMIT 1";
        if (!query(sql, row -> true, values).isEmpty()) {
            throw new SQLException(column.cannotHold("would be rounded"), DATA_EXCEPTION);
        }
    }

    /** These have codes that otherwise mean a fault of the table or the server. */
    private static boolean isAboutRow(ServerErrorMessage error) {
        String state = String.valueOf(error.getSQLState());
        // Row-level security refuses a row with the code of a missing privilege.
        return "ExecWithCheckOptions".equals(error.getRoutine())
                || state.equals(GENERATED_ALWAYS)
                || (PARSE_FAULTS.contains(state.substring(0, 2))
                        && IN_A_VALUE.matcher(String.valueOf(error.getWhere())).find());
    }

    @Override
    boolean blamesRow(SQLException failure) {
        if (Objects.requireNonNullElse(failure.getNextException(), failure) instanceof PSQLException postgres
                && Optional.ofNullable(postgres.getServerErrorMessage())
                        .filter(PostgresSession::isAboutRow)
                        .isPresent()) {
            return true;
        }
        String state = failure.getSQLState();
        return state != null && state.length() == 5 && !OTHER_FAULTS.contains(state.substring(0, 2));
    }
}
