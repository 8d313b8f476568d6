package dev.sluice.bench.soak;

import dev.sluice.bench.soak.Checker.Verdict;
import dev.sluice.bench.soak.Event.Kind;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** Inflicts faults and calls calms, with the history of both. Faults may come from several threads. */
final class Referee implements Closeable {
    /** How long subscribers get to catch up in a calm. */
    static final Duration STALL_LIMIT = Duration.ofSeconds(45);

    final Path file;
    final History history;
    final Observer observer;
    final LongAdder commands = new LongAdder();

    private final Map<String, Integer> inflicted = new ConcurrentHashMap<>();
    private final long start = System.nanoTime();
    private Duration longestCalm = Duration.ZERO;

    /**
     * @param faults how many of each kind were inflicted
     * @param commands how many commands the subscriptions confirmed
     * @param silences by the kinds of fault in a round
     */
    record Outcome(
            List<Verdict> verdicts,
            Map<String, Integer> faults,
            long commands,
            Duration longestCalm,
            Map<String, Silences.Longest> silences) {
        boolean passed() {
            return verdicts.stream().allMatch(Verdict::passed);
        }
    }

    Referee(Path logs, List<Checker> checkers) throws IOException {
        file = logs.resolve("history.txt");
        history = new History(file, Event.NONE);
        observer = new Observer(history, checkers);
    }

    /** Does a fault and undoes it. */
    interface Infliction {
        void run() throws Exception;
    }

    void strike(Fault fault, Fleet fleet, String victim) throws Exception {
        strike(fault, fleet, victim, () -> fault.inflict(fleet));
    }

    void strike(Fault fault, Fleet fleet, String victim, Infliction infliction) throws Exception {
        String kind = fault.kind().name().toLowerCase(Locale.ROOT);
        String name = fleet.name(fault.victim());
        history.add(Kind.FAULT, Event.NONE, victim + " " + kind + " " + name);
        try {
            infliction.run();
        } catch (IllegalStateException e) {
            throw new IllegalStateException(kind + " " + name + ": " + e.getMessage(), e);
        }
        history.add(Kind.NOTE, Event.NONE, "back: " + fleet.name(fault.victim()));
        inflicted.merge(victim + " " + kind, 1, Integer::sum);
    }

    boolean calm() throws Exception {
        return calm(STALL_LIMIT);
    }

    /** After the load has stopped. A run that has stalled already is not waited for as long again. */
    void lastCalm(boolean moving) throws Exception {
        history.add(Kind.LOAD_ENDED, Event.NONE, "");
        calm(moving ? STALL_LIMIT : STALL_LIMIT.dividedBy(10));
    }

    Outcome outcome() throws IOException {
        return new Outcome(
                observer.verdicts(), new TreeMap<>(inflicted), commands.sum(), longestCalm, observer.silences());
    }

    @Override
    public void close() throws IOException {
        history.close();
    }

    // Without calms, the next kill would cure a stalled subscriber before anybody noticed.
    private boolean calm(Duration limit) throws Exception {
        long began = System.nanoTime();
        history.add(Kind.CALM, Event.NONE, "");
        boolean caughtUp = observer.awaitCaughtUp(limit);
        history.add(Kind.CALM_ENDED, Event.NONE, "");
        Duration took = Duration.ofNanos(System.nanoTime() - began);
        longestCalm = took.compareTo(longestCalm) > 0 ? took : longestCalm;
        System.err.printf(
                "%4.0f s, %d faults: %s after %.1f s%n",
                (System.nanoTime() - start) / 1e9,
                inflicted.values().stream().mapToInt(count -> count).sum(),
                caughtUp ? "caught up" : "STALLED",
                took.toMillis() / 1e3);
        return caughtUp;
    }
}
