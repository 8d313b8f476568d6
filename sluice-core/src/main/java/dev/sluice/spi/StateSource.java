package dev.sluice.spi;

/** Every subscriber that the library starts implements this. Thread-safe. */
public interface StateSource {
    SubscriberState state();
}
