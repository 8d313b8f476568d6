package dev.sluice.internal.engine;

import dev.sluice.Status;
import dev.sluice.Status.StuckKey;
import dev.sluice.spi.SubscriberState;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Builds a subscriber's {@link Status}, which looks at every lane, and its cheaper {@link SubscriberState}. */
final class StatusBuilder extends EnginePart {
    private static final int STUCK_KEYS_SHOWN = 100;

    private static final long LONG_CALL = 10 * SECOND;
    private static final long STALL = 60 * SECOND;
    private static final int MANY_FAILURES = 100;
    private static final Comparator<StuckKey> MILDEST_FIRST =
            Comparator.comparingInt(StuckKey::attempts).thenComparingLong(StuckKey::backlog);

    private final PartitionRegistry registry;
    private final LaneScheduler lanes;
    private final IntakeDelay delay;
    private final OutageDetector outages;

    StatusBuilder(PartitionRegistry registry, LaneScheduler lanes, IntakeDelay delay, OutageDetector outages) {
        super(registry);
        this.registry = registry;
        this.lanes = lanes;
        this.delay = delay;
        this.outages = outages;
    }

    SubscriberState state(@Nullable String fault, boolean ended) {
        return new SubscriberState(
                ended,
                Optional.ofNullable(fault),
                counters.outstanding,
                counters.outstandingBytes,
                memory.buffered(),
                counters.deadLettered,
                (fault != null && !ended) || delay.reason() != null,
                delay.awaitsCommit(),
                backlog() - counters.outstanding);
    }

    Status status(@Nullable String problem, @Nullable String fault, boolean ended) {
        PriorityQueue<StuckKey> stuck = new PriorityQueue<>(MILDEST_FIRST);
        long oldest = Long.MAX_VALUE;
        int parkedKeys = 0;
        int waitingKeys = 0;
        int prefetched = 0;
        long prefetchedBytes = 0;
        for (OwnedPartition partition : partitions.values()) {
            parkedKeys += partition.parkedLanes.size();
            for (FetchedRange range : partition.read.inbox) {
                LaneEntry first = range.peek(0);
                oldest = older(
                        oldest,
                        first != null && first.offset >= partition.read.frontier ? first.record.timestamp() : -1);
            }
            for (Lane lane = partition.lanes.oldest(); lane != null; lane = lane.newer) {
                oldest = older(
                        oldest,
                        lane.head != null
                                ? lane.head.record.timestamp()
                                : lane.parked != null ? lane.parked.timestamp : -1);
                // A message that is leased ahead of its call is not delivered yet, as far as the application can tell.
                boolean ahead = lane.call != null && !lane.call.hasStarted();
                for (LaneEntry entry = lane.head; ahead && entry != null && entry.holder != null; entry = entry.next) {
                    prefetched++;
                    prefetchedBytes += entry.bytes;
                }
                waitingKeys += lane.isWaiting(clock.now) ? 1 : 0;
                StuckKey key = lane.isWaiting(clock.now) ? null : asStuckKey(lane);
                if (key != null && stuck.add(key) && stuck.size() > STUCK_KEYS_SHOWN) {
                    stuck.remove();
                }
            }
        }
        List<StuckKey> worstFirst =
                stuck.stream().sorted(MILDEST_FIRST.reversed()).toList();
        long backlog = backlog();
        return new Status(
                Optional.ofNullable(problem == null ? problem(backlog, worstFirst) : problem),
                Optional.ofNullable(fault),
                ended,
                Optional.ofNullable(delay.reason()).or(() -> Optional.ofNullable(ended ? null : fault)),
                Set.copyOf(partitions.keySet()),
                backlog,
                counters.outstanding - prefetched,
                counters.outstandingBytes - prefetchedBytes,
                memory.buffered(),
                Duration.ofMillis(Math.max(0, clock.wallMillis() - oldest)),
                parkedKeys,
                worstFirst,
                counters.counts(prefetched),
                counters.ackLatency(),
                outages.describe(),
                new Status.Waiting(waitingKeys, counters.deferred));
    }

    private static long older(long oldest, long timestamp) {
        return timestamp < 0 ? oldest : Math.min(oldest, timestamp);
    }

    private long backlog() {
        long backlog = lanes.entries;
        for (OwnedPartition partition : partitions.values()) {
            ReadProgress read = partition.read;
            backlog += partition.redriving.size(0, read.frontier)
                    + read.restored.size(read.fetched, read.frontier)
                    + Math.max(0, read.logEnd - Math.max(read.fetched, read.frontier));
            for (FetchedRange range : read.inbox) {
                LaneEntry first = range.peek(0);
                backlog += first == null || first.offset >= read.frontier
                        ? range.size()
                        : read.restored.size(first.offset, range.next) + Math.max(0, range.next - read.frontier);
            }
            for (Lane lane : partition.parkedLanes) {
                backlog += lane.backlog() - lane.size;
            }
        }
        return backlog;
    }

    private @Nullable StuckKey asStuckKey(Lane lane) {
        Lane.Failure failure = lane.failure;
        if (failure != null) {
            return new StuckKey(
                    failure.key(),
                    lane.partition.id,
                    failure.offset(),
                    failure.attempts(),
                    failure.error(),
                    lane.backlog());
        }
        LaneEntry head = lane.head;
        if (head == null || lane.isFree() || clock.now - lane.movedAt <= LONG_CALL) {
            return null;
        }
        String error = "it has been out for " + (clock.now - lane.movedAt) / SECOND + " s";
        return new StuckKey(LaneEntry.keyText(head.record), lane.partition.id, head.offset, 0, error, lane.backlog());
    }

    private @Nullable String problem(long backlog, List<StuckKey> worstFirst) {
        Status.Outage outage = outages.describe().orElse(null);
        if (outage != null) {
            return "outage since " + Instant.ofEpochSecond(outage.since().getEpochSecond())
                    + (outage.pastLimit() ? ", past its limit: " : ": ") + outage.error();
        }
        if (backlog == 0 || registry.paused || partitions.values().stream().allMatch(registry::isPausedByCommand)) {
            return null;
        }
        if (counters.failuresInARow >= MANY_FAILURES) {
            return "the last " + counters.failuresInARow + " attempts have all failed, the latest with: "
                    + counters.lastError;
        }
        long stalledFor = clock.now - counters.progressAt;
        if (stalledFor < STALL) {
            return null;
        }
        String why = worstFirst.isEmpty()
                ? delay.reason()
                : "key '" + worstFirst.get(0).key() + "' is stuck: "
                        + worstFirst.get(0).lastError();
        return "nothing has been settled for " + stalledFor / SECOND + " s, with " + backlog + " waiting"
                + (why == null ? "" : "; " + why);
    }
}
