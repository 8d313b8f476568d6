package dev.sluice.server.sink.table;

import dev.sluice.SluiceException;
import dev.sluice.Snapshot;
import dev.sluice.server.api.TableName;
import dev.sluice.server.catalog.SubscriptionEntry;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * A subscription's row in the database's ledger table, which says what has been exported. Rows and ledger change in one
 * transaction, and only while the row's version is the one that this writer left.
 *
 * <p>While {@code ahead} is set, Kafka's checkpoint may lack some of the rows and counts for nothing. An orderly end clears
 * it, and then Kafka's counts again, with whatever a redrive or a spell of pulling has done to it since.
 *
 * <p>A second row, which the first one's version guards too, holds the marks of the {@link DeadLetterGuard}.
 */
final class ExportLedger {
    static final String TABLE = TableName.LEDGER;

    private static final int FORMAT = 1;

    private static final String MARKS = "/dead-letters";

    private final String key;
    private final long epoch;
    private final byte[] foundMarks;
    private final Optional<Snapshot> found;
    private final boolean foundAhead;
    private long version;

    private record Stored(long version, long epoch, boolean ahead, Optional<Snapshot> snapshot) {}

    private ExportLedger(
            String key, long epoch, long version, Optional<Snapshot> found, boolean foundAhead, byte[] foundMarks) {
        this.key = key;
        this.epoch = epoch;
        this.foundMarks = foundMarks;
        this.version = version;
        this.found = found;
        this.foundAhead = foundAhead;
    }

    /** Claims a subscription's row, on a connection of its own. */
    static ExportLedger claim(Datasets datasets, SubscriptionEntry subscription) {
        TableName name =
                TableName.parse(subscription.settings().getBigqueryConfig().getTable());
        try (DatabaseSession session = datasets.connect(name)) {
            return claim(session, subscription.group(), subscription.position().epoch());
        } catch (SQLException e) {
            throw DatabaseSession.trouble(name, e);
        }
    }

    /**
     * Shuts out every earlier writer, and reads what they left.
     *
     * @param key tells the subscription from any other, earlier ones of its name too
     * @param epoch goes up with each seek, which voids the ledger
     */
    static ExportLedger claim(DatabaseSession session, String key, long epoch) throws SQLException {
        if (session.describe(TABLE).isEmpty()) {
            session.execute("CREATE TABLE IF NOT EXISTS " + TABLE + " (subscription TEXT PRIMARY KEY,"
                    + " format INTEGER NOT NULL, version BIGINT NOT NULL, epoch BIGINT NOT NULL,"
                    + " ahead BOOLEAN NOT NULL, snapshot BYTEA)");
        }
        session.begin();
        session.update(
                "INSERT INTO " + TABLE + " VALUES (?, ?, 0, ?, ?, NULL) ON CONFLICT DO NOTHING",
                key,
                FORMAT,
                epoch,
                false);
        Stored stored = session.query(
                        "SELECT format, version, epoch, ahead, snapshot FROM " + TABLE + " WHERE subscription = ?"
                                + session.forUpdate(),
                        ExportLedger::read,
                        key)
                .get(0);
        if (stored.epoch() > epoch) {
            throw new SluiceException("another server has exported this subscription since a later seek");
        }
        Optional<Snapshot> snapshot = stored.snapshot().filter(unused -> stored.epoch() == epoch);
        List<byte[]> marks = session.query(
                "SELECT snapshot FROM " + TABLE + " WHERE subscription = ? AND epoch = ?",
                row -> row.getBytes(1),
                key + MARKS,
                epoch);
        ExportLedger ledger = new ExportLedger(
                key,
                epoch,
                stored.version() + 1,
                snapshot,
                stored.ahead() && snapshot.isPresent(),
                marks.isEmpty() ? new byte[0] : marks.get(0));
        session.update(
                "UPDATE " + TABLE + " SET version = ?, epoch = ?, ahead = ?, snapshot = ? WHERE subscription = ?",
                ledger.version,
                epoch,
                ledger.foundAhead,
                snapshot.map(Snapshot::toBytes).orElse(null),
                key);
        session.execute("COMMIT");
        return ledger;
    }

    private static Stored read(ResultSet row) throws SQLException {
        if (row.getInt(1) != FORMAT) {
            throw new SluiceException("its row in " + TABLE + " has format " + row.getInt(1)
                    + ", and this release of Sluice reads format " + FORMAT + ". Use a newer release.");
        }
        try {
            return new Stored(
                    row.getLong(2),
                    row.getLong(3),
                    row.getBoolean(4),
                    Optional.ofNullable(row.getBytes(5)).map(Snapshot::fromBytes));
        } catch (IllegalArgumentException e) {
            throw new SluiceException("its row in " + TABLE + " is damaged: " + e.getMessage(), e);
        }
    }

    /** What was unacked at the last write before the claim. */
    Optional<Snapshot> found() {
        return found;
    }

    boolean foundAhead() {
        return foundAhead;
    }

    byte[] foundMarks() {
        return foundMarks;
    }

    /** Within a transaction. */
    void storeMarks(DatabaseSession session, byte[] marks) throws SQLException {
        session.update(
                "INSERT INTO " + TABLE + " VALUES (?, ?, 0, ?, ?, ?) ON CONFLICT (subscription)"
                        + " DO UPDATE SET epoch = excluded.epoch, snapshot = excluded.snapshot",
                key + MARKS,
                FORMAT,
                epoch,
                false,
                marks);
    }

    /** Begins a transaction. It throws after another writer's claim, and after a commit that only seemed to fail. */
    void begin(DatabaseSession session) throws SQLException {
        session.begin();
        List<Long> versions = session.query(
                "SELECT version FROM " + TABLE + " WHERE subscription = ?" + session.forUpdate(),
                row -> row.getLong(1),
                key);
        if (!versions.equals(List.of(version))) {
            throw new SluiceException("its row in " + TABLE + " has changed, so the export starts again from there");
        }
    }

    /** Ends the transaction. */
    void commit(DatabaseSession session, Snapshot unacked, boolean ahead) throws SQLException {
        session.update(
                "UPDATE " + TABLE + " SET version = ?, ahead = ?, snapshot = ? WHERE subscription = ?",
                version + 1,
                ahead,
                unacked.toBytes(),
                key);
        session.execute("COMMIT");
        version++;
    }
}
