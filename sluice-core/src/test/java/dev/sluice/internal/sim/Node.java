package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P8_NO_ZOMBIES;
import static dev.sluice.internal.sim.World.MS;
import static dev.sluice.internal.sim.World.SECOND;

import dev.sluice.Position;
import dev.sluice.Status;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.coordinator.CheckpointLoader;
import dev.sluice.internal.coordinator.Coordinator;
import dev.sluice.internal.coordinator.CoordinatorContext;
import dev.sluice.internal.coordinator.PartitionEvents;
import dev.sluice.internal.dispatch.DispatchContext;
import dev.sluice.internal.dispatch.WorkerPool;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.port.Ticker;
import dev.sluice.internal.runtime.Dispatcher;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.internal.runtime.FatalError;
import dev.sluice.internal.runtime.Problems;
import dev.sluice.spi.LogSource;
import dev.sluice.spi.ReadBudget;
import java.util.Map;
import java.util.function.Consumer;
import org.slf4j.helpers.NOPLogger;

/** One subscriber process. It is the production engine, coordinator and dispatcher, on a fake Kafka, clock and scheduler. */
final class Node implements Ticker, ReadBudget {
    /** Unwinds the code of a process that died while it was waiting for Kafka. */
    static final class Died extends Error {
        private static final long serialVersionUID = 1L;

        Died() {
            super(null, null, false, false);
        }
    }

    final World world;
    final Bounded bounded;
    final Deliveries deliveries;
    final CommitWatch commits;
    final Handlers handlers;
    final FakeScheduler scheduler;
    final FakeGroupClient client;
    final FakeTopics topics;
    final EngineLock lock;
    final Coordinator coordinator;
    final Pollers pollers;
    WatchedEngine engine;
    boolean alive = true;
    boolean closing;
    long shortOfMemoryUntil;

    private final long born;
    private final Dispatcher dispatcher;
    private final FakeScheduler.FakeTask memberTask;
    private long frozenUntil;

    Node(World world) {
        this.world = world;
        born = world.now - 1;
        bounded = new Bounded(this);
        deliveries = new Deliveries(this);
        commits = new CommitWatch(this);
        handlers = new Handlers(this);
        scheduler = new FakeScheduler(this);
        client = new FakeGroupClient(this);
        topics = new FakeTopics(this);
        Settings settings = world.scenario.settings.checked();
        settings.budget = this;
        Problems problems = new Problems("sim", this, name -> NOPLogger.NOP_LOGGER);
        lock = new EngineLock(
                effects -> engine = new WatchedEngine(this, effects), this, scheduler, problems, new FatalError());
        var context = new CoordinatorContext(settings, world.scenario.config, problems, this, topics, world.spills);
        memberTask = scheduler.task("member", this::stepMember);
        coordinator = new Coordinator(
                lock,
                context,
                new CheckpointLoader(context),
                client,
                settings.transactional ? client : null,
                topics,
                world.scenario.has(Scenario.Feature.COMMANDS) ? known -> world.operator.read(this, known) : null,
                new PartitionEvents(settings.listener, null, problems),
                memberTask::wake);
        DispatchContext dispatch = new DispatchContext(lock, settings, world.scenario.config);
        pollers = new Pollers(this, dispatch);
        dispatcher = world.scenario.isPolled()
                ? pollers.dispatcher
                : new WorkerPool(handlers.jobs(dispatch), settings.concurrency);
        lock.start(dispatcher, coordinator);
        coordinator.startFetching();
        memberTask.wake();
    }

    private long stepMember() {
        long wait = client.handOver != null ? client.handOver.step() : coordinator.member.step();
        if (wait == StepMachine.DONE) {
            world.reach(Coverage.CLOSED);
            P8_NO_ZOMBIES.require(!scheduler.isAnyWorkerWaiting(), "a worker is left waiting", this);
            end();
        }
        return wait;
    }

    @Override
    public long nanos() {
        if (!alive) {
            throw new Died();
        }
        return world.now - born;
    }

    @Override
    public long wallMillis() {
        return world.wall();
    }

    /** Runs the action in this process after a delay, if it lives that long, and once it is not frozen. */
    void after(long delay, Runnable action) {
        world.after(delay, () -> {
            if (alive && isFrozen()) {
                after(frozenUntil - world.now + world.threadLatency(), action);
            } else if (alive) {
                try {
                    action.run();
                } catch (Died meanwhile) {
                    world.trace("unwound", this);
                }
            }
        });
    }

    /** Keeps the calling thread in Kafka for this long, while the rest of the world goes on. */
    void block(long nanos) {
        world.runFor(nanos);
        while (alive && isFrozen()) {
            world.runFor(frozenUntil - world.now);
        }
        nanos();
    }

    boolean isFrozen() {
        return world.now < frozenUntil;
    }

    /** Stops every thread for longer than the session, so that the group goes on without this member. */
    void freeze() {
        if (!isFrozen() && client.isMember()) {
            world.trace("freeze", this);
            world.accidents++;
            frozenUntil = world.now + 2_200 * MS + world.random.nextLong(SECOND);
            world.after(2_100 * MS, client::expel);
        }
    }

    void close() {
        if (!closing) {
            world.trace("close", this);
            closing = true;
            coordinator.stopFetching();
            coordinator.member.close(
                    nanos() + world.scenario.config.timeouts.close().toNanos());
            lock.run(dispatcher::close);
        }
    }

    void setConcurrency(int calls) {
        if (!world.scenario.isPolled()) {
            world.reach(Coverage.CONCURRENCY_CHANGED);
            lock.run(engine -> {
                handlers.concurrency = calls;
                dispatcher.setConcurrency(engine, calls);
            });
        }
    }

    void crash() {
        world.trace("crash", this);
        world.deaths++;
        end();
    }

    /** The group notices only later, and a commit that is on its way may land meanwhile. */
    private void end() {
        alive = false;
        world.after(world.latency(), () -> {
            world.group.expel(this);
            world.group.nodes.set(world.group.nodes.indexOf(this), new Node(world));
        });
    }

    /** Has the member's thread seek, unless the partition is changing hands. */
    void seek(Log log, Position position, Consumer<Checkpoint> inHistory) {
        coordinator.member.post(() -> {
            if (engine.owned(log.id.partition()) != null && world.stormy) {
                log.seeks++;
                world.exactlyOnce.sought(log.id.partition());
                engine.onSeek = inHistory;
                coordinator.assignments.seek(log.id, position);
            }
        });
    }

    Status status() {
        engine.advance(world.now - born);
        return engine.status(null, null, false);
    }

    @Override
    public LogSource open(Map<String, Object> consumerProperties, Runnable onMetadata) {
        throw new AssertionError("sources come from the topic client");
    }

    @Override
    public void hold(long bytes) {}

    @Override
    public boolean isShort() {
        return world.now < shortOfMemoryUntil;
    }

    @Override
    public String toString() {
        return "node " + world.group.nodes.indexOf(this);
    }

    @Override
    public LogSource openShared() {
        throw new UnsupportedOperationException("the simulation shares no fetches");
    }
}
