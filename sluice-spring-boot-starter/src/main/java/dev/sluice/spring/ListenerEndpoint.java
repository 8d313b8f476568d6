package dev.sluice.spring;

import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.spi.SettingException;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** One annotated method that has been checked, and is ready to become a subscriber. */
final class ListenerEndpoint {
    private static final Duration SHORTEST_CLOSE = Duration.ofSeconds(1);

    final String name;

    /** The class and the method, for errors. */
    final String place;

    final boolean autoStartup;

    private final ListenerSettings settings;
    private final Supplier<Subscription<Object, Object>> connected;
    private final Function<Subscription<Object, Object>, Subscriber> starter;

    ListenerEndpoint(
            String name,
            String place,
            boolean autoStartup,
            ListenerSettings settings,
            Supplier<Subscription<Object, Object>> connected,
            Function<Subscription<Object, Object>, Subscriber> starter) {
        this.name = name;
        this.place = place;
        this.autoStartup = autoStartup;
        this.settings = settings;
        this.connected = connected;
        this.starter = starter;
    }

    /** Runs a step. If it fails, the exception names the listener method. */
    static <T> T at(String place, Supplier<T> step) {
        try {
            return step.get();
        } catch (RuntimeException e) {
            throw new IllegalStateException("@SluiceListener " + place + ": " + e.getMessage(), e);
        }
    }

    Subscription<Object, Object> configure(Duration shutdownTimeout, List<SubscriptionCustomizer> customizers) {
        // With a timeout of zero, a stop could not even commit.
        Subscription<Object, Object> subscription = connected
                .get()
                .closeTimeout(shutdownTimeout.compareTo(SHORTEST_CLOSE) < 0 ? SHORTEST_CLOSE : shutdownTimeout);
        settings.applyTo(subscription);
        customizers.forEach(customizer -> customizer.customize(name, subscription));
        return subscription;
    }

    Subscriber start(Subscription<Object, Object> subscription) {
        try {
            return starter.apply(subscription);
        } catch (SettingException e) {
            throw e.setting.equals("closeTimeout")
                    ? new IllegalArgumentException(
                            e.getMessage() + ". Its default is " + ListenerScanner.SHUTDOWN_TIMEOUT, e)
                    : e;
        }
    }
}
