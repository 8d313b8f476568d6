package dev.sluice;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A leased message that the application settles itself, from any thread.
 *
 * <p>The handle goes stale once it is settled, its lease lapses, an earlier message of its key fails, its partition
 * leaves, or a seek passes. Calls on a stale handle return false and change nothing.
 */
public interface Delivery<K, V> extends Message<K, V> {
    /** Acks the message. The ack is stored with the next commit. */
    boolean ack();

    /**
     * Acks the message and asks for a commit at once. The future completes when Kafka has stored the ack, and fails
     * with a {@link SluiceException} if the handle was stale or the ack could not be stored.
     */
    CompletableFuture<Void> ackDurably();

    /** Fails this attempt. The message comes again after the retry backoff. */
    boolean nack();

    /** As {@link #nack()}, with a cause for the status and the dead letter. */
    boolean nack(Throwable cause);

    /** Fails this attempt. The message comes again after this delay in place of the backoff. */
    boolean nack(Duration delay);

    /** Gives the message back untried. It comes again at once, with no attempt used. */
    boolean release();

    /** Makes the lease end this long from now, which may be sooner than before. */
    boolean extend(Duration lease);

    boolean isStale();

    /** Whether this handle's own ack was accepted, which tells that from the other ways to go stale. It may not be stored yet. */
    default boolean isAcked() {
        return false;
    }

    /** Names this delivery, so that it can be settled without the handle. */
    Receipt receipt();
}
