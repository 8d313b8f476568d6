package dev.sluice.internal.sim;

import dev.sluice.Status;
import dev.sluice.internal.engine.Burials.Burial;
import dev.sluice.internal.engine.Effects;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Survey;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.ArrayList;
import java.util.List;

/**
 * One subscriber process: the real engine, and models of the threads around it. They wake as the real ones do, but without
 * the slow periodic looks that would hide a missed wake-up.
 */
final class Node implements Effects {
    final World world;
    final Engine engine;
    final Bounded bounded;
    final Member member;
    final Deliveries deliveries;
    final Reader live;
    final Reader catchUp;
    boolean alive = true;

    final Application application;
    private List<Runnable> later = new ArrayList<>();
    private long timerSetFor = Engine.NEVER;

    Node(World world) {
        this.world = world;
        long readAhead = world.sabotage == Sabotage.BUDGET_IS_IGNORED ? 1L << 30 : world.scenario.readAhead;
        engine = new Engine(world.scenario.rules, readAhead, this, world.random.nextLong());
        engine.advance(world.now);
        engine.tick(world.wall());
        Survey.noteIdleness(engine);
        bounded = new Bounded(this);
        member = new Member(this);
        deliveries = new Deliveries(this);
        live = new Reader(this, true);
        catchUp = new Reader(this, false);
        application = switch (world.scenario.way) {
            case POLL, EXACTLY_ONCE -> new Pollers(this);
            case HANDLER, BATCH, TRANSACTIONAL -> new Handlers(this);
        };
    }

    /** Runs one step of the engine after a delay, if the process lives that long. */
    void after(long delay, Runnable action) {
        world.after(delay, () -> step(action));
    }

    void step(Runnable action) {
        if (!alive) {
            return;
        }
        engine.advance(world.now);
        action.run();
        if (!alive) {
            return;
        }
        application.dispatch();
        setTimer();
        List<Runnable> actions = later;
        later = new ArrayList<>();
        actions.forEach(Runnable::run);
    }

    private void setTimer() {
        long time = engine.wakeAt();
        if (time < timerSetFor && world.sabotage != Sabotage.TIMER_NEVER_RINGS) {
            timerSetFor = time;
            world.after(Math.max(World.MS, time - world.now), () -> {
                if (timerSetFor == time) {
                    timerSetFor = Engine.NEVER;
                    step(this::tick);
                }
            });
        }
    }

    private void tick() {
        engine.tick(world.wall());
        deliveries.noticeLapses();
    }

    Status status() {
        engine.advance(world.now);
        return Survey.of(engine, null, false);
    }

    Log.Message messageOf(Entry entry) {
        return world.logs.get(entry.record.partition()).of(entry.record.value());
    }

    /** The group notices only later, and a commit that is on its way may land meanwhile. */
    void crash() {
        world.trace("crash", this);
        alive = false;
        world.after(world.latency(), () -> {
            world.group.expel(this);
            world.group.nodes.set(world.group.nodes.indexOf(this), new Node(world));
        });
    }

    @Override
    public void replan() {
        live.wake();
    }

    @Override
    public void room() {
        live.wake();
    }

    @Override
    public void refill() {
        catchUp.wake();
    }

    @Override
    public void commit() {
        member.commitSoon();
    }

    @Override
    public void bury() {
        after(
                world.latency(),
                () -> engine.burials.take().forEach(burial -> after(world.latency(), () -> end(burial))));
    }

    private void end(Burial burial) {
        boolean written = !(world.stormy && world.chance(0.3));
        world.reach(written ? Path.DEAD_LETTER : Path.DEAD_LETTER_FAILED);
        if (engine.burials.end(burial, written)) {
            deliveries.buried(burial);
        }
    }

    @Override
    public void drained() {
        member.ring();
    }

    @Override
    public void warn(String text) {
        world.trace("warning", this, text);
    }

    @Override
    public void later(Runnable action) {
        later.add(action);
    }

    /** How long the application takes over a message: now and then longer than its lease. */
    long workTime() {
        return world.strikes(Feature.SLOW_HANDLERS, 0.05)
                ? world.random.nextLong(2 * world.scenario.lease)
                : 1 + world.random.nextLong(5 * World.MS);
    }

    @Override
    public String toString() {
        return "node " + world.group.nodes.indexOf(this);
    }
}
