package dev.sluice.bench.soak;

import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BinaryOperator;

/** How long delivery stopped after each kind of fault. It means something only while the load flows. Not thread-safe. */
final class Silences {
    private final Map<String, Long> lastCall = new HashMap<>();
    private final Map<String, Longest> byFault = new TreeMap<>();
    private final NavigableMap<Long, String> faults = new TreeMap<>();

    /** The longest time in which one subscription handed out nothing. */
    record Longest(long millis, String subscription) {}

    void accept(Event event) {
        if (event.kind() == Event.Kind.FAULT) {
            faults.putIfAbsent(
                    event.millis(), event.note().substring(0, event.note().indexOf(' ')));
        } else if (event.kind() == Event.Kind.BEGAN) {
            Long before = lastCall.put(event.subscription(), event.millis());
            if (before != null && !faults.isEmpty()) {
                // A silence is the doing of the first fault in it, or else of the last one before it.
                String fault = Objects.requireNonNullElse(faults.ceilingEntry(before), faults.lastEntry())
                        .getValue();
                byFault.merge(
                        fault,
                        new Longest(event.millis() - before, event.subscription()),
                        BinaryOperator.maxBy(Comparator.comparingLong(Longest::millis)));
            }
        }
    }

    Map<String, Longest> byFault() {
        return new TreeMap<>(byFault);
    }
}
