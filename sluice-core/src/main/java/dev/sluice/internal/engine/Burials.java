package dev.sluice.internal.engine;

import java.util.ArrayList;
import java.util.List;

/** Dead letters on their way out. A message stays unacked, and holds its key, until its write is confirmed. */
public final class Burials {
    private static final long RETRY = 2 * Engine.SECOND;

    /** A message to write. */
    public record Burial(Entry entry, int attempts, String error) {}

    private final Engine engine;
    private List<Burial> waiting = new ArrayList<>();

    Burials(Engine engine) {
        this.engine = engine;
    }

    void begin(Entry entry) {
        Lane lane = entry.lane;
        lane.burying = true;
        lane.partition.burying++;
        waiting.add(new Burial(entry, entry.attempts, lane.trouble == null ? "" : lane.trouble.error()));
        engine.effects.bury();
    }

    /** Each of these must be answered with {@link #end}. */
    public List<Burial> take() {
        List<Burial> taken = waiting;
        waiting = new ArrayList<>();
        taken.removeIf(burial -> !burial.entry().partition().live);
        return taken;
    }

    /** Returns whether that settled the message. */
    public boolean end(Burial burial, boolean written) {
        Lane lane = burial.entry().lane;
        if (!lane.partition.live) {
            return false;
        }
        lane.burying = false;
        lane.partition.burying--;
        if (written) {
            burial.entry().state = Entry.State.ACKED;
            engine.tally.deadLettered++;
        } else {
            lane.wakeAt = engine.now + RETRY;
        }
        engine.lanes.settle(lane);
        if (lane.partition.draining && lane.partition.isDrained()) {
            engine.effects.drained();
        }
        return written;
    }
}
