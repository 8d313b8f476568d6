package dev.sluice;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A subscriber that the application polls. It is itself a poller, with the subscription's flow control and lease, that
 * gives one message of a key at a time. Closing it closes the subscriber.
 *
 * <p>The methods that take receipts serve clients in other processes. They work on any poller's deliveries, and give one
 * result for each receipt, in order. Under {@link Subscription#exactlyOnce} their futures complete once the change is
 * stored, and fail if it could not be. Otherwise they are complete on return.
 */
public interface PollingSubscriber<K, V> extends Subscriber, Poller<K, V> {
    /**
     * Makes another poller.
     *
     * @param perKey how many messages of one key a poll may return. The caller must handle those in order. The key's next
     *     messages come only when all of them are settled.
     */
    Poller<K, V> newPoller(int maxMessages, long maxBytes, Duration lease, int perKey);

    /**
     * Makes a poller for one thread that handles messages in the order given and acks many polls' worth together, as a
     * writer of files does. It may get more of a key while it holds some. Only {@link #limitLeased} bounds what it holds.
     */
    Poller<K, V> newSequentialPoller(Duration lease);

    /** Limits the memory of all pollers' outstanding messages together, counted as for {@link Subscription#readAhead}. */
    void limitLeased(long bytes);

    /**
     * Acks. A message that is already settled gives {@code DONE}. Without exactly-once, so does a receipt whose lease has
     * lapsed, as long as no seek or rebalance came between: it acks the message.
     *
     * <p>Under exactly-once, only the delivery that was acked may repeat its ack, and the message's other receipts give
     * {@code STALE}. Kafka stores that a message was acked but not by which delivery, so after a restart every receipt of a
     * message that was settled before it gives {@code DONE}.
     */
    CompletableFuture<List<Receipt.Result>> ack(List<Receipt> receipts);

    /** Makes the leases end this long from now. Zero is a nack. */
    CompletableFuture<List<Receipt.Result>> extend(List<Receipt> receipts, Duration lease);

    /** The snapshot as it would be if these were acked now, for storing in one transaction with their effects. */
    Snapshot snapshotAfter(List<Receipt> receipts);

    @Override
    void close();
}
