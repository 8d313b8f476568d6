package dev.sluice.internal.hub;

import dev.sluice.spi.Failures;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What is wrong at the moment, by subject. A problem is logged when it begins and when it ends. Thread-safe. */
public final class Problems {
    private static final Logger LOG = LoggerFactory.getLogger("dev.sluice");
    private static final long FLASH = TimeUnit.SECONDS.toNanos(5);

    private record Problem(String text, long since, long lasts, boolean fault) {
        boolean isOver() {
            return System.nanoTime() - since > lasts;
        }
    }

    private final String subscription;
    private final Map<String, Problem> open = new ConcurrentSkipListMap<>();
    private final AtomicLong failureLoggedAt = new AtomicLong(System.nanoTime() - FLASH);

    public Problems(String subscription) {
        this.subscription = subscription;
    }

    /** Lasts until it is cleared. */
    public void raise(String subject, String text) {
        put(subject, text, Long.MAX_VALUE, true);
    }

    /** As {@link #raise}, for something that needs attention though messages still flow. */
    public void advise(String subject, String text) {
        put(subject, text, Long.MAX_VALUE, false);
    }

    /** For trouble with no clear end: it lasts a few seconds past its latest report. */
    public void flash(String subject, String text) {
        put(subject, text, FLASH, true);
    }

    private void put(String subject, String text, long lasts, boolean fault) {
        Problem before = open.put(subject, new Problem(text, System.nanoTime(), lasts, fault));
        if (before == null || before.isOver()) {
            warn(text);
        }
    }

    public void clear(String subject) {
        Problem before = open.remove(subject);
        if (before != null) {
            LOG.info("Subscription {}: no longer so: {}", subscription, before.text());
        }
    }

    /** All of them in one line, or null if there are none. */
    public @Nullable String summary() {
        open.values().removeIf(Problem::isOver);
        String all = open.values().stream().map(Problem::text).distinct().collect(Collectors.joining("; "));
        return all.isEmpty() ? null : all;
    }

    /** Whether any of them keeps messages from flowing. */
    public boolean anyFault() {
        return open.values().stream().anyMatch(problem -> problem.fault() && !problem.isOver());
    }

    /** For something that happened once and is over. */
    public void warn(String text) {
        LOG.warn("Subscription {}: {}", subscription, text);
    }

    public void warn(String text, Throwable cause) {
        try {
            LOG.warn("Subscription {}: {}", subscription, text, cause);
        } catch (Throwable unprintable) {
            warn(text + ": " + describe(cause));
        }
    }

    /** Whether to log this failed attempt. An outage would otherwise flood the log, and the status has them all. */
    public boolean isFailureWorthLogging() {
        long last = failureLoggedAt.get();
        long now = System.nanoTime();
        return now - last >= FLASH && failureLoggedAt.compareAndSet(last, now);
    }

    public static String describe(Throwable thrown) {
        return Failures.describe(thrown);
    }

    public static Throwable unwrap(Throwable thrown) {
        return Failures.unwrap(thrown);
    }
}
