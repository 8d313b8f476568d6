package dev.sluice.bench.harness;

import java.lang.management.ManagementFactory;

/** The clock and this process's CPU time at one moment. */
public record Usage(long nanos, long cpuNanos) {
    public static Usage now() {
        long cpu =
                ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
        return new Usage(System.nanoTime(), cpu);
    }

    /** The rate and the CPU cost of handling this many messages between then and now. */
    public Figures until(Usage end, long messages) {
        return Figures.of(Figure.RATE, messages * 1e9 / (end.nanos - nanos))
                .and(Figure.CPU, (end.cpuNanos - cpuNanos) / 1e3 / messages);
    }

    /** How long the JIT compiler has worked in this JVM. */
    public static long compileMillis() {
        return ManagementFactory.getCompilationMXBean().getTotalCompilationTime();
    }

    /** The heap in use after a full collection. */
    public static double liveHeapMegabytes() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / (double) (1 << 20);
    }
}
