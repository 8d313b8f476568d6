package dev.sluice.bench.export;

import dev.sluice.bench.export.ExportWorkloads.Running;
import dev.sluice.bench.library.Clients;
import dev.sluice.bench.library.Dataset.Filled;
import dev.sluice.bench.process.Threads;
import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.postgresql.PGConnection;

/** What one would write instead of an export, and the database's own ceiling. */
final class Peers {
    static final int VALUE_BYTES = 100;

    private Peers() {}

    private interface Sink {
        void take(ConsumerRecords<byte[], byte[]> records) throws SQLException;
    }

    /** A connection to a database whose table {@code events} is new. */
    static Connection emptyTable(String url) throws SQLException {
        Connection connection = DriverManager.getConnection(url);
        try (Statement statement = connection.createStatement()) {
            statement.execute("DROP TABLE IF EXISTS events, sluice_ledger; CREATE TABLE events (data bytea)");
            statement.execute("CHECKPOINT");
        }
        return connection;
    }

    /** It writes nothing, and does not even look at a message. */
    static Running loop(Filled topic, String place) {
        return poll(topic, records -> {}, () -> {});
    }

    /** One batch and one transaction for each poll. */
    static Running inserts(Filled topic, String url) throws SQLException {
        Connection connection = emptyTable(url);
        connection.setAutoCommit(false);
        PreparedStatement insert = connection.prepareStatement("INSERT INTO events VALUES (?)");
        return poll(
                topic,
                records -> {
                    for (var record : records) {
                        insert.setBytes(1, record.value());
                        insert.addBatch();
                    }
                    insert.executeBatch();
                    connection.commit();
                },
                connection);
    }

    private static Running poll(Filled topic, Sink sink, AutoCloseable resource) {
        var done = new AtomicLong();
        return new Running(done::get, topic.messages(), Threads.run(running -> {
            try (resource;
                    var consumer = Clients.consumer(topic.kafka(), Map.of("group.id", "peer-" + UUID.randomUUID()))) {
                consumer.subscribe(List.of(topic.topic()));
                while (running.getAsBoolean()) {
                    var records = consumer.poll(Duration.ofMillis(200));
                    sink.take(records);
                    done.addAndGet(records.count());
                }
            }
        }));
    }

    /** Binary COPY of bytes that are ready, in transactions as large as Sluice's largest. */
    static Running copy(Filled topic, String url) throws SQLException {
        int rows = Math.min(20_000, topic.messages() / 10);
        ByteBuffer batch = ByteBuffer.allocate(21 + rows * (6 + VALUE_BYTES));
        batch.put(HexFormat.of().parseHex("5047434f50590aff0d0a000000000000000000"));
        for (int row = 0; row < rows; row++) {
            batch.putShort((short) 1).putInt(VALUE_BYTES).put(new byte[VALUE_BYTES]);
        }
        byte[] bytes = batch.putShort((short) -1).array();
        Connection connection = emptyTable(url);
        var copier = connection.unwrap(PGConnection.class).getCopyAPI();
        var done = new AtomicLong();
        return new Running(done::get, topic.messages(), Threads.run(running -> {
            try (connection) {
                while (running.getAsBoolean() && done.get() < topic.messages()) {
                    done.addAndGet(
                            copier.copyIn("COPY events FROM STDIN (FORMAT binary)", new ByteArrayInputStream(bytes)));
                }
            }
        }));
    }
}
