package dev.sluice.bench.soak;

import dev.sluice.bench.soak.Fault.Kind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/**
 * Two series of faults that run side by side. A calm follows.
 *
 * @param members the faults of the subscribers, or of the servers
 */
record Round(List<Fault> brokers, List<Fault> members) {
    /** Longer than a server's session with Kafka, so that the others take over. */
    private static final int TAKEOVER_MILLIS = 7_000;

    private static final int LEASE_MILLIS = (int) Clients.LEASE.toMillis();

    int faults() {
        return brokers.size() + members.size();
    }

    /** Whole rounds with at least this many faults. */
    static List<Round> plan(int faults, long seed) {
        var random = new Random(seed);
        List<Round> rounds = new ArrayList<>();
        for (int planned = 0; planned < faults; ) {
            List<Kind> brokers =
                    rounds.size() % 3 == 2 ? List.of(Kind.RESTART) : List.of(Kind.KILL, Kind.KILL, Kind.FREEZE);
            List<Kind> subscribers = List.of(Kind.KILL, Kind.KILL, Kind.KILL, Kind.FREEZE, Kind.FREEZE, Kind.RESTART);
            var round = new Round(series(brokers, random), series(subscribers, random));
            rounds.add(round);
            planned += round.faults();
        }
        return rounds;
    }

    /** Rounds with at least this many faults. Each has one kind of fault for the servers, and most strike a broker as well. */
    static List<Round> forServers(int faults, long seed) {
        var random = new Random(seed);
        List<Round> rounds = new ArrayList<>();
        Deque<Round> next = new ArrayDeque<>();
        for (int planned = 0; planned < faults; ) {
            if (next.isEmpty()) {
                next.addAll(everyServerFault(random));
            }
            Round round = next.remove();
            rounds.add(round);
            planned += round.faults();
        }
        return rounds;
    }

    private static List<Round> everyServerFault(Random random) {
        BiFunction<Kind, Integer, Fault> fault = (kind, downMillis) ->
                new Fault(kind, random.nextInt(Fleet.SIZE), random.nextInt(500), downMillis + random.nextInt(500));
        List<List<Fault>> servers = new ArrayList<>(List.of(
                List.of(fault.apply(Kind.KILL, 0)),
                List.of(fault.apply(Kind.KILL, TAKEOVER_MILLIS)),
                List.of(fault.apply(Kind.FREEZE, LEASE_MILLIS)),
                series(List.of(Kind.RESTART), random),
                List.of(fault.apply(Kind.CUT, LEASE_MILLIS)),
                List.of(fault.apply(Kind.DELAY, random.nextInt(LEASE_MILLIS)))));
        Collections.shuffle(servers, random);
        List<Kind> brokers = List.of(Kind.KILL, Kind.KILL, Kind.FREEZE, Kind.FREEZE, Kind.RESTART);
        List<Round> rounds = new ArrayList<>();
        for (Kind kind : brokers) {
            List<Fault> server = servers.remove(0);
            // The broker's fault comes at any point of the server's.
            int delay = random.nextInt(1_000 + server.get(0).downMillis());
            rounds.add(new Round(List.of(new Fault(kind, random.nextInt(Fleet.SIZE), delay, 0)), server));
        }
        rounds.add(new Round(List.of(), servers.get(0)));
        Collections.shuffle(rounds, random);
        return rounds;
    }

    /** A restart rolls through the whole fleet. */
    private static List<Fault> series(List<Kind> kinds, Random random) {
        List<Kind> shuffled = new ArrayList<>(kinds);
        Collections.shuffle(shuffled, random);
        List<Fault> faults = new ArrayList<>();
        for (Kind kind : shuffled) {
            IntStream victims = kind == Kind.RESTART ? IntStream.range(0, Fleet.SIZE) : random.ints(1, 0, Fleet.SIZE);
            victims.forEach(victim -> faults.add(new Fault(kind, victim, random.nextInt(500), random.nextInt(500))));
        }
        return faults;
    }
}
