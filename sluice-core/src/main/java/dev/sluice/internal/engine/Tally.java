package dev.sluice.internal.engine;

import dev.sluice.Status;
import java.time.Duration;
import java.util.Collections;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.LongStream;

/** Running totals. */
final class Tally {
    /** The upper bounds of the ack latency's buckets. */
    private static final long[] BOUNDS = LongStream.concat(
                    Status.Latency.BOUNDS.stream().mapToLong(Duration::toNanos), LongStream.of(Long.MAX_VALUE))
            .toArray();

    private final long[] latencies = new long[BOUNDS.length];

    /** In nanoseconds. A long would overflow within days, with many slow messages out at once. */
    private double totalLatency;

    long delivered;
    long acked;
    long nacked;
    long lapsed;
    long recalled;
    long deadLettered;
    long filtered;
    long lostToRetention;

    /** Failures since the last ack: of any attempt, and of first attempts. */
    int failuresInARow;

    int firstFailuresInARow;
    String lastError = "";

    /** When a message was last settled, or there was last nothing to do. */
    long progressAt;

    void ack(Entry entry, long now) {
        Lane lane = entry.lane;
        acked++;
        failuresInARow = 0;
        firstFailuresInARow = 0;
        lane.partition.pulse.acked++;
        if (entry != lane.head) {
            lane.partition.pulse.overtaken = true;
            lane.partition.dirty = true;
        }
        long latency = now - lane.movedAt;
        int bucket = 0;
        while (latency > BOUNDS[bucket]) {
            bucket++;
        }
        latencies[bucket]++;
        totalLatency += (double) latency;
    }

    void nack(Entry entry) {
        nacked++;
        Pulse pulse = entry.lane.partition.pulse;
        pulse.nacked++;
        pulse.troubled += entry.attempts == 0 ? 1 : 0;
    }

    /** The rest of the entry's run is as late as it is. */
    void lapse(Entry entry) {
        lapsed++;
        Pulse pulse = entry.lane.partition.pulse;
        pulse.lapsed++;
        pulse.troubled += entry.attempts == 0 ? entry.lane.leased : 0;
    }

    /** In nanoseconds, or {@link Long#MAX_VALUE} before the first ack. */
    long meanAckLatency() {
        return acked == 0 ? Long.MAX_VALUE : (long) (totalLatency / (double) acked);
    }

    Status.Latency ackLatency() {
        SortedMap<Duration, Long> within = new TreeMap<>();
        long count = 0;
        for (int i = 0; i < BOUNDS.length - 1; i++) {
            count += latencies[i];
            within.put(Duration.ofNanos(BOUNDS[i]), count);
        }
        return new Status.Latency(
                Duration.ofMillis((long) (totalLatency / 1e6)).plusNanos((long) (totalLatency % 1e6)),
                Collections.unmodifiableSortedMap(within));
    }
}
