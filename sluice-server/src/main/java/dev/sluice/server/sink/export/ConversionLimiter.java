package dev.sluice.server.sink.export;

import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.schema.Mismatch;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.slf4j.LoggerFactory;

/**
 * Limits how many large messages the exports convert at once, because a conversion briefly takes many times the
 * message's size. Each conversion counts in the memory budget. The state is static because all servers in a process
 * share one heap.
 */
public final class ConversionLimiter {
    /** A message below this size does not wait. */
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

    private ConversionLimiter() {}

    /**
     * Waits for room to convert one message, and holds it only while the work runs, which must not wait for a destination.
     *
     * @throws DestinationException if other work keeps the room for long, or the work throws it
     * @throws Rejection for any other exception of the work, so that the message fails alone
     */
    public static <T> T convert(ConsumerRecord<byte[], byte[]> record, MemoryBudget budget, Supplier<T> work)
            throws InterruptedException {
        if (!isLarge(record)) {
            return blamingMessage(work);
        }
        long bytes = size(record) * COPIES;
        int needed = (int) Math.min(KIBIBYTES, bytes / 1024);
        if (!FREE.tryAcquire(needed, WAIT_SECONDS, TimeUnit.SECONDS)) {
            throw noMemory();
        }
        try (MemoryBudget.Reservation counted = budget.open(MemoryBudget.Use.CALLS)) {
            CountDownLatch granted = new CountDownLatch(1);
            counted.await(bytes, granted::countDown);
            if (!granted.await(WAIT_SECONDS, TimeUnit.SECONDS)) {
                throw noMemory();
            }
            return blamingMessage(work);
        } finally {
            FREE.release(needed);
        }
    }

    /** Whether what the record is converted to is worth counting in the memory budget. */
    public static boolean isLarge(ConsumerRecord<byte[], byte[]> record) {
        return size(record) >= LARGE;
    }

    private static <T> T blamingMessage(Supplier<T> work) {
        try {
            return work.get();
        } catch (DestinationException | Rejection e) {
            throw e;
        } catch (Mismatch e) {
            throw new Rejection(e.getMessage());
        } catch (RuntimeException e) {
            LoggerFactory.getLogger(ConversionLimiter.class).debug("A message could not be converted", e);
            throw new Rejection("the message cannot be converted: " + e);
        }
    }

    private static DestinationException noMemory() {
        return new DestinationException(
                DestinationException.Kind.STATE_UNSPECIFIED, "it waits for memory to convert a large message");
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
