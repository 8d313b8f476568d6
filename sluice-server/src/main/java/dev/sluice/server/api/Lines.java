package dev.sluice.server.api;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Predicate;

/** Work that waits its turn, in one line for each name. Thread-safe. Whoever opens a line must serve it until it is gone. */
public final class Lines<T> {
    private final Map<String, Queue<T>> lines = new ConcurrentHashMap<>();

    /** Those who wait, with the one that is being served. */
    public Collection<T> of(String name) {
        Queue<T> line = lines.get(name);
        return line == null ? List.of() : line;
    }

    /** Returns whether this opened the line. */
    public boolean join(String name, T work) {
        boolean[] opened = {false};
        lines.compute(name, (same, line) -> {
            opened[0] = line == null;
            Queue<T> joined = line == null ? new LinkedBlockingQueue<>() : line;
            joined.add(work);
            return joined;
        });
        return opened[0];
    }

    /** Serves in order, up to the first that cannot be served yet. Returns whether the line is gone. */
    public boolean serve(String name, Predicate<T> served) {
        Queue<T> line = lines.get(name);
        while (line != null && served.test(line.element())) {
            line.remove();
            line = lines.computeIfPresent(name, (same, left) -> left.isEmpty() ? null : left);
        }
        return line == null;
    }
}
