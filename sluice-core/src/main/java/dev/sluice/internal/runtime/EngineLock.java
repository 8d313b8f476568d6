package dev.sluice.internal.runtime;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.sluice.internal.engine.Effects;
import dev.sluice.internal.engine.Effects.Need;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.port.Ticker;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The one lock around the engine, and the only holder of a reference to it. Code that is given the engine as an argument
 * therefore holds the lock.
 *
 * <p>Each use of the lock is a step. The dispatcher runs before and after it, the timer is reset, and what must not run under
 * the lock runs once it is free.
 */
public final class EngineLock {
    /** The timer ticks at least this often. */
    public static final long TICK = TimeUnit.MILLISECONDS.toNanos(500);

    /** Many alarms that are close together ring in one tick. */
    private static final long SHORTEST_WAIT = TimeUnit.MILLISECONDS.toNanos(1);

    /** Most steps are far shorter than parking a thread is, so a brief spin nearly always wins. */
    private static final int SPINS = 256;

    /** A timer that may sleep first ticks for this long at rest, in which the sampled logs are flushed. */
    private static final long REST_BEFORE_SLEEP = TimeUnit.SECONDS.toNanos(6);

    /** Hears what the engine needs from outside. It is called with the lock held. */
    public interface Listener {
        void onNeed(Need need);

        void onTick(Engine engine);
    }

    public final Ticker ticker;
    public final Scheduler scheduler;
    public final Problems problems;
    public final FatalError fatalError;

    private final ReentrantLock lock = new ReentrantLock();
    private final Scheduler.Task timer;
    private volatile boolean stepRequested;
    private volatile boolean stopped;
    private volatile @Nullable Listener listener;

    @GuardedBy("lock")
    private final Engine engine;

    @GuardedBy("lock")
    private @Nullable Dispatcher dispatcher;

    @GuardedBy("lock")
    private @Nullable List<Runnable> afterUnlock;

    /** When the timer will next tick. It is written with the lock held, and is zero during a tick. */
    private volatile long timerSetFor = 1;

    /** When the engine was last seen with something to do, or {@link Engine#NEVER} if the timer may not sleep. */
    @GuardedBy("lock")
    private long busyAt = Engine.NEVER;

    public EngineLock(
            Function<Effects, Engine> newEngine,
            Ticker ticker,
            Scheduler scheduler,
            Problems problems,
            FatalError fatalError) {
        this.ticker = ticker;
        this.scheduler = scheduler;
        this.problems = problems;
        this.fatalError = fatalError;
        engine = newEngine.apply(new StepEffects());
        long wallMillis = ticker.wallMillis();
        engine.advance(ticker.nanos());
        engine.tick(wallMillis);
        timer = scheduler.task("timer", this::tick);
    }

    public void start(Dispatcher newDispatcher, Listener newListener) {
        lock.lock();
        try {
            dispatcher = newDispatcher;
        } finally {
            lock.unlock();
        }
        listener = newListener;
        timer.wake();
    }

    /** Has the timer stop while the engine is at rest. That is for subscribers that need no ticks to notice a freeze. */
    public void sleepAtRest() {
        lock.lock();
        try {
            busyAt = now();
        } finally {
            lock.unlock();
        }
    }

    public void stopTimer() {
        stopped = true;
        timer.wake();
    }

    public long now() {
        return ticker.nanos();
    }

    /** Runs a step, and returns its result. */
    public <T extends @Nullable Object> T call(Function<Engine, T> action) {
        for (int spins = 0; !tryLock(); spins++) {
            if (spins == SPINS) {
                lock.lock();
                break;
            }
            Thread.onSpinWait();
        }
        return stepAndUnlock(action, now(), true);
    }

    public void run(Consumer<Engine> action) {
        call(held -> {
            action.accept(held);
            return true;
        });
    }

    /** Runs a step at this time, unless the lock is taken. Returns null if it is. */
    public <T extends @Nullable Object> @Nullable T tryCall(long now, Function<Engine, T> action) {
        return tryLock() ? stepAndUnlock(action, now, true) : null;
    }

