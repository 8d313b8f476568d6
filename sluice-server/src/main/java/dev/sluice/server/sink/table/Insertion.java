package dev.sluice.server.sink.table;

import dev.sluice.Delivery;
import dev.sluice.Receipt;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.sink.export.ConversionLimiter;
import dev.sluice.server.sink.export.Rejection;
import dev.sluice.server.sink.table.Table.Row;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Writes one batch within a transaction. It finds the rows that the table rejects by halving, and nacks only those. */
final class Insertion {
    /** Rows that outgrow their messages by this much are sent, since a wide table or a schema can make them far larger. */
    private static final long MOST_SURPLUS = 1 << 20;
    /** About what a message takes besides its bytes. */
    private static final int ROW_ALLOWANCE = 256;
    /** A row's text is encoded once more as it is sent. */
    private static final int ROW_COPIES = 2;
    /** Large rows that take more are sent before the next conversion, which might otherwise wait for their memory. */
    private static final long MOST_HELD = 4 << 20;

    private final DatabaseSession session;
    private final Table table;
    private final MemoryBudget budget;
    private final Predicate<ConsumerRecord<byte[], byte[]>> needsNoRow;
    private final BooleanSupplier closing;
    private final List<Receipt> written = new ArrayList<>();
    /** A nack recalls the later messages of its key, which must then stay out of the table. */
    private boolean anyRejected;

    Insertion(
            DatabaseSession session,
            Table table,
            MemoryBudget budget,
            Predicate<ConsumerRecord<byte[], byte[]>> needsNoRow,
            BooleanSupplier closing) {
        this.session = session;
        this.table = table;
        this.budget = budget;
        this.needsNoRow = needsNoRow;
        this.closing = closing;
    }

    /** Returns the messages that are now rows, or need none. */
    List<Receipt> write(ColumnLayout layout, List<Delivery<byte[], byte[]>> messages)
            throws SQLException, InterruptedException {
        try (MemoryBudget.Reservation held = budget.open(MemoryBudget.Use.CALLS)) {
            return write(layout, messages, held);
        }
    }

    private List<Receipt> write(
            ColumnLayout layout, List<Delivery<byte[], byte[]>> messages, MemoryBudget.Reservation held)
            throws SQLException, InterruptedException {
        List<Row> rows = new ArrayList<>(messages.size());
        List<Delivery<byte[], byte[]>> passedOver = new ArrayList<>();
        long room = MOST_SURPLUS;
        for (Delivery<byte[], byte[]> message : messages) {
            try {
                if (needsNoRow.test(message.record())) {
                    passedOver.add(message);
                } else if (!anyRejected || !message.isStale()) {
                    Row row = ConversionLimiter.convert(message.record(), budget, () -> layout.row(message));
                    rows.add(row);
                    room -= layout.keepsSize() ? 0 : surplus(row);
                    if (ConversionLimiter.isLarge(message.record())) {
                        held.resize(held.bytes() + ROW_COPIES * row.size());
                    }
                }
                if (room < 0 || held.bytes() > MOST_HELD) {
                    send(rows, held);
                    room = MOST_SURPLUS;
                }
            } catch (Rejection e) {
                // An earlier message of its key may fail too, and then this one must lose no attempt.
                send(rows, held);
                if (!message.isStale()) {
                    reject(message, e.getMessage());
                }
            }
        }
        insert(rows);
        // When closing cuts the batch short, earlier messages of their keys may be unwritten.
        if (!closing.getAsBoolean()) {
            passedOver.stream()
                    .filter(message -> !message.isStale())
                    .forEach(message -> written.add(message.receipt()));
        }
        return written;
    }

    private void send(List<Row> rows, MemoryBudget.Reservation held) throws SQLException {
        insert(rows);
        rows.clear();
        held.resize(0);
    }

    private static long surplus(Row row) {
        return row.size() - ROW_ALLOWANCE - Math.max(0, row.message().record().serializedValueSize());
    }

    private void insert(List<Row> offered) throws SQLException {
        List<Row> rows = anyRejected
                ? offered.stream().filter(row -> !row.message().isStale()).toList()
                : offered;
        if (rows.isEmpty() || closing.getAsBoolean()) {
            return;
        }
        session.execute("SAVEPOINT batch");
        try {
            append(rows);
        } catch (SQLException e) {
            if (!session.blamesRow(e)) {
                throw e;
            }
            session.execute("ROLLBACK TO SAVEPOINT batch");
            session.execute("RELEASE SAVEPOINT batch");
            if (rows.size() == 1) {
                reject(rows.get(0).message(), DatabaseSession.reason(e));
            } else {
                insert(rows.subList(0, rows.size() / 2));
                insert(rows.subList(rows.size() / 2, rows.size()));
            }
            return;
        }
        session.execute("RELEASE SAVEPOINT batch");
        rows.forEach(row -> written.add(row.message().receipt()));
    }

    /** One statement for each stretch of rows that fill the same columns. */
    private void append(List<Row> rows) throws SQLException {
        int from = 0;
        for (int to = 1; to <= rows.size(); to++) {
            if (to == rows.size()
                    || !rows.get(to).columns().equals(rows.get(from).columns())) {
                session.append(table, rows.get(from).columns(), rows.subList(from, to));
                from = to;
            }
        }
    }

    private void reject(Delivery<byte[], byte[]> message, @Nullable String reason) {
        message.nack(new Rejection(reason));
        anyRejected = true;
    }
}
