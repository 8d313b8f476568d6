package dev.sluice;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A subscriber that the application polls. It is also a {@link Poller}, which uses the subscription's flow control and
 * lease time and returns one message of a key at a time. Closing that poller closes the subscriber.
 *
 * <p>The methods that take receipts are for clients in other processes. They work on any poller's deliveries, and give
 * one result for each receipt, in order. Under {@link Subscription#exactlyOnce} their futures complete once the change
 * is stored, and fail if it could not be. Otherwise they are complete on return.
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
     * Makes a poller for a single thread that handles messages in the order returned and acks those of many polls
     * together, as a file writer does. A poll may return more messages of a key while earlier ones are still leased.
     * Only {@link #limitLeased} limits how much the poller holds.
     */
    Poller<K, V> newSequentialPoller(Duration lease);

    /** Limits the memory of all pollers' outstanding messages together, counted as for {@link Subscription#readAhead}. */
    void limitLeased(long bytes);

    /**
     * Acks the messages. A message that is already settled gives {@code DONE}. Without exactly-once, a receipt whose
     * lease has lapsed still acks its message and gives {@code DONE}, unless there has been a seek or a rebalance
     * since.
     *
     * <p>Under exactly-once, only the delivery that was acked may repeat its ack, and the message's other receipts give
     * {@code STALE}. Kafka stores that a message was acked but not by which delivery, so after a restart every receipt
     * of a message that was settled before it gives {@code DONE}.
     */
    CompletableFuture<List<Receipt.Result>> ack(List<Receipt> receipts);

    /** Makes the leases end this long from now. A lease of zero nacks the messages. */
    CompletableFuture<List<Receipt.Result>> extend(List<Receipt> receipts, Duration lease);

    /**
     * The snapshot as it would be if these messages were acked now. Store it in the same transaction as the results of
     * handling them.
     */
    Snapshot snapshotAfter(List<Receipt> receipts);

    @Override
    void close();
}
