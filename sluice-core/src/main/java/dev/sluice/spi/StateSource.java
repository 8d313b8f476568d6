package dev.sluice.spi;

import java.util.concurrent.CompletableFuture;

/** Every subscriber that the library starts implements this. Thread-safe. */
public interface StateSource {
    SubscriberState state();

    /** Begins what {@code close()} does, and completes when the subscriber has ended. */
    CompletableFuture<?> closeAsync();
}
