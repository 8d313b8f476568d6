package dev.sluice.bench.soak;

import dev.sluice.bench.soak.Checker.Verdict;
import dev.sluice.bench.soak.Event.Kind;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/** Follows the history as it grows, and feeds it to the checkers. Thread-safe. */
final class Observer {
    private final History history;
    private final List<Checker> checkers;
    private final Silences silences = new Silences();
    private final Map<List<String>, Long> lastCall = new HashMap<>();

    Observer(History history, List<Checker> checkers) {
        this.history = history;
        this.checkers = checkers;
    }

    boolean awaitCaughtUp(Duration limit) throws Exception {
        return await(() -> checkers.stream().allMatch(Checker::isCaughtUp), limit);
    }

    /** Waits until the process has begun another call in every subscription, or the time is up. */
    void awaitWorking(String process, Duration limit) throws Exception {
        long since = System.currentTimeMillis();
        await(
                () -> checkers.stream()
                        .allMatch(
                                checker -> lastCall.getOrDefault(List.of(process, checker.subscription), 0L) >= since),
                limit);
    }

    synchronized List<Verdict> verdicts() throws IOException {
        history.readNew(this::accept);
        return checkers.stream().map(Checker::verdict).toList();
    }

    synchronized Map<String, Silences.Longest> silences() {
        return silences.byFault();
    }

    private boolean await(BooleanSupplier condition, Duration limit) throws Exception {
        long start = System.nanoTime();
        while (!holds(condition)) {
            if (System.nanoTime() - start > limit.toNanos()) {
                return false;
            }
            Thread.sleep(30);
        }
        return true;
    }

    private synchronized boolean holds(BooleanSupplier condition) throws IOException {
        history.readNew(this::accept);
        return condition.getAsBoolean();
    }

    private void accept(Event event) {
        if (event.kind() == Kind.BEGAN) {
            lastCall.put(List.of(event.process(), event.subscription()), event.millis());
        }
        silences.accept(event);
        checkers.forEach(checker -> checker.accept(event));
    }
}
