package dev.sluice.bench.harness;

import java.lang.management.ManagementFactory;
import java.time.Duration;

/** The clock and a process's CPU time at one moment. */
public record Usage(long nanos, long cpuNanos) {
    public static Usage now() {
        return of(ProcessHandle.current().pid());
    }

    public static Usage of(long pid) {
        Duration cpu = ProcessHandle.of(pid)
                .flatMap(process -> process.info().totalCpuDuration())
                .orElseThrow(() -> new IllegalStateException("process " + pid + " has died"));
        return new Usage(System.nanoTime(), cpu.toNanos());
    }

    public static double millisSince(long nanos) {
        return (System.nanoTime() - nanos) / 1e6;
    }

    /** How much of one core the process used between then and now. */
    public double percentOfCore(Usage end) {
        return 100.0 * (end.cpuNanos - cpuNanos) / (end.nanos - nanos);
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
