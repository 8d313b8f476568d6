package dev.sluice.server.sink.table;

import com.google.pubsub.v1.Subscription;
import dev.sluice.Delivery;
import dev.sluice.Receipt;
import dev.sluice.SluiceException;
import dev.sluice.Snapshot;
import dev.sluice.server.api.TableName;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.sink.export.DestinationException;
import dev.sluice.server.sink.export.Exporter;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Turns each batch of messages into one transaction, of their rows and the ledger, and acks them after it. */
final class TableExporter extends Exporter {
    private static final int BATCH_MESSAGES = 20_000;
    private static final long BATCH_BYTES = 8 << 20;
    /** How often an idle export looks at its table, and stores what filters and dead letters have settled. */
    private static final Duration IDLE = Duration.ofSeconds(2);

    private static final Duration LAST_COMMIT = Duration.ofSeconds(3);

    private final Subscription settings;
    private final TableName name;
    private final Datasets datasets;
    private final Supplier<Optional<ColumnLayout.Source>> source;
    private final ExportLedger ledger;
    private final DeadLetterGuard letters;
    private @Nullable DatabaseSession session;
    private Snapshot stored;
    private Duration wait = Duration.ZERO;

    private TableExporter(
            Subscription settings,
            dev.sluice.Subscription<byte[], byte[]> described,
            Datasets datasets,
            Supplier<Optional<ColumnLayout.Source>> source,
            ExportLedger ledger,
            Snapshot start,
            MemoryBudget budget) {
        super(settings, described, budget);
        this.settings = settings;
        this.name = TableName.parse(settings.getBigqueryConfig().getTable());
        this.datasets = datasets;
        this.source = source;
        this.ledger = ledger;
        this.letters = new DeadLetterGuard(ledger);
        this.stored = start;
    }

    /** Claims the ledger, and resumes where it says. */
    static Exporter resume(
            SubscriptionEntry subscription,
            dev.sluice.Subscription<byte[], byte[]> described,
            Datasets datasets,
            Supplier<Optional<ColumnLayout.Source>> source,
            MemoryBudget budget) {
        long epoch = subscription.position().epoch();
        ExportLedger ledger = ExportLedger.claim(datasets, subscription);
        ledger.found().ifPresent(found -> described.resumeFrom(found, epoch));
        Snapshot start =
                ledger.foundAhead() ? described.snapshotAt(ledger.found().orElseThrow()) : described.snapshot();
        described.resumeOnlyFrom(start, epoch);
        return new TableExporter(subscription.settings(), described, datasets, source, ledger, start, budget).start();
    }

    @Override
    protected void step() throws InterruptedException {
        List<Delivery<byte[], byte[]>> batch = take(BATCH_MESSAGES, BATCH_BYTES, wait);
        if (isClosing()) {
            return;
        }
        wait = Duration.ZERO;
        try {
            export(batch);
        } catch (SQLException e) {
            throw giveUp(batch, DatabaseSession.trouble(name, e));
        } catch (DestinationException e) {
            throw giveUp(batch, e);
        }
        wait = IDLE;
        healed();
    }

    @Override
    public CompletionStage<Void> deadLetter(
            ConsumerRecord<byte[], byte[]> record, Supplier<CompletionStage<Void>> write) {
        CompletionStage<Void> written = letters.write(record, write);
        wake();
        return written;
    }

    @Override
    protected boolean hasOtherWork() {
        return letters.hasWaiting();
    }

    private void export(List<Delivery<byte[], byte[]>> batch) throws SQLException, InterruptedException {
        if (letters.hasWaiting()) {
            letters.markWaiting(connected());
        }
        DatabaseSession open = begin();
        Table table = open.describe(name.table())
                .orElseThrow(() -> new DestinationException(
                        DestinationException.Kind.NOT_FOUND,
                        "dataset " + name.dataset() + " has no table " + name.table()));
        ColumnLayout layout = new ColumnLayout(settings, table, source.get());
        List<Receipt> written = new Insertion(
                        open, table, budget, record -> needsNoRow(layout, record), this::isClosing)
                .write(layout, batch);
        boolean lettersSettled = areLettersSettled();
        Snapshot unacked = snapshotAfter(written);
        if (written.isEmpty() && !lettersSettled && unacked.equals(stored)) {
            open.execute("ROLLBACK");
            return;
        }
        Runnable marksStored = letters.store(open, written, lettersSettled);
        ledger.commit(open, unacked, true);
        marksStored.run();
        stored = unacked;
        if (subscriber().ack(written).join().contains(Receipt.Result.STALE)) {
            // Only the ledger knows that it is a row, and the subscriber would deliver it again or dead-letter it.
            throw new SluiceException("a message was taken away as its row was committed, so the export starts again");
        }
    }

    private boolean needsNoRow(ColumnLayout layout, ConsumerRecord<byte[], byte[]> record) {
        if (!layout.hasRowFor(record)) {
            noteTombstone();
            return true;
        }
        return letters.isRow(record);
    }

    private boolean areLettersSettled() {
        return letters.areSettled(() -> subscriberState().deadLettered());
    }

    private DatabaseSession connected() {
        DatabaseSession open = session == null ? datasets.connect(name) : session;
        session = open;
        return open;
    }

    private DatabaseSession begin() throws SQLException {
        DatabaseSession open = connected();
        ledger.begin(open);
        return open;
    }

    /** A snapshot that left out a partition, or a message that is written, would have its rows written again. */
    private Snapshot snapshotAfter(List<Receipt> written) {
        Snapshot unacked = subscriber().snapshotAfter(written);
        if (!unacked.offsets().keySet().containsAll(stored.offsets().keySet())
                || subscriber().extend(written, LEASE).join().contains(Receipt.Result.STALE)) {
            throw new SluiceException("Kafka took a partition or a message away, so the export starts again");
        }
        return unacked;
    }

    private DestinationException giveUp(List<Delivery<byte[], byte[]>> batch, DestinationException trouble) {
        disconnect();
        batch.forEach(Delivery::release);
        letters.failWaiting(String.valueOf(trouble.getMessage()));
        return trouble;
    }

    /** Hands the position back to Kafka. If that fails, the ledger stays ahead, which is always safe. */
    @Override
    protected void finish() throws InterruptedException {
        try {
            boolean lettersSettled = areLettersSettled();
            subscriber().commitAsync().get(LAST_COMMIT.toNanos(), TimeUnit.NANOSECONDS);
            Snapshot unacked = snapshotAfter(List.of());
            DatabaseSession open = begin();
            var unused = letters.store(open, List.of(), lettersSettled);
            ledger.commit(open, unacked, false);
        } catch (ExecutionException | TimeoutException | SQLException e) {
            throw new SluiceException("the ledger stays ahead of Kafka", e);
        }
    }

    @Override
    protected void leave() {
        letters.close();
        disconnect();
    }

    private void disconnect() {
        if (session != null) {
            session.close();
            session = null;
        }
    }
}
