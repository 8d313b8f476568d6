package dev.sluice.internal.hub;

import dev.sluice.internal.engine.Effects;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.Rules;
import dev.sluice.internal.engine.Survey;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The one lock around the engine. Whoever leaves it passes on what the step has caused: it lets the dispatcher hand out new
 * work, resets the timer, and runs what had to wait until the lock was free.
 */
public final class Hub implements Effects {
    /** The timer ticks at least this often. */
    public static final long TICK = TimeUnit.MILLISECONDS.toNanos(500);

    /** Many alarms close together are rung in one step. */
    private static final long SHORTEST_WAIT = TimeUnit.MILLISECONDS.toNanos(1);

    /** Steps are far shorter than parking a thread is, so a brief spin nearly always wins. */
    private static final int SPINS = 256;

    private static final int CROWD_SPINS = Runtime.getRuntime().availableProcessors() > 1 ? 400_000 : 0;

    /** Only with the lock held. */
    public final Engine engine;

    public final Threads threads;
    public final Problems problems;
    public final Bell committer = new Bell();
    public final Death death = new Death(committer);
    public final Bell reader = new Bell();
    public final AtomicBoolean commitWanted = new AtomicBoolean();

    /** Run after each tick, without the lock. */
    public final List<Runnable> watchdogs = new CopyOnWriteArrayList<>();

    // Set once, before any thread starts.
    public Runnable dispatcher = () -> {};
    public Runnable onTick = () -> {};
    public Runnable onReplan = () -> {};
    public Runnable onRefill = () -> {};
    public Runnable onBury = () -> {};

    private final long origin = System.nanoTime() - 1;
    private final ReentrantLock lock = new ReentrantLock();
    private final Bell timer = new Bell();
    private volatile long timerSetFor;
    private volatile @Nullable Thread timerThread;
    private volatile boolean stopped;
    private @Nullable List<Runnable> later;

    public Hub(String name, Rules rules, long readAhead) {
        threads = new Threads(name, death);
        problems = new Problems(name);
        engine = new Engine(rules, readAhead, this, ThreadLocalRandom.current().nextLong());
        engine.tick(System.currentTimeMillis());
    }

    /** The engine's clock. */
    public long now() {
        return System.nanoTime() - origin;
    }

    public void lock() {
        lock(now());
    }

    public void lock(long now) {
        lock(now, SPINS);
    }

    /**
     * For one of thousands of busy workers. If virtual threads park here while the holder is preempted, they all do, and
     * then wake one by one for far longer than the spin would have taken. No more can spin than there are processors.
     */
    public void lockInCrowd(long now) {
        lock(now, Threads.VIRTUAL ? CROWD_SPINS : SPINS);
    }

    private void lock(long now, int mostSpins) {
        for (int spins = mostSpins; lock.isLocked() || !lock.tryLock(); spins--) {
            if (spins == 0) {
                lock.lock();
                break;
            }
            Thread.onSpinWait();
        }
        engine.advance(now);
    }

    /** For the reader, which all takers wait for: it must not queue behind thousands of them. */
    public void lockAhead() {
        for (int tries = 1; !tryLock(now()); tries++) {
            if (tries % SPINS == 0) {
                LockSupport.parkNanos(1);
            }
        }
    }

    public boolean tryLock(long now) {
        if (lock.isLocked() || !lock.tryLock()) {
            return false;
        }
        engine.advance(now);
        return true;
    }

    public void unlock() {
        List<Runnable> actions;
        try {
            dispatcher.run();
            if (engine.wakeAt() < timerSetFor) {
                timerSetFor = engine.wakeAt();
                // The timer's own step ends here too, and ringing for itself would keep it from ever waiting.
                if (Thread.currentThread() != timerThread) {
                    timer.ring();
                }
            }
        } catch (Error e) {
            death.record(e);
            throw e;
        } finally {
            actions = later;
            later = null;
            lock.unlock();
        }
        // An iterator or a lambda would need memory, and the actions would be lost if there were none.
        for (int i = 0; actions != null && i < actions.size(); i++) {
            runOrDie(actions.get(i));
        }
    }

    /** An action that is lost, such as starting a worker, would be a silent stall. */
    private void runOrDie(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException | Error e) {
            threads.failed(e);
        }
    }

    public void run(Runnable step) {
        lock();
        try {
            step.run();
        } catch (Error e) {
            death.record(e);
            throw e;
        } finally {
            unlock();
        }
    }

    public <T extends @Nullable Object> T get(Supplier<T> step) {
        lock();
        try {
            return step.get();
        } catch (Error e) {
            death.record(e);
            throw e;
        } finally {
            unlock();
        }
    }

    public void startTimer() {
        threads.start("timer", () -> {
            timerThread = Thread.currentThread();
            while (!stopped) {
                // Closing interrupts every thread. Left standing, that would turn this one's waiting into spinning.
                Thread.interrupted();
                run(this::tick);
                timer.await(Math.max(timerSetFor - now(), SHORTEST_WAIT));
            }
        });
    }

    private void tick() {
        engine.tick(System.currentTimeMillis());
        Survey.noteIdleness(engine);
        onTick.run();
        watchdogs.forEach(this::later);
        timerSetFor = Math.min(engine.wakeAt(), engine.now() + TICK);
    }

    public void stopTimer() {
        stopped = true;
        timer.ring();
    }

    @Override
    public void replan() {
        onReplan.run();
    }

    @Override
    public void room() {
        reader.ring();
    }

    @Override
    public void refill() {
        later(onRefill);
    }

    @Override
    public void commit() {
        commitWanted.set(true);
        committer.ring();
    }

    @Override
    public void bury() {
        later(onBury);
    }

    @Override
    public void drained() {
        committer.ring();
    }

    @Override
    public void warn(String text) {
        later(() -> problems.warn(text));
    }

    @Override
    public void later(Runnable action) {
        if (later == null) {
            later = new ArrayList<>();
        }
        later.add(action);
    }
}
