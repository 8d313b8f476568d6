package dev.sluice.bench.soak;

import dev.sluice.bench.soak.Fault.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Two series of faults that run side by side. A calm follows. */
record Round(List<Fault> brokers, List<Fault> subscribers) {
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
            planned += round.brokers.size() + round.subscribers.size();
        }
        return rounds;
    }

    /** For three servers: whole rounds of a kill, a freeze and a rolling restart. A freeze outlasts the clients' leases. */
    static List<Fault> forServers(int faults, long seed) {
        var random = new Random(seed);
        List<Fault> planned = new ArrayList<>();
        while (planned.size() < faults) {
            for (Fault fault : series(List.of(Kind.KILL, Kind.FREEZE, Kind.RESTART), random)) {
                int longer = fault.kind() == Kind.FREEZE ? (int) Clients.LEASE.toMillis() : 0;
                planned.add(new Fault(fault.kind(), fault.victim(), 0, longer + fault.downMillis()));
            }
        }
        return planned;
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
