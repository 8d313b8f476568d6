package dev.sluice;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A leased message that the application settles itself, from any thread.
 *
 * <p>A delivery becomes stale when it is settled, its lease lapses, an earlier message of its key fails, its partition
 * is revoked or lost, or the subscriber seeks. Calls on a stale delivery return false and change nothing.
 */
public interface Delivery<K, V> extends Message<K, V> {
    /** Acks the message. The ack is stored with the next commit. */
    boolean ack();

    /**
     * Acks the message and asks for a commit at once. The future completes when Kafka has stored the ack, and fails
     * with a {@link SluiceException} if the delivery was stale or the ack could not be stored.
     */
    CompletableFuture<Void> ackDurably();

    /** Fails this attempt. The message is redelivered after the retry backoff. */
    boolean nack();

    /** As {@link #nack()}, with a cause for the status and the dead letter. */
    boolean nack(Throwable cause);

    /** Fails this attempt. The message is redelivered after this delay instead of the backoff. */
    boolean nack(Duration delay);

    /** Gives the message back without using an attempt. It is redelivered at once. */
    boolean release();

    /** Makes the lease end this long from now, which may be sooner than before. */
    boolean extend(Duration lease);

    boolean isStale();

    /** Whether this delivery was acked, as opposed to going stale in another way. The ack may not be stored yet. */
    default boolean isAcked() {
        return false;
    }

    /** Identifies this delivery, so that it can be settled without this object. */
    Receipt receipt();
}
