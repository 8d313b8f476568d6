package dev.sluice.server.sink.table;

import dev.sluice.Receipt;
import dev.sluice.SluiceException;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * Keeps a message from becoming a row twice by way of its dead letter. Only {@link #write} is thread-safe.
 *
 * <p>A letter goes to Kafka and the position to the database, so an export can stop with the letter written and the message
 * unacked. The next one tries the message again and may write its row, which a redrive of the letter would repeat. So the
 * ledger marks a message before its letter is written. The mark goes once the stored position has the message settled. If the
 * message becomes a row instead, the mark says so, and stays until the redrive has come and been passed over.
 */
final class DeadLetterGuard {
    private static final int MARK_BYTES = Integer.BYTES + Long.BYTES + 1;

    private record Place(int partition, long offset) {}

    private record Request(Place place, CompletableFuture<Boolean> marked) {}

    private final ExportLedger ledger;
    private final Queue<Request> requests = new ConcurrentLinkedQueue<>();
    private final Queue<Place> confirmations = new ConcurrentLinkedQueue<>();
    /** The messages whose letters Kafka has confirmed, and whose marks are still stored. */
    private final List<Place> confirmed = new ArrayList<>();
    /** For each marked message, whether it is a row. */
    private Map<Place, Boolean> marks = new HashMap<>();

    private long everConfirmed;
    private volatile boolean closed;

    DeadLetterGuard(ExportLedger ledger) {
        this.ledger = ledger;
        ByteBuffer stored = ByteBuffer.wrap(ledger.foundMarks());
        while (stored.hasRemaining()) {
            marks.put(new Place(stored.getInt(), stored.getLong()), stored.get() != 0);
        }
    }

    /** Writes the letter after the next {@link #markWaiting}. */
    CompletionStage<Void> write(ConsumerRecord<byte[], byte[]> record, Supplier<CompletionStage<Void>> letter) {
        Request request = new Request(new Place(record.partition(), record.offset()), new CompletableFuture<>());
        CompletionStage<Void> written =
                request.marked().thenCompose(marked -> letter.get()).thenRun(() -> confirmations.add(request.place()));
        requests.add(request);
        if (closed) {
            close();
        }
        return written;
    }

    boolean hasWaiting() {
        return !requests.isEmpty();
    }

    /** Marks the messages whose letters wait, in a transaction of its own, and lets those letters go. */
    void markWaiting(DatabaseSession session) throws SQLException {
        List<Request> waiting = List.copyOf(requests);
        waiting.forEach(request -> marks.putIfAbsent(request.place(), false));
        ledger.begin(session);
        ledger.storeMarks(session, toBytes(marks));
        session.execute("COMMIT");
        waiting.forEach(unused -> requests.remove().marked().complete(true));
    }

    /** Whether the message is a row already, though it has come again. */
    boolean isRow(ConsumerRecord<byte[], byte[]> record) {
        return !marks.isEmpty() && marks.getOrDefault(new Place(record.partition(), record.offset()), false);
    }

    /**
     * Whether any position that is read from now on has all the confirmed letters' messages settled.
     *
     * @param deadLettered how many messages the subscriber has settled with a letter, which it does just after confirmation
     */
    boolean areSettled(LongSupplier deadLettered) {
        if (confirmed.isEmpty() && confirmations.isEmpty()) {
            return false;
        }
        long settled = deadLettered.getAsLong();
        for (Place place = confirmations.poll(); place != null; place = confirmations.poll()) {
            confirmed.add(place);
            everConfirmed++;
        }
        return settled == everConfirmed;
    }

    /**
     * Stores the marks as they are once these messages are acked, in the open transaction.
     *
     * @param settled what {@link #areSettled} said before the transaction's position was read
     * @return what to run after the commit
     */
    Runnable store(DatabaseSession session, List<Receipt> acked, boolean settled) throws SQLException {
        if (marks.isEmpty()) {
            return () -> {};
        }
        Map<Place, Boolean> next = new HashMap<>(marks);
        for (Receipt receipt : acked) {
            next.computeIfPresent(
                    new Place(receipt.partition().partition(), receipt.offset()),
                    (place, wasRow) -> wasRow ? null : true);
        }
        if (settled) {
            confirmed.forEach(place -> next.remove(place, false));
        }
        if (!next.equals(marks)) {
            ledger.storeMarks(session, toBytes(next));
        }
        return () -> {
            marks = next;
            if (settled) {
                confirmed.clear();
            }
        };
    }

    /** Fails the letters that wait. The subscriber tries them again. */
    void failWaiting(String reason) {
        for (Request request = requests.poll(); request != null; request = requests.poll()) {
            request.marked().completeExceptionally(new SluiceException(reason));
        }
    }

    void close() {
        closed = true;
        failWaiting("the export has stopped");
    }

    private static byte[] toBytes(Map<Place, Boolean> marks) {
        ByteBuffer bytes = ByteBuffer.allocate(marks.size() * MARK_BYTES);
        marks.forEach((place, isRow) ->
                bytes.putInt(place.partition()).putLong(place.offset()).put((byte) (isRow ? 1 : 0)));
        return bytes.array();
    }
}
