package dev.sluice.internal.sim;

import dev.sluice.internal.history.History;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.SplittableRandom;

/** What all parts of one run share. Its one source of chance and its one clock make a run follow from its seed. */
final class World {
    static final long MS = 1_000_000;
    static final long SECOND = 1_000 * MS;

    private static final long WALL_AT_ZERO = 1_700_000_000_000L;
    private static final boolean TRACE = Boolean.getBoolean("sim.trace");

    private record Event(long time, long number, Runnable action) implements Comparable<Event> {
        @Override
        public int compareTo(Event other) {
            return time == other.time ? Long.compare(number, other.number) : Long.compare(time, other.time);
        }
    }

    final SplittableRandom random;
    final Sabotage sabotage;
    final Scenario scenario;
    final Set<Path> reached = EnumSet.noneOf(Path.class);
    final History history = new History();
    final ExactlyOnce exactlyOnce = new ExactlyOnce();
    final NoZombies noZombies = new NoZombies(this);
    final List<Log> logs = new ArrayList<>();
    final Group group;

    long now = 1;

    /** Passing faults happen. */
    boolean stormy = true;

    /** The stuck keys still fail or hang. */
    boolean stuck;

    /** Tenures that ended uncleanly through no fault of a message. */
    int accidents;

    private final PriorityQueue<Event> agenda = new PriorityQueue<>();
    private long events;

    World(long seed, Sabotage sabotage) {
        random = new SplittableRandom(seed);
        this.sabotage = sabotage;
        scenario = new Scenario(this);
        stuck = scenario.has(Scenario.Feature.STUCK_KEYS);
        for (int partition = 0; partition < scenario.partitions; partition++) {
            logs.add(new Log(this, partition));
        }
        group = new Group(this);
    }

    void after(long delay, Runnable action) {
        agenda.add(new Event(now + delay, events++, action));
    }

    /** Moves to the next thing that somebody is waiting for. Nothing else moves the clock. */
    void step() {
        Event event = agenda.remove();
        now = event.time();
        event.action().run();
    }

    long events() {
        return events;
    }

    long wall() {
        return WALL_AT_ZERO + now / MS;
    }

    /** Mostly short, now and then a hundred times longer. */
    long latency() {
        return 1 + random.nextLong(chance(0.05) ? 200 * MS : 2 * MS);
    }

    boolean chance(double probability) {
        return random.nextDouble() < probability;
    }

    /** Whether this passing fault strikes now. */
    boolean strikes(Scenario.Feature fault, double probability) {
        return stormy && scenario.has(fault) && chance(probability);
    }

    @SafeVarargs
    final <T> T oneOf(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    <T> T anyOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    void reach(Path path) {
        reached.add(path);
    }

    void reachIf(boolean so, Path path) {
        if (so) {
            reach(path);
        }
    }

    void trace(Object... words) {
        if (TRACE) {
            System.out.printf("%10.3f %s%n", now / 1e6, Arrays.toString(words));
        }
    }
}
