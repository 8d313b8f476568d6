package dev.sluice.bench.soak;

import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BinaryOperator;

/** How long delivery stopped in each kind of round. It means something only while the load flows. Not thread-safe. */
final class Silences {
    private final Map<String, Long> lastDelivery = new HashMap<>();
    private final Map<String, Longest> byFault = new TreeMap<>();
    private final Set<String> faults = new TreeSet<>(Comparator.reverseOrder());
    private boolean roundOver;

    /** The longest time in which one subscription delivered nothing. */
    record Longest(long millis, String subscription) {}

    void accept(Event event) {
        switch (event.kind()) {
            case CALM_ENDED -> roundOver = true;
            case FAULT -> {
                if (roundOver) {
                    faults.clear();
                }
                roundOver = false;
                faults.add(event.note().substring(0, event.note().lastIndexOf(' ')));
            }
            case BEGAN, ROW -> delivered(event);
            default -> {}
        }
    }

    Map<String, Longest> byFault() {
        return new TreeMap<>(byFault);
    }

    private void delivered(Event event) {
        Long before = lastDelivery.put(event.subscription(), event.millis());
        // The operator's subscription has no steady load.
        if (before != null && !faults.isEmpty() && !event.subscription().equals(ServerOperator.NAME)) {
            byFault.merge(
                    String.join(" with ", faults),
                    new Longest(event.millis() - before, event.subscription()),
                    BinaryOperator.maxBy(Comparator.comparingLong(Longest::millis)));
        }
    }
}