    /** Makes sure that a step begins after this call, without waiting: if the lock is taken, its holder runs one more. */
    public void requestStep() {
        stepRequested = true;
        tryCall(now(), held -> true);
    }

    private boolean tryLock() {
        return !lock.isLocked() && lock.tryLock();
    }

    @SuppressWarnings("GuardedBy") // The caller has taken the lock, in one of the ways that Error Prone cannot follow.
    private <T extends @Nullable Object> T stepAndUnlock(Function<Engine, T> action, long now, boolean mayRepeat) {
        try {
            return step(action, now);
        } catch (Error e) {
            fatalError.record(e);
            throw e;
        } finally {
            List<Runnable> actions = afterUnlock;
            afterUnlock = null;
            lock.unlock();
            runAll(actions);
            // Requests can come as fast as steps are run, so a thread that has served one leaves the next to the timer.
            if (stepRequested && !mayRepeat) {
                timer.wake();
            } else if (stepRequested && tryLock()) {
                stepAndUnlock(held -> true, now(), false);
            }
        }
    }

    @GuardedBy("lock")
    private <T extends @Nullable Object> T step(Function<Engine, T> action, long now) {
        if (stepRequested) {
            stepRequested = false;
        }
        engine.advance(now);
        if (dispatcher == null) {
            return action.apply(engine);
        }
        boolean asleep = timerSetFor == Engine.NEVER;
        if (asleep) {
            tick(engine);
        }
        dispatcher.beforeStep(engine);
        T result = action.apply(engine);
        dispatcher.afterStep(engine);
        if (timerSetFor == 0) {
            timerSetFor = maySleep() ? Engine.NEVER : Math.min(engine.wakeAt(), engine.now() + TICK);
        } else if (engine.wakeAt() < timerSetFor || (asleep && !maySleep())) {
            timerSetFor = Math.min(engine.wakeAt(), engine.now() + TICK);
            timer.wake();
        }
        return result;
    }

    @GuardedBy("lock")
    private boolean maySleep() {
        if (busyAt != Engine.NEVER && (engine.wakeAt() != Engine.NEVER || !engine.isAtRest())) {
            busyAt = engine.now();
        }
        return engine.now() - busyAt > REST_BEFORE_SLEEP;
    }

    private void tick(Engine held) {
        // Reading the wall clock first can make the engine late for a time of day, but never early.
        long wallMillis = ticker.wallMillis();
        held.advance(now());
        held.tick(wallMillis);
        Objects.requireNonNull(listener).onTick(held);
    }

    /** A lost action, such as starting a worker, would be a silent stall. So this needs no memory, and reports failures. */
    private void runAll(@Nullable List<Runnable> actions) {
        for (int i = 0; actions != null && i < actions.size(); i++) {
            try {
                actions.get(i).run();
            } catch (RuntimeException | Error e) {
                scheduler.fail(e);
            }
        }
    }

    /** Call it during a step. It runs the action once the lock is free. */
    public void later(Runnable action) {
        lock.lock();
        try {
            afterUnlock = afterUnlock == null ? new ArrayList<>() : afterUnlock;
            afterUnlock.add(action);
        } finally {
            lock.unlock();
        }
    }

    private long tick() {
        if (stopped) {
            return StepMachine.DONE;
        }
        run(held -> {
            timerSetFor = 0;
            tick(held);
        });
        problems.flushSamples(false);
        long next = timerSetFor;
        return next == Engine.NEVER ? StepMachine.UNTIL_WOKEN : Math.max(next - now(), SHORTEST_WAIT);
    }

    private final class StepEffects implements Effects {
        @Override
        public void need(Need need) {
            Listener started = listener;
            if (started != null) {
                started.onNeed(need);
            }
        }

        @Override
        public void warn(String text) {
            later(() -> problems.warn(text));
        }

        @Override
        public void later(Runnable action) {
            EngineLock.this.later(action);
        }
    }
}
