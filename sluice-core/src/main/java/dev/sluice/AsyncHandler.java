package dev.sluice;

import java.util.concurrent.CompletionStage;

/**
 * Starts work on one message. The message is acked if the returned stage succeeds, and nacked if it fails.
 *
 * <p>An unfinished stage counts as one call towards the concurrency. It is cancelled when the message's lease lapses,
 * but that rarely stops the work behind it. To make the key wait for that work instead, return the future's {@code
 * minimalCompletionStage()}, which cannot be cancelled.
 */
@FunctionalInterface
public interface AsyncHandler<K, V> {
    CompletionStage<?> handle(Message<K, V> message) throws Exception;
}
