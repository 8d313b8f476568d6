package dev.sluice.bench.library;

/**
 * What one or more passes over a topic did while the clock ran.
 *
 * @param marked how many of the messages were marked
 * @param leastDone the fewest messages that a pass had finished at its end, before the clock started or after
 * @param heapMegabytes the largest live heap at the end of a pass
 */
record PassTotals(long nanos, long cpuNanos, long messages, long marked, long leastDone, double heapMegabytes) {
    PassTotals plus(PassTotals other) {
        return new PassTotals(
                nanos + other.nanos,
                cpuNanos + other.cpuNanos,
                messages + other.messages,
                marked + other.marked,
                Math.min(leastDone, other.leastDone),
                Math.max(heapMegabytes, other.heapMegabytes));
    }
}
