package dev.sluice.internal.engine;

import dev.sluice.internal.checkpoint.Vitals;
import dev.sluice.internal.checkpoint.Vitals.Waiting;

/** One partition's counts for its {@link Vitals}. They cover this period and the one before. */
final class Pulse {
    private static final long PERIOD_SECONDS = 30;

    long acked;
    long nacked;
    long lapsed;
    long troubled;

    /** An ack has overtaken an earlier message, so the lanes are worth looking through. */
    boolean overtaken;

    /** The totals when each period began. */
    private Vitals earlier;

    private Vitals current;

    Pulse(long wallMillis) {
        earlier = totals(wallMillis / 1_000);
        current = earlier;
    }

    private Vitals totals(long second) {
        return new Vitals(Math.max(1, second), acked, nacked, lapsed, troubled, Waiting.NONE);
    }

    /** An idle partition gives the same value each time, so that its spill need not be written again. */
    Vitals read(Engine engine, Partition partition) {
        long second = engine.wallOf(engine.now) / 1_000;
        if (second - current.since() >= PERIOD_SECONDS) {
            earlier = current;
            current = totals(second);
        }
        Vitals vitals = new Vitals(
                earlier.since(),
                acked - earlier.acked(),
                nacked - earlier.nacked(),
                lapsed - earlier.lapsed(),
                troubled - earlier.troubled(),
                overtaken ? waiting(engine, partition) : Waiting.NONE);
        overtaken = vitals.waiting().acks() > 0;
        return overtaken || vitals.acked() + vitals.nacked() + vitals.lapsed() > 0 ? vitals : Vitals.NONE;
    }

    private static Waiting waiting(Engine engine, Partition partition) {
        long acks = 0;
        Lane longest = null;
        for (Lane lane : partition.lanes.all()) {
            for (Entry entry = lane.head; entry != null && entry.state != Entry.State.WAITING; entry = entry.next) {
                if (entry.state == Entry.State.ACKED) {
                    acks++;
                    longest = longest == null || lane.movedAt < longest.movedAt ? lane : longest;
                }
            }
        }
        return longest == null
                ? Waiting.NONE
                : new Waiting(acks, longest.floor(), Math.max(0, engine.wallOf(longest.movedAt) / 1_000));
    }
}
