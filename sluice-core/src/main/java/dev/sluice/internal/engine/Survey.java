package dev.sluice.internal.engine;

import dev.sluice.Status;
import dev.sluice.Status.StuckKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One look over the whole engine, to say how it is doing. */
public final class Survey {
    private static final int STUCK_KEYS_SHOWN = 100;
    private static final long LONG_CALL = 10 * Engine.SECOND;
    private static final long STALL = 60 * Engine.SECOND;
    private static final int MANY_FAILURES = 100;
    private static final Comparator<StuckKey> MILDEST_FIRST =
            Comparator.comparingInt(StuckKey::attempts).thenComparingLong(StuckKey::backlog);

    private final Engine engine;
    private final PriorityQueue<StuckKey> stuck = new PriorityQueue<>(MILDEST_FIRST);
    private long backlog;
    private long oldest = Long.MAX_VALUE;
    private int parked;

    private Survey(Engine engine) {
        this.engine = engine;
    }

    /**
     * Takes the survey.
     *
     * @param outside what is wrong outside the engine, which comes before anything found here
     * @param isFault whether that keeps messages from flowing
     */
    public static Status of(Engine engine, @Nullable String outside, boolean isFault) {
        return take(engine, outside, isFault, false);
    }

    /** Takes the survey of a subscriber that has stopped for this reason. */
    public static Status ofEnded(Engine engine, String why) {
        return take(engine, why, true, true);
    }

    private static Status take(Engine engine, @Nullable String outside, boolean isFault, boolean ended) {
        Survey survey = new Survey(engine);
        engine.partitions.values().forEach(survey::visit);
        return survey.status(outside, isFault, ended);
    }

    /** Call now and then: time with nothing to do is no stall. */
    public static void noteIdleness(Engine engine) {
        boolean idle = engine.paused
                || engine.partitions.values().stream()
                        .allMatch(partition -> partition.paused
                                || (partition.lanes.size() == 0
                                        && partition.inbox.isEmpty()
                                        && partition.logEnd <= partition.fetched));
        if (idle) {
            engine.tally.progressAt = engine.now;
        }
    }

    private void visit(Partition partition) {
        backlog += partition.restored.size(partition.fetched, partition.frontier)
                + Math.max(0, partition.logEnd - Math.max(partition.fetched, partition.frontier));
        for (Fetched fetched : partition.inbox) {
            Entry first = fetched.first;
            if (first != null && first.offset >= partition.frontier) {
                backlog += fetched.count;
                see(first.record.timestamp());
            } else if (first != null) {
                backlog += partition.restored.size(first.offset, fetched.next)
                        + Math.max(0, fetched.next - partition.frontier);
            }
        }
        partition.lanes.all().forEach(this::visit);
    }

    private void visit(Lane lane) {
        backlog += lane.backlog();
        parked += lane.parked == null ? 0 : 1;
        Entry head = lane.head;
        see(head != null ? head.record.timestamp() : lane.parked != null ? lane.parked.timestamp : -1);
        Lane.Trouble trouble = lane.trouble;
        if (trouble != null) {
            add(new StuckKey(
                    trouble.key(),
                    lane.partition.id,
                    trouble.offset(),
                    trouble.attempts(),
                    trouble.error(),
                    lane.backlog()));
        } else if (head != null && !lane.isFree() && engine.now - lane.movedAt > LONG_CALL) {
            String error = "it has been out for " + (engine.now - lane.movedAt) / Engine.SECOND + " s";
            add(new StuckKey(Leases.keyOf(head.record), lane.partition.id, head.offset, 0, error, lane.backlog()));
        }
    }

    private void see(long timestamp) {
        if (timestamp >= 0) {
            oldest = Math.min(oldest, timestamp);
        }
    }

    private void add(StuckKey key) {
        stuck.add(key);
        if (stuck.size() > STUCK_KEYS_SHOWN) {
            stuck.remove();
        }
    }

    private Status status(@Nullable String outside, boolean isFault, boolean ended) {
        List<StuckKey> worstFirst = new ArrayList<>(stuck);
        worstFirst.sort(MILDEST_FIRST.reversed());
        Tally tally = engine.tally;
        return new Status(
                Optional.ofNullable(outside == null ? problem(worstFirst) : outside),
                Optional.ofNullable(isFault ? outside : null),
                ended,
                Optional.ofNullable(IntakeDelay.of(engine))
                        .or(() -> Optional.ofNullable(isFault && !ended ? outside : null)),
                Set.copyOf(engine.partitions.keySet()),
                backlog,
                engine.leases.outstanding,
                engine.leases.outstandingBytes,
                engine.intake.bufferedCost(),
                Duration.ofMillis(Math.max(0, engine.wallOf(engine.now) - oldest)),
                parked,
                List.copyOf(worstFirst),
                new Status.Counts(
                        tally.delivered,
                        tally.acked,
                        tally.nacked,
                        tally.lapsed,
                        tally.recalled,
                        tally.deadLettered,
                        tally.filtered,
                        tally.lostToRetention),
                tally.ackLatency());
    }

    private @Nullable String problem(List<StuckKey> worstFirst) {
        Tally tally = engine.tally;
        if (backlog == 0 || engine.paused) {
            return null;
        }
        if (tally.failuresInARow >= MANY_FAILURES) {
            return "the last " + tally.failuresInARow + " attempts have all failed, the latest with: "
                    + tally.lastError;
        }
        if (engine.now - tally.progressAt < STALL) {
            return null;
        }
        String why = worstFirst.isEmpty()
                ? IntakeDelay.of(engine)
                : "key '" + worstFirst.get(0).key() + "' is stuck: "
                        + worstFirst.get(0).lastError();
        return "nothing has been settled for " + (engine.now - tally.progressAt) / Engine.SECOND + " s, with " + backlog
                + " waiting" + (why == null ? "" : "; " + why);
    }
}
