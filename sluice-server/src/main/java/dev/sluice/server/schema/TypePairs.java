package dev.sluice.server.schema;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Optional;
import java.util.Set;

/** Compares two schemas pair of types by pair of types, each pair once. It needs no stack, however long a chain they form. */
final class TypePairs<T> {
    /** What remembering a pair counts for, in steps. */
    private static final int PAIR_STEPS = 4;

    private final WorkBudget budget;
    private final Deque<Pair<T>> waiting = new ArrayDeque<>();
    private final IdentityHashMap<T, Set<T>> seen = new IdentityHashMap<>();

    /** Throws {@link Mismatch} at a difference. */
    interface Comparison<T> {
        /** The field is the innermost one that has these types, and is empty at the top. */
        void compare(T one, T other, String field);
    }

    private record Pair<T>(T one, T other, String field) {}

    TypePairs(WorkBudget budget) {
        this.budget = budget;
    }

    void add(T one, T other, String field) {
        budget.spend(PAIR_STEPS);
        if (seen.computeIfAbsent(one, unused -> Collections.newSetFromMap(new IdentityHashMap<>(1)))
                .add(other)) {
            waiting.add(new Pair<>(one, other, field));
        }
    }

    /** Compares the pairs, and those that the comparison adds, up to the first difference. */
    Optional<String> firstDifference(Comparison<T> comparison) {
        for (Pair<T> pair = waiting.poll(); pair != null; pair = waiting.poll()) {
            try {
                comparison.compare(pair.one(), pair.other(), pair.field());
            } catch (Mismatch e) {
                return Optional.of((pair.field().isEmpty() ? e : e.in(pair.field())).getMessage());
            }
        }
        return Optional.empty();
    }
}
