package dev.sluice.bench.harness;

import java.util.Arrays;
import java.util.function.DoubleFunction;
import java.util.stream.DoubleStream;

/** The values that one figure or ratio had, one for each round. */
final class Sample {
    private final double[] sorted;

    Sample(DoubleStream values) {
        sorted = values.sorted().toArray();
    }

    double median() {
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    boolean isFinite() {
        return Arrays.stream(sorted).allMatch(Double::isFinite);
    }

    /** Prints the median, and the range if there was more than one round. */
    String print(DoubleFunction<String> format) {
        String median = format.apply(median());
        return sorted.length == 1
                ? median
                : median + " (" + format.apply(sorted[0]) + " to " + format.apply(sorted[sorted.length - 1]) + ")";
    }
}
