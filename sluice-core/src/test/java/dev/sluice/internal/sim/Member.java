package dev.sluice.internal.sim;

import static dev.sluice.internal.sim.World.MS;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.SnapshotFormat;
import dev.sluice.internal.engine.Cut;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.Partition;
import dev.sluice.internal.history.History.Moment;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The thread that is in the group. It does one thing at a time: load, commit, seek or let go. */
final class Member {
    private static final long INTERVAL = 200 * MS;

    /** The group has moved on, and this member has yet to hear. */
    boolean evicted;

    final Committer committer;

    private final Node node;
    private final World world;
    private final Engine engine;
    private final ArrayDeque<Runnable> tasks = new ArrayDeque<>();
    private final Partition[] tenures;
    private final long[] truncatedAt;
    private boolean busy;
    private boolean rung;
    private boolean commitWanted;
    private int revoking = -1;
    private long drainUntil;

    Member(Node node) {
        this.node = node;
        world = node.world;
        engine = node.engine;
        committer = new Committer(node);
        tenures = new Partition[world.scenario.partitions];
        truncatedAt = new long[tenures.length];
        Arrays.fill(truncatedAt, Long.MAX_VALUE);
        node.after(INTERVAL, this::beat);
    }

    private void beat() {
        commitWanted = true;
        serve();
        node.after(INTERVAL, this::beat);
    }

    void commitSoon() {
        commitWanted = true;
        ring();
    }

    void ring() {
        if (!rung) {
            rung = true;
            node.after(world.latency(), () -> {
                rung = false;
                serve();
            });
        }
    }

    private void post(Runnable task) {
        tasks.add(task);
        ring();
    }

    private void serve() {
        while (!busy && !tasks.isEmpty()) {
            tasks.remove().run();
        }
        if (busy) {
            return;
        }
        if (revoking >= 0 && tenures[revoking] != null) {
            engine.drain(tenures[revoking]);
            if (tenures[revoking].isDrained() || world.now >= drainUntil) {
                release(revoking);
                return;
            }
        }
        if (commitWanted) {
            commitWanted = false;
            commit();
        }
    }

    /** Whether what happens in this tenure is part of the subscription's history. */
    boolean speaksFor(Partition tenure) {
        return !evicted && tenures[tenure.id.partition()] == tenure;
    }

    Partition tenure(int partition) {
        return evicted ? null : tenures[partition];
    }

    private void commit() {
        // Only the commit of idle partitions can repair what a late commit has overwritten.
        boolean all = world.scenario.has(Scenario.Feature.LATE_COMMITS) && world.chance(0.1);
        List<Cut> cuts = engine.commits.cut(all);
        for (Partition now : engine.partitions()) {
            int partition = now.id.partition();
            if (now != tenures[partition]) {
                world.reach(Path.TRUNCATION_CUT_BACK);
                change(partition, now);
            }
        }
        committer.checkNothingIsLeftOut(cuts);
        if (cuts.isEmpty()) {
            return;
        }
        busy = true;
        committer.store(cuts, outcome -> {
            if (outcome != Committer.Outcome.STORED) {
                String giveUp = outcome == Committer.Outcome.MUST_RELOAD || world.chance(0.2) ? "it failed" : null;
                cuts.forEach(cut -> engine.commits.fail(cut, giveUp));
                commitWanted = true;
            }
            done(outcome);
        });
    }

    private void done(Committer.Outcome outcome) {
        busy = false;
        if (outcome == Committer.Outcome.MUST_RELOAD) {
            world.reach(Path.TRANSACTION_RELOAD);
            for (Partition tenure : engine.partitions()) {
                drop(tenure);
                tasks.addFirst(() -> load(tenure.id.partition(), true));
            }
        }
        if (commitWanted || !tasks.isEmpty() || revoking >= 0) {
            ring();
        }
    }

    private void drop(Partition tenure) {
        engine.drop(tenure, true);
        change(tenure.id.partition(), null);
        committer.forget(tenure.id.partition());
    }

