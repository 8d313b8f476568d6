package dev.sluice;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Takes messages on request, within a flow control and a lease time of its own. Any number of threads may share one. */
public interface Poller<K, V> extends AutoCloseable {
    /**
     * Returns up to {@code max.poll.records} messages as soon as there is one, or none when the time runs out.
     *
     * @throws org.apache.kafka.common.errors.WakeupException after {@link #wakeup()}, and always once closed
     * @throws SluiceException if the subscriber stopped on an error
     */
    List<Delivery<K, V>> poll(Duration timeout);

    /**
     * As {@link #poll}, with no thread waiting. Waiting polls of all pollers are served in turn. The bytes may be passed
     * by a single larger message. To give up, complete or cancel the future: nothing is leased to it after that. The
     * future may be completed on one of Sluice's threads, so what depends on it must not block.
     */
    CompletableFuture<List<Delivery<K, V>>> pollAsync(int maxMessages, long maxBytes);

    /** Ends every poll that is waiting, or the next one if none is, with a {@code WakeupException}. */
    void wakeup();

    /** Changes the lease time of later deliveries. */
    void lease(Duration lease);

    /** Ends this poller's polls. What it holds stays leased until it is settled or lapses. */
    @Override
    void close();
}
