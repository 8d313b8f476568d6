package dev.sluice;

import java.time.Duration;
import java.time.Instant;

/** A place to start from or to seek to. Everything before it counts as acked, and everything from it on as unacked. */
public sealed interface Position permits Position.Edge, Position.Offset, Position.Time, Snapshot {
    /** The oldest record that Kafka still holds. */
    static Position beginning() {
        return Edge.BEGINNING;
    }

    /** Just past the newest record. */
    static Position end() {
        return Edge.END;
    }

    /** This offset, or the nearest end of the partition if the offset is out of range. */
    static Position offset(long offset) {
        return new Offset(offset);
    }

    /**
     * A point in time. Existing records with an earlier timestamp count as acked and the others as unacked, whatever
     * the order of their offsets. Every record that is published later is unacked.
     */
    static Position time(Instant time) {
        return new Time(time);
    }

    /** As {@link #time}, counted back from now. */
    static Position ago(Duration duration) {
        return new Time(Instant.now().minus(duration));
    }

    /** One end of a partition. */
    enum Edge implements Position {
        BEGINNING,
        END
    }

    /** See {@link #offset(long)}. */
    record Offset(long offset) implements Position {
        public Offset {
            if (offset < 0) {
                throw new IllegalArgumentException("offset must not be negative, but is " + offset);
            }
        }
    }

    /** See {@link #time(Instant)}. */
    record Time(Instant time) implements Position {}
}
