package dev.sluice.internal.runtime;

import dev.sluice.internal.engine.Effects.Need;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.EngineConfig;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.port.Ticker;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.slf4j.helpers.NOPLogger;

/** Makes started locks around empty engines. */
public final class TestLocks {
    private record Hooks(Consumer<Engine> afterStep, Consumer<Engine> onTick)
            implements Dispatcher, EngineLock.Listener {
        @Override
        public void afterStep(Engine engine) {
            afterStep.accept(engine);
        }

        @Override
        public void onTick(Engine engine) {
            onTick.accept(engine);
        }

        @Override
        public void onNeed(Need need) {}

        @Override
        public void setConcurrency(Engine engine, int calls) {}

        @Override
        public void close(Engine engine) {}
    }

    /** Runs no task, and only reports each wake-up. */
    public static class NoThreads implements Scheduler, Scheduler.Task {
        private final Runnable onWake;

        public NoThreads(Runnable onWake) {
            this.onWake = onWake;
        }

        @Override
        public Task task(String role, StepMachine machine) {
            return this;
        }

        @Override
        public void wake() {
            onWake.run();
        }

        @Override
        public void interrupt() {}

        @Override
        public Task worker(StepMachine machine, boolean platform) {
            return task("handler", machine);
        }

        @Override
        public void callback(Runnable action) {
            action.run();
        }

        @Override
        public <T> CompletableFuture<T> handOver(CompletableFuture<T> outcome) {
            return outcome;
        }

        @Override
        public void fail(Throwable cause) {
            throw new AssertionError(cause);
        }
    }

    private TestLocks() {}

    static EngineLock onThreads(Consumer<Engine> afterStep, Consumer<Engine> onTick) {
        EngineLock lock = newLock(Ticker.startingNow(), new ThreadScheduler("test", new FatalError()));
        lock.start(new Hooks(afterStep, onTick), new Hooks(afterStep, onTick));
        return lock;
    }

    /** The clock stands still, and the timer never runs. */
    public static EngineLock withoutThreads(Runnable onTimerWake, Consumer<Engine> afterStep) {
        EngineLock lock = unstarted(new NoThreads(onTimerWake));
        Hooks hooks = new Hooks(afterStep, engine -> {});
        lock.start(hooks, hooks);
        return lock;
    }

    /** The clock stands still. */
    public static EngineLock unstarted(Scheduler scheduler) {
        Ticker still = new Ticker() {
            @Override
            public long nanos() {
                return 1;
            }

            @Override
            public long wallMillis() {
                return 0;
            }
        };
        return newLock(still, scheduler);
    }

    /** Prepares the engine, and starts the lock with this dispatcher and an observer of each step. */
    public static void start(
            EngineLock lock, Dispatcher dispatcher, Consumer<Engine> observer, Consumer<Engine> preparation) {
        lock.run(preparation);
        Hooks hooks = new Hooks(observer, engine -> {});
        lock.start(
                new Dispatcher() {
                    @Override
                    public void beforeStep(Engine engine) {
                        dispatcher.beforeStep(engine);
                    }

                    @Override
                    public void afterStep(Engine engine) {
                        dispatcher.afterStep(engine);
                        observer.accept(engine);
                    }

                    @Override
                    public void setConcurrency(Engine engine, int calls) {}

                    @Override
                    public void close(Engine engine) {}
                },
                hooks);
    }

    public static EngineLock newLock(Ticker ticker, Scheduler scheduler) {
        return newLock(
                ticker,
                scheduler,
                new EngineConfig(1, 1, 1, false, false, false, EngineConfig.Policy.NONE, EngineConfig.Sizes.DEFAULT));
    }

    public static EngineLock newLock(Ticker ticker, Scheduler scheduler, EngineConfig config) {
        return new EngineLock(
                effects -> new Engine(config, 1 << 20, effects, 1),
                ticker,
                scheduler,
                new Problems("test", ticker, name -> NOPLogger.NOP_LOGGER),
                new FatalError());
    }
}
