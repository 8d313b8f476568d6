package dev.sluice.bench.harness;

import java.io.Serializable;
import java.util.Locale;

/** Something that is measured, and how it is printed. */
public record Figure(String name, String format) implements Serializable {
    public static final Figure RATE = new Figure("rate", "%,.0f");
    public static final Figure CPU = new Figure("CPU per message", "%,.2f");
    public static final Figure CORE = new Figure("CPU", "%.2f%% of a core");
    public static final Figure HEAP = new Figure("live heap", "%,.0f MB");
    public static final Figure MEDIAN_LATENCY = new Figure("median latency", "%,.2f ms");
    public static final Figure P99_LATENCY = new Figure("99th percentile", "%,.2f ms");
    public static final Figure TIME = new Figure("time", "%,.0f ms");

    String print(double value) {
        return String.format(Locale.ROOT, format, value);
    }
}
