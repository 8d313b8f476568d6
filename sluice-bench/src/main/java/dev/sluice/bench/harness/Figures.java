package dev.sluice.bench.harness;

import java.io.Serializable;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** What one trial measured. */
public record Figures(Map<Figure, Double> values) implements Serializable {
    public static Figures of(Figure figure, double value) {
        return new Figures(Map.of(figure, value));
    }

    /** Adds a figure, or replaces it. */
    public Figures and(Figure figure, double value) {
        Map<Figure, Double> more = new LinkedHashMap<>(values);
        more.put(figure, value);
        return new Figures(Collections.unmodifiableMap(more));
    }

    public double get(Figure figure) {
        return Objects.requireNonNull(values.get(figure), figure.name());
    }

    static Figures median(List<Figures> runs) {
        Figures medians = new Figures(Map.of());
        for (Figure figure : runs.get(0).values.keySet()) {
            medians = medians.and(figure, new Sample(runs.stream().mapToDouble(run -> run.get(figure))).median());
        }
        return medians;
    }
}
