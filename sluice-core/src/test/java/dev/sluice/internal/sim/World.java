package dev.sluice.internal.sim;

import static dev.sluice.internal.sim.World.MS;

import dev.sluice.Receipt;
import dev.sluice.internal.history.History;
import dev.sluice.internal.sim.Deliveries.Lease;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.SplittableRandom;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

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
    Sabotage sabotage;
    final Scenario scenario;
    final Set<Coverage> reached = EnumSet.noneOf(Coverage.class);
    final History history = new History();
    final ExactlyOnce exactlyOnce = new ExactlyOnce();
    final NoZombies noZombies = new NoZombies(this);
    final Waiting waiting = new Waiting(this);
    final Operator operator = new Operator(this);
    final Dependency dependency = new Dependency(this);
    final List<Log> logs = new ArrayList<>();
    final FakeSpillTopic spills = new FakeSpillTopic(this);
    final Map<Receipt, Lease> receipts = new HashMap<>();
    final Group group;

    long now = 1;

    /** Passing faults happen. */
    boolean stormy = true;

    /** The stuck keys still fail or hang. */
    boolean stuck;

    /** Counts the ownerships that ended uncleanly through no fault of a message. */
    int accidents;

    /** Each death brings the search for its cause nearer to its end. */
    int deaths;

    private final PriorityQueue<Event> agenda = new PriorityQueue<>();
    private long events;
    private AssertionError failure;

    World(long seed, Sabotage sabotage) {
        random = new SplittableRandom(seed);
        this.sabotage = sabotage;
        scenario = new Scenario(this, seed);
        stuck = scenario.has(Scenario.Feature.STUCK_KEYS);
        for (int partition = 0; partition < scenario.partitions; partition++) {
            logs.add(new Log(this, partition));
        }
        group = new Group(this);
    }

    void after(long delay, Runnable action) {
        agenda.add(new Event(now + delay, events++, action));
    }

    /**
     * Runs what happens in this time. Nothing else moves the clock. A thread that blocks in Kafka calls it too, so calls nest,
     * and an outer one may return late, as a slow answer would.
     */
    void runFor(long time) {
        boolean[] over = {false};
        after(time, () -> over[0] = true);
        while (!over[0] && failure == null) {
            Event event = agenda.remove();
            now = event.time();
            try {
                event.action().run();
            } catch (RuntimeException | AssertionError e) {
                fail(e);
            }
        }
        if (failure != null) {
            throw failure;
        }
    }

    /** Ends the run. Production code may catch what a checker throws, so the first failure is kept here. */
    void fail(Throwable cause) {
        if (failure == null && !(cause instanceof Node.Died)) {
            failure = cause instanceof AssertionError broken ? broken : new AssertionError(cause);
        }
    }

    Log log(TopicPartition id) {
        return logs.get(id.partition());
    }

    Log.Message messageOf(ConsumerRecord<byte[], byte[]> record) {
        return logs.get(record.partition()).of(record.value());
    }

    long events() {
        return events;
    }

    long wall() {
        return wallAt(now);
    }

    long wallAt(long time) {
        return WALL_AT_ZERO + time / MS;
    }

    /** Mostly short, now and then a hundred times longer. */
    long latency() {
        return 1 + random.nextLong(chance(0.05) ? 200 * MS : 2 * MS);
    }

    /** How long a thread takes to run once it can. */
    long threadLatency() {
        return scenario.quick && !chance(0.02) ? 1 + random.nextLong(20_000) : latency();
    }

    /** How long the application takes over a message: now and then longer than its lease. */
    long workTime() {
        if (strikes(Scenario.Feature.SLOW_HANDLERS, 0.05)) {
            return random.nextLong(2 * scenario.lease);
        }
        return 1 + random.nextLong(scenario.quick ? 2_000 : 5 * MS);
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

    void reach(Coverage path) {
        reached.add(path);
    }

    void reachIf(boolean so, Coverage path) {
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
