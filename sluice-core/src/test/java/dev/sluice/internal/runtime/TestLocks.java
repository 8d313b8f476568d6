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

    private record NoThreads(Runnable onWake) implements Scheduler, Scheduler.Task {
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
        public Task worker(StepMachine machine) {
            return this;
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
        return start(Ticker.startingNow(), new ThreadScheduler("test", new FatalError()), new Hooks(afterStep, onTick));
    }

    /** The clock stands still, and the timer never runs. */
    public static EngineLock withoutThreads(Runnable onTimerWake, Consumer<Engine> afterStep) {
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
        return start(still, new NoThreads(onTimerWake), new Hooks(afterStep, engine -> {}));
    }

    private static EngineLock start(Ticker ticker, Scheduler scheduler, Hooks hooks) {
        EngineConfig config = new EngineConfig(1, 1, 1, false, false, false, EngineConfig.Sizes.DEFAULT);
        EngineLock lock = new EngineLock(
                effects -> new Engine(config, 1, effects, 1),
                ticker,
                scheduler,
                new Problems("test", ticker, NOPLogger.NOP_LOGGER),
                new FatalError());
        lock.start(hooks, hooks);
        return lock;
    }
}
