package dev.sluice.internal.sim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.Fetched;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.engine.Want;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.ArrayList;
import java.util.List;

/** The live reader or the catch-up reader, with as much of a consumer as checks positions against the log. */
final class Reader {
    private static final class Cursor {
        final Partition partition;
        long offset;
        int epoch;
        boolean active;

        Cursor(Want want) {
            partition = want.partition();
            offset = want.offset();
            epoch = want.leaderEpoch();
        }
    }

    private final Node node;
    private final World world;
    private final Engine engine;
    private final boolean live;
    private final List<Fetched> stretches = new ArrayList<>();
    private List<Cursor> cursors = new ArrayList<>();
    private int planVersion = -1;
    private boolean stepping;
    private boolean polling;
    private long naps;

    Reader(Node node, boolean live) {
        this.node = node;
        this.live = live;
        world = node.world;
        engine = node.engine;
    }

    void wake() {
        naps++;
        if (!stepping) {
            stepping = true;
            node.after(world.latency(), this::step);
        }
    }

    void logChanged() {
        if (polling) {
            wake();
        }
    }

    private void step() {
        stepping = false;
        boolean brought = !stretches.isEmpty();
        stretches.forEach(live ? engine.intake::offer : engine.parking::refill);
        stretches.clear();
        if (!live) {
            follow(engine.parking.plan());
        } else if (planVersion != engine.intake.planVersion()) {
            planVersion = engine.intake.planVersion();
            follow(engine.intake.plan());
        }
        if (brought) {
            node.bounded.checkMemory();
        }
        boolean room = !live || engine.intake.hasRoom();
        polling = room && cursors.stream().anyMatch(cursor -> cursor.active);
        if (polling) {
            fetch();
        } else if (live ? !room : engine.parking.isHungry()) {
            long nap = ++naps;
            world.after((live ? 100 : 5) * World.MS, () -> {
                if (naps == nap && !stepping) {
                    node.step(this::step);
                }
            });
        }
    }

    private void follow(List<Want> plan) {
        List<Cursor> kept = new ArrayList<>();
        for (Want want : plan) {
            Cursor cursor = new Cursor(want);
            for (Cursor old : cursors) {
                boolean same = old.partition == want.partition();
                world.reachIf(live && same && old.offset >= 0 && old.offset < want.offset(), Path.READER_SKIPPED);
                cursor = same && old.offset == want.offset() ? old : cursor;
            }
            cursor.active = want.active();
            kept.add(cursor);
        }
        cursors = kept;
    }

    private void fetch() {
        boolean surprise = world.strikes(Feature.FAILING_READS, 0.05);
        world.reachIf(surprise, Path.READER_FAILED);
        for (Cursor cursor : cursors) {
            if (cursor.active && !surprise) {
                surprise = !read(cursor, world.logs.get(cursor.partition.id.partition()));
            }
        }
        if (surprise) {
            stretches.clear();
            cursors.forEach(cursor -> cursor.offset = -1);
            engine.intake.replan();
        }
        if (surprise || !stretches.isEmpty()) {
            wake();
        }
    }

    /** Returns false, having told the engine, if the position is no longer in the log. */
    private boolean read(Cursor cursor, Log log) {
        long epochEnd = log.endOfEpoch(cursor.epoch);
        if (cursor.offset < log.start) {
            long lost = live
                    ? engine.intake.expire(cursor.partition, cursor.offset, log.start)
                    : engine.parking.expire(cursor.partition, log.start);
            world.reachIf(lost > 0, live ? Path.RETENTION_OF_UNREAD : Path.RETENTION_OF_PARKED);
            log.lossReported |= lost > 0 && world.sabotage != Sabotage.RETENTION_GOES_UNREPORTED;
            return false;
        }
        if (cursor.offset > Math.min(epochEnd, log.end())) {
            node.member.truncate(cursor.partition, epochEnd < cursor.offset ? epochEnd : log.start);
            return false;
        }
        long next = Math.min(log.end(), cursor.offset + 1 + world.random.nextInt(world.scenario.fetchSize));
        if (next > cursor.offset) {
            world.trace(live ? "read" : "reread", node, log.id, cursor.offset, next);
            world.reachIf(!live, Path.CAUGHT_UP);
            stretches.add(stretch(cursor, log, next));
            cursor.offset = next;
            cursor.epoch = log.epochAt(next - 1);
        }
        return true;
    }

    private Fetched stretch(Cursor cursor, Log log, long next) {
        List<Log.Message> found = new ArrayList<>();
        int epoch = -1;
        for (long offset = cursor.offset; offset < next; offset++) {
            if (log.at(offset) != null) {
                found.add(log.at(offset));
                epoch = log.epochAt(offset);
            }
        }
        Fetched stretch = new Fetched(cursor.partition, cursor.offset, next, epoch);
        for (Log.Message message : found) {
            if (message.sent == null) {
                world.reach(Path.FILTERED);
                stretch.countFiltered(message.record.offset());
            } else if (world.sabotage != Sabotage.READER_DROPS_RECORDS || message.sent.offset != 9) {
                stretch.add(message.record, orderingKey(message.sent.key), false);
            }
        }
        return stretch;
    }

    private byte[] orderingKey(String key) {
        if (world.sabotage == Sabotage.ALL_KEYS_SHARE_A_LANE) {
            return new byte[0];
        }
        return key == null || world.sabotage == Sabotage.READER_IGNORES_KEYS ? null : key.getBytes(UTF_8);
    }
}
