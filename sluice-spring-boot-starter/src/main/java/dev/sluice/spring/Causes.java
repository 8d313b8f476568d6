package dev.sluice.spring;

import dev.sluice.spi.Throwables;
import java.util.Optional;

/** Searches an exception's chain of causes. */
final class Causes {
    private Causes() {}

    /** The outermost exception of this type, which may be the failure itself. */
    static <T extends Throwable> Optional<T> find(Throwable failure, Class<T> type) {
        return Throwables.chain(failure).stream()
                .filter(type::isInstance)
                .map(type::cast)
                .findFirst();
    }
}
