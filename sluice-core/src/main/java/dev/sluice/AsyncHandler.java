package dev.sluice;

import java.util.concurrent.CompletionStage;

/**
 * Starts work on one message. The stage's success acks it and its failure nacks it. An unfinished stage counts as a
 * call towards the concurrency, and is cancelled when its lease lapses. Cancelling rarely stops the work behind a
 * stage: to have the key wait for that work instead, return its {@code minimalCompletionStage()}.
 */
@FunctionalInterface
public interface AsyncHandler<K, V> {
    CompletionStage<?> handle(Message<K, V> message) throws Exception;
}