    private void change(int partition, Partition successor) {
        world.trace("tenure", node, partition, successor == null ? "ends" : "begins");
        if (tenures[partition] != null && !evicted) {
            world.history.interrupted(partition, truncatedAt[partition]);
        }
        truncatedAt[partition] = Long.MAX_VALUE;
        tenures[partition] = successor;
        node.deliveries.forget(partition);
    }

    void assign(int partition) {
        post(() -> load(partition, false));
    }

    private void load(int partition, boolean own) {
        if (!evicted) {
            Checkpoint found = world.group.load(partition);
            world.trace("load", node, partition, found);
            Partition tenure = engine.assign(world.logs.get(partition).id, own ? found.unblamed() : found);
            change(partition, tenure);
            engine.announce(Set.of(tenure.id));
            engine.announce(Set.of());
        }
    }

    void revoke(int partition) {
        post(() -> {
            if (revoking < 0 && tenure(partition) != null) {
                revoking = partition;
                drainUntil = world.now + world.oneOf(0, 50, 2_000) * MS;
                node.after(drainUntil - world.now, this::serve);
            }
        });
    }

    private void release(int partition) {
        world.reach(tenures[partition].isDrained() ? Path.CLEAN_RELEASE : Path.DRAIN_TIMED_OUT);
        Cut cut = engine.commits.release(tenures[partition]);
        change(partition, null);
        revoking = -1;
        busy = true;
        storeReleased(cut, 3);
    }

    private void storeReleased(Cut cut, int tries) {
        committer.store(List.of(cut), outcome -> {
            if (outcome == Committer.Outcome.FAILED && tries > 1) {
                storeReleased(cut, tries - 1);
                return;
            }
            if (outcome != Committer.Outcome.STORED) {
                world.accidents++;
                engine.commits.fail(cut, null);
            }
            committer.forget(cut.partition.id.partition());
            if (!evicted) {
                world.group.vacate(cut.partition.id.partition());
            }
            done(outcome);
        });
    }

    /** The process has been frozen past its session. It may not deliver, though its calls still end. */
    void evict() {
        if (evicted) {
            return;
        }
        world.trace("evicted", node);
        evicted = true;
        engine.ownedUntil(world.now - 1);
        world.group.expel(node);
        node.after(
                world.random.nextLong(500 * MS),
                () -> post(() -> {
                    world.reachIf(!engine.partitions().isEmpty(), Path.PARTITIONS_LOST);
                    engine.partitions().forEach(this::drop);
                    revoking = -1;
                    evicted = false;
                    engine.ownedUntil(Engine.NEVER);
                }));
    }

    void truncate(Partition tenure, long offset) {
        world.trace("truncate", node, tenure.id, offset);
        engine.intake.truncate(tenure, offset);
        if (speaksFor(tenure)) {
            truncatedAt[tenure.id.partition()] = Math.min(truncatedAt[tenure.id.partition()], offset);
        }
    }

    void seek(Log log, long offset) {
        seek(log, Checkpoint.at(Group.BASIS, offset, -1), () -> {
            world.reach(Path.SEEK);
            world.history.soughtTo(log.id.partition(), offset);
        });
    }

    /** Takes a snapshot now. Whoever owns the partition later seeks to it. */
    void snapshot(Log log) {
        int partition = log.id.partition();
        if (tenure(partition) == null) {
            return;
        }
        byte[] bytes = SnapshotFormat.write(
                Map.of(log.id, engine.receipts.checkpointsAfter(List.of()).get(log.id)));
        Moment truth = world.history.now(partition);
        world.after(world.random.nextLong(1_000 * MS), () -> {
            Node owner = world.group.owners[partition];
            if (owner != null && world.stormy) {
                owner.member.seek(log, SnapshotFormat.read(bytes).get(log.id), () -> {
                    world.reach(Path.SEEK_TO_SNAPSHOT);
                    world.history.backTo(partition, truth);
                });
            }
        });
    }

    private void seek(Log log, Checkpoint checkpoint, Runnable inHistory) {
        post(() -> {
            if (tenure(log.id.partition()) != null && world.stormy) {
                world.trace("seek", node, log.id, checkpoint);
                log.seeks++;
                change(log.id.partition(), engine.move(log.id, checkpoint));
                world.exactlyOnce.sought(log.id.partition());
                inHistory.run();
            }
        });
    }
}
