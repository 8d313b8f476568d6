package dev.sluice.server.kafka;

import dev.sluice.server.api.ApiException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Hands one partition's appends to the producer, so that no failure leaves a key's later record stored without its earlier
 * ones. Thread-safe, and never blocks.
 *
 * <p>When a Kafka producer gives up one batch, it still sends those behind it. Four rules prevent that:
 *
 * <ul>
 *   <li>The producer never gives up for lack of time. When an append is overdue its caller is told, and the producer is
 *       retired with all that it holds.
 *   <li>When Kafka refuses a record of an ordered append and others are behind it, the producer is aborted.
 *   <li>The partition's records are in one producer at a time.
 *   <li>Until a producer has stored a record here, it gets one at a time. Before that the broker would take any sequence
 *       number from it, and so could not tell that a batch is missing.
 * </ul>
 */
final class PartitionWriter {
    /** Far less than the day for which a broker remembers a producer's sequence numbers. */
    private static final long IDLE_NANOS = Duration.ofMinutes(1).toNanos();

    /** A partition that has timed out may queue only this much, which leaves the server's memory to the others. */
    private static final long STALLED_BYTES = 1 << 20;

    private final String kafkaTopic;
    private final Integer partition;
    private final Producers producers;
    private final Executor soon;
    private final Deque<Append> waiting = new ArrayDeque<>();
    private final Deque<Send> unanswered = new ArrayDeque<>();

    /** The producer whose last record here was stored. */
    private Producers.@Nullable Handle proven;

    private long waitingBytes;
    private long usedAt = System.nanoTime();
    private boolean stalled;
    private boolean advanceIsDue;
    private boolean discarded;

    PartitionWriter(TopicPartition id, Producers producers, Executor soon) {
        this.kafkaTopic = id.topic();
        this.partition = id.partition();
        this.producers = producers;
        this.soon = soon;
    }

    /** Returns false, and does nothing, if this writer has been discarded. */
    synchronized boolean add(Append append) {
        if (discarded) {
            return false;
        }
        usedAt = System.nanoTime();
        if (stalled && !waiting.isEmpty() && waitingBytes + append.bytes > STALLED_BYTES) {
            append.fail(timedOut());
        } else {
            waiting.add(append);
            waitingBytes += append.bytes;
            advance();
        }
        return true;
    }

    /** Fails the appends that are overdue. Returns whether this writer has long been idle, and is now discarded. */
    synchronized boolean expire(long now) {
        for (Send send : unanswered) {
            if (send.handle.hasEnded() || send.append.isOverdue(now)) {
                stalled = true;
                send.append.fail(timedOut());
                producers.retire(send.handle);
            }
        }
        // A producer whose thread has died calls nobody back.
        unanswered.removeIf(send -> send.handle.hasEnded());
        while (!waiting.isEmpty() && waiting.element().isOverdue(now)) {
            stalled = true;
            removeFirst().fail(timedOut());
        }
        advance();
        discarded = waiting.isEmpty() && unanswered.isEmpty() && now - usedAt > IDLE_NANOS;
        return discarded;
    }

    synchronized void failWaiting(ApiException reason) {
        while (!waiting.isEmpty()) {
            removeFirst().fail(reason);
        }
    }

    private Append removeFirst() {
        Append first = waiting.remove();
        waitingBytes -= first.bytes;
        return first;
    }

    private void advance() {
        while (!waiting.isEmpty()) {
            Append first = waiting.element();
            if (first.unsent() == 0 || !first.mayGoOn()) {
                removeFirst();
            } else if (!producers.use(handle -> trySend(first, handle))) {
                // Otherwise the answer to what is out moves the queue on.
                if (unanswered.isEmpty() && !advanceIsDue) {
                    advanceIsDue = true;
                    soon.execute(this::advanceAgain);
                }
                return;
            }
        }
    }

    private synchronized void advanceAgain() {
        advanceIsDue = false;
        advance();
    }

    /** Returns false if the append has to wait. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback hears of each record.
    private boolean trySend(Append append, Producers.Handle handle) {
        if (handle != proven && !unanswered.isEmpty()) {
            return false;
        }
        try {
            if (handle.partitions(kafkaTopic) == 0) {
                return false;
            }
        } catch (RuntimeException e) {
            append.fail(e);
            return true;
        }
        int count = handle == proven ? append.unsent() : 1;
        Send send = new Send(append, handle, count);
        int given = 0;
        try {
            for (; given < count && !append.result.isDone(); given++) {
                handle.producer.send(append.takeRecord(partition), send);
            }
        } catch (RuntimeException | Error e) {
            // A producer that throws instead of calling back may never recover.
            append.fail(e);
            soon.execute(() -> producers.retire(handle));
        }
        if (send.left.addAndGet(given - count - 1) > 0) {
            unanswered.add(send);
        } else if (!send.failed && given == count) {
            stored(handle);
        }
        return true;
    }

    private void stored(Producers.Handle handle) {
        proven = handle;
        stalled = false;
    }

    private ApiException timedOut() {
        return ApiException.unavailable("Kafka does not confirm writes to partition " + partition + " of " + kafkaTopic
                + " in time. Try again.");
    }

    /** The records of one append that went to the producer together. */
    private final class Send implements Callback {
        private final Append append;
        private final Producers.Handle handle;

        /** The records without an answer, and one more while they are still being handed over. */
        private final AtomicInteger left;

        private volatile boolean failed;

        Send(Append append, Producers.Handle handle, int count) {
            this.append = append;
            this.handle = handle;
            this.left = new AtomicInteger(count + 1);
        }

        @Override
        public void onCompletion(RecordMetadata metadata, @Nullable Exception failure) {
            if (failure == null) {
                append.confirm(partition, metadata.offset());
            } else if (Thread.holdsLock(PartitionWriter.this)) {
                // The producer has refused the record on the spot, so nothing is behind it.
                failed = true;
                append.fail(failure);
            } else if (refused(failure)) {
                producers.abort(handle);
            }
            if (left.decrementAndGet() == 0) {
                end();
            }
        }

        /** Returns whether the producer must not send what is behind the record. */
        private boolean refused(Exception failure) {
            synchronized (PartitionWriter.this) {
                boolean first = !failed;
                failed = true;
                proven = null;
                append.fail(failure);
                return first && append.isOrdered() && (left.get() > 1 || unanswered.peekLast() != this);
            }
        }

        private void end() {
            synchronized (PartitionWriter.this) {
                unanswered.remove(this);
                if (!failed) {
                    stored(handle);
                }
                advance();
            }
        }
    }
}
