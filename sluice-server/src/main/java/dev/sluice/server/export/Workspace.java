package dev.sluice.server.export;

import dev.sluice.Delivery;
import dev.sluice.server.memory.MemoryBudget;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;

/**
 * Makes exports take turns at converting large messages, which for a moment takes many times their size, and counts each turn in
 * the memory budget. It is static because all servers in a process share one heap.
 */
public final class Workspace {
    /** A batch of messages below this size does not wait. */
    private static final int LARGE = 256 << 10;
    /** Text may take two bytes a character, and is copied as it is parsed, rewritten and encoded. */
    private static final int COPIES = 12;

    private static final long LEAST_OUTPUT = 1 << 20;
    private static final int MOST_GROWTH = 64;
    private static final long MOST_OUTPUT = 16 << 20;
    private static final int WAIT_SECONDS = 10;

    private static final long HEAP = Runtime.getRuntime().maxMemory();
    private static final int KIBIBYTES = (int) Math.min(Integer.MAX_VALUE, HEAP / 4 / 1024);
    private static final Semaphore FREE = new Semaphore(KIBIBYTES, true);
    /** A schema can make tens of megabytes of objects from a small message. */
    private static final Semaphore DECODERS = new Semaphore((int) Math.max(1, Math.min(1024, HEAP >> 28)));

    /** Memory that is held until this is closed. */
    public interface Reservation extends AutoCloseable {
        @Override
        void close();
    }

    private Workspace() {}

    /** Waits for room to convert the largest of these. Throws {@link Trouble} if other exports keep it for long. */
    public static Reservation reserve(List<Delivery<byte[], byte[]>> batch, MemoryBudget budget)
            throws InterruptedException {
        long largest = 0;
        for (Delivery<byte[], byte[]> message : batch) {
            largest = Math.max(largest, size(message.record()));
        }
        if (largest < LARGE) {
            return () -> {};
        }
        int needed = (int) Math.min(KIBIBYTES, largest * COPIES / 1024);
        if (!FREE.tryAcquire(needed, WAIT_SECONDS, TimeUnit.SECONDS)) {
            throw noMemory();
        }
        MemoryBudget.Reservation counted = budget.open(MemoryBudget.Use.CALLS);
        Reservation turn = () -> {
            counted.close();
            FREE.release(needed);
        };
        try {
            CountDownLatch granted = new CountDownLatch(1);
            counted.await(largest * COPIES, granted::countDown);
            if (!granted.await(WAIT_SECONDS, TimeUnit.SECONDS)) {
                throw noMemory();
            }
            return turn;
        } catch (InterruptedException | Trouble e) {
            turn.close();
            throw e;
        }
    }

    private static Trouble noMemory() {
        return new Trouble(Trouble.Kind.STATE_UNSPECIFIED, "it waits for memory to convert a large message");
    }

    /** Runs work that decodes one message by a schema, keeps none of the decoded objects, and does not block. */
    public static <T> T decoding(Supplier<T> work) {
        DECODERS.acquireUninterruptibly();
        try {
            return work.get();
        } finally {
            DECODERS.release();
        }
    }

    /** How much text a record may turn into. */
    public static long outputLimit(ConsumerRecord<byte[], byte[]> record) {
        long size = size(record);
        return Math.min(LEAST_OUTPUT + MOST_GROWTH * size, Math.max(MOST_OUTPUT, size));
    }

    /** Of its key, value and headers. */
    public static long size(ConsumerRecord<byte[], byte[]> record) {
        long size = Math.max(0, record.serializedKeySize()) + (long) Math.max(0, record.serializedValueSize());
        for (Header header : record.headers()) {
            size += header.key().length() + (header.value() == null ? 0 : header.value().length);
        }
        return size;
    }
}
