package dev.sluice.internal.runtime;

import dev.sluice.internal.port.Ticker;
import dev.sluice.spi.Throwables;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.ILoggerFactory;
import org.slf4j.Logger;

/** Keeps what is wrong at the moment, by subject, and logs each problem when it begins and when it ends. Thread-safe. */
public final class Problems {
    private static final long BRIEF = TimeUnit.SECONDS.toNanos(5);

    private static final Pattern CONTROL = Pattern.compile("\\p{Cntrl}");

    private record Problem(String text, long until, boolean fault) {}

    public final SampledLog failures;
    public final SampledLog deadLetters;

    private final String subscription;
    private final Ticker ticker;
    private final Logger log;
    private final Map<String, Problem> open = new ConcurrentSkipListMap<>();

    public Problems(String subscription, Ticker ticker, ILoggerFactory loggers) {
        this.subscription = subscription;
        this.ticker = ticker;
        log = loggers.getLogger("dev.sluice");
        Logger failureLog = loggers.getLogger("dev.sluice.failures");
        failures = new SampledLog((text, cause) -> warn(failureLog, text, cause), ticker, "failure");
        deadLetters = new SampledLog((text, cause) -> warn(log, text, cause), ticker, "dead letter");
    }

    /** Reports a fault, which keeps messages from flowing. It lasts until it is cleared. */
    public void raise(String subject, String text) {
        put(subject, new Problem(text, Long.MAX_VALUE, true));
    }

    /** Reports a fault that has no clear end. It lasts a few seconds past its latest report. */
    public void raiseBriefly(String subject, String text) {
        put(subject, new Problem(text, ticker.nanos() + BRIEF, true));
    }

    /** Reports something that needs attention though messages still flow. It lasts until it is cleared. */
    public void advise(String subject, String text) {
        put(subject, new Problem(text, Long.MAX_VALUE, false));
    }

    private void put(String subject, Problem problem) {
        Problem before = open.put(subject, problem);
        if (before == null || isOver(before)) {
            warn(problem.text());
        }
    }

    private boolean isOver(Problem problem) {
        return ticker.nanos() > problem.until();
    }

    public void clear(String subject) {
        Problem before = open.remove(subject);
        if (before != null) {
            inform("no longer so: " + before.text());
        }
    }

    /** Returns all of them in one line, or null if there are none. */
    public @Nullable String summary() {
        open.values().removeIf(this::isOver);
        String all = open.values().stream().map(Problem::text).distinct().collect(Collectors.joining("; "));
        return all.isEmpty() ? null : all;
    }

    public boolean anyFault() {
        return open.values().stream().anyMatch(problem -> problem.fault() && !isOver(problem));
    }

    /** Logs something that is worth knowing and needs no action. */
    public void inform(String text) {
        log.info("Subscription {}: {}", subscription, oneLine(text));
    }

    /** Logs something that happened once and is over. */
    public void warn(String text) {
        warn(text, null);
    }

    public void warn(String text, @Nullable Throwable cause) {
        warn(log, text, cause);
    }

    private void warn(Logger logger, String text, @Nullable Throwable cause) {
        try {
            logger.warn("Subscription {}: {}", subscription, oneLine(text), cause);
        } catch (Throwable unprintable) {
            if (cause == null) {
                throw unprintable;
            }
            warn(logger, text + ": " + Throwables.describe(cause), null);
        }
    }

    /** A text may quote the application's errors, which must not be able to forge a line. */
    private static String oneLine(String text) {
        return CONTROL.matcher(text).replaceAll(" ");
    }

    /** Call it now and then, and once more at the end. */
    public void flushSamples(boolean last) {
        failures.flush(last);
        deadLetters.flush(last);
    }
}
