package dev.sluice;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Returns messages when it is polled. Each poller has its own flow control and lease time. Thread-safe. */
public interface Poller<K, V> extends AutoCloseable {
    /**
     * Returns up to {@code max.poll.records} messages as soon as there is one, or none when the time runs out.
     *
     * @throws org.apache.kafka.common.errors.WakeupException after {@link #wakeup()}, and always once closed
     * @throws SluiceException if the subscriber stopped on an error
     */
    List<Delivery<K, V>> poll(Duration timeout);

    /**
     * As {@link #poll}, without blocking a thread. The waiting polls of all pollers are served in turn. A single
     * message that is larger than {@code maxBytes} is still returned.
     *
     * <p>To stop waiting, complete or cancel the future, after which no message is leased to it. One of Sluice's
     * threads may complete the future, so its dependent stages must not block.
     */
    CompletableFuture<List<Delivery<K, V>>> pollAsync(int maxMessages, long maxBytes);

    /** Ends every poll that is waiting, or the next one if none is, with a {@code WakeupException}. */
    void wakeup();

    /** Changes the lease time of later deliveries. */
    void lease(Duration lease);

    /**
     * Ends this poller's polls. The messages that it has returned stay leased until they are settled or their leases
     * lapse.
     */
    @Override
    void close();
}
