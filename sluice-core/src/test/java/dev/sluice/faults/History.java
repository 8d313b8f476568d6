package dev.sluice.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Handler;
import dev.sluice.Message;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** A handler that keeps each key's successes in order, fails what it is told to, and notices a key running twice at once. */
final class History implements Handler<String, String> {
    private final Map<String, List<Integer>> handled = new HashMap<>();
    private final Set<String> running = ConcurrentHashMap.newKeySet();
    private final Set<String> overlapped = ConcurrentHashMap.newKeySet();
    private volatile Predicate<Message<String, String>> failing = message -> false;

    static int number(Message<String, String> message) {
        return Integer.parseInt(message.value());
    }

    History failing(Predicate<Message<String, String>> which) {
        failing = which;
        return this;
    }

    void heal() {
        failing(message -> false);
    }

    @Override
    public void handle(Message<String, String> message) throws IOException {
        if (!running.add(message.key())) {
            overlapped.add(message.key());
        }
        try {
            if (failing.test(message)) {
                throw new IOException("the ledger service is down");
            }
            add(message);
        } finally {
            running.remove(message.key());
        }
    }

    synchronized void add(Message<String, String> message) {
        handled.computeIfAbsent(message.key(), key -> new ArrayList<>()).add(number(message));
    }

    synchronized List<Integer> of(String key) {
        return List.copyOf(handled.getOrDefault(key, List.of()));
    }

    /** All values, sorted, with any repeats. */
    synchronized List<Integer> values() {
        return handled.values().stream().flatMap(List::stream).sorted().toList();
    }

    synchronized int size() {
        return handled.values().stream().mapToInt(List::size).sum();
    }

    /** Nothing lost, repeated, misordered or overlapped. */
    synchronized void assertIs(Map<String, List<Integer>> expected) {
        assertThat(overlapped).as("keys that ran twice at once").isEmpty();
        assertThat(new TreeSet<>(handled.keySet())).isEqualTo(expected.keySet());
        expected.forEach((key, values) -> assertThat(handled.get(key)).as(key).isEqualTo(values));
    }
}
