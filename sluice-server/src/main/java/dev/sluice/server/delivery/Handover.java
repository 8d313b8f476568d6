package dev.sluice.server.delivery;

import java.time.Duration;
import java.util.function.Predicate;

/** Stops and starts subscribers as their subscriptions move between servers. */
public record Handover(Feeds feeds) implements Ownership.Listener {
    private static final Duration SETTLING = Duration.ofSeconds(2);

    @Override
    public void settle(Predicate<String> names) {
        feeds.drain(name -> names.test(name.toString()), SETTLING);
    }

    @Override
    public void close(Predicate<String> names) {
        feeds.letGo(names);
    }

    @Override
    public void start() {
        feeds.startCouriers();
    }
}
