package dev.sluice.bench.soak;

import com.google.pubsub.v1.BigQueryConfig;
import dev.sluice.bench.process.Threads;
import dev.sluice.bench.soak.Event.Kind;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;

/** The PostgreSQL tables that subscriptions are exported to. Each has its subscription's name. */
final class Tables {
    static final String DATASET = "soak";

    private static final int READ_EVERY_MILLIS = 100;

    private Tables() {}

    static BigQueryConfig config(String subscription) {
        return BigQueryConfig.newBuilder()
                .setTable("local." + DATASET + "." + subscription)
                .setWriteMetadata(true)
                .build();
    }

    /** Creates the tables, and moves each committed row from there to the history until the result is closed. */
    static AutoCloseable follow(String url, List<String> tables, History history) throws SQLException {
        Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement();
        for (String table : tables) {
            // There is no unique column, because that would hide a repeated row.
            statement.execute("CREATE TABLE " + table + " (place bigserial, data text, subscription_name text,"
                    + " message_id text, publish_time timestamptz, attributes jsonb)");
        }
        return Threads.run(running -> {
            try (connection;
                    statement) {
                // The last read comes after the end, since a repeat may be the very last row.
                for (boolean last = false; !last; Thread.sleep(READ_EVERY_MILLIS)) {
                    last = !running.getAsBoolean();
                    for (String table : tables) {
                        take(statement, table, history);
                    }
                }
            }
        });
    }

    // Reading on from the last place would miss the rows of a transaction that commits after a later one.
    private static void take(Statement statement, String table, History history) throws SQLException {
        try (ResultSet rows = statement.executeQuery("WITH taken AS (DELETE FROM " + table + " RETURNING *)"
                + " SELECT (attributes->>'ordering_key')::int, data::int, message_id FROM taken ORDER BY place")) {
            while (rows.next()) {
                history.add(Kind.ROW, table, rows.getInt(1), rows.getInt(2), rows.getString(3));
            }
        }
    }
}
