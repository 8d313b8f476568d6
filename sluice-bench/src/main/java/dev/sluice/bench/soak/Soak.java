package dev.sluice.bench.soak;

import dev.sluice.bench.process.Jvm;
import dev.sluice.bench.process.Scratch;
import dev.sluice.bench.process.Threads;
import dev.sluice.bench.soak.Checker.Verdict;
import dev.sluice.bench.soak.Event.Kind;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** One run: a cluster and three subscriber processes under load, through rounds of faults with a calm after each. */
final class Soak implements AutoCloseable {
    /** How long subscribers get to catch up in a calm. */
    static final Duration STALL_LIMIT = Duration.ofSeconds(45);

    private static final Duration WAIT_FOR_WORK = Duration.ofSeconds(3);
    private static final List<String> SUBSCRIBER_LOGS = List.of("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");

    private final List<Group> groups;
    private final History history;
    private final Observer observer;
    private final Cluster cluster;
    private final Fleet subscribers;
    private final Map<String, Integer> inflicted = new ConcurrentHashMap<>();
    private final long start = System.nanoTime();
    private Duration longestCalm = Duration.ZERO;

    /** @param faults how many of each kind were inflicted */
    record Outcome(List<Verdict> verdicts, Map<String, Integer> faults, Duration longestCalm) {
        boolean passed() {
            return verdicts.stream().allMatch(Verdict::passed);
        }
    }

    /** @param logs an empty folder for the history and each process's log */
    Soak(List<Group> groups, Path logs) throws IOException {
        this.groups = groups;
        Path scratch = Scratch.folder("sluice-soak-");
        Path file = logs.resolve("history.txt");
        history = new History(file, Event.NONE);
        observer = new Observer(history, groups);
        Jvm jvm = QuickJvm.in(scratch);
        cluster = new Cluster(jvm, scratch, logs);
        subscribers = new Fleet(
                "subscriber",
                jvm.heap(192).with(SUBSCRIBER_LOGS),
                scratch,
                logs,
                (index, name) -> new Member(cluster.address, groups, file.toString(), name));
    }

    /** Stops at the first stall, so that the history ends with it. */
    Outcome run(List<Round> rounds, int rate, long seed) throws Exception {
        List<String> outputs =
                groups.stream().filter(Group::transactional).map(Group::name).toList();
        cluster.nodes.startAll();
        cluster.createTopic(Load.TOPIC, Load.PARTITIONS);
        for (String output : outputs) {
            cluster.createTopic(output, Load.OUTPUT_PARTITIONS);
        }
        cluster.awaitWhole();
        try (var reading = Load.readOutput(cluster.address, outputs, history)) {
            boolean moving;
            try (var producing = Load.produce(cluster.address, rate, seed, history)) {
                subscribers.startAll();
                moving = calm() && endure(rounds);
            }
            calm(moving ? STALL_LIMIT : STALL_LIMIT.dividedBy(10));
            subscribers.stopAll();
        }
        return outcome();
    }

    Outcome outcome() throws IOException {
        return new Outcome(observer.verdicts(), new TreeMap<>(inflicted), longestCalm);
    }

    @Override
    public void close() throws IOException {
        subscribers.close();
        cluster.close();
        history.close();
    }

    private boolean endure(List<Round> rounds) throws Exception {
        if (rounds.size() > 2) {
            cluster.nodes.shareClasses();
            subscribers.shareClasses();
        }
        for (Round round : rounds) {
            try (var brokers = Threads.run(running -> strikeBrokers(round.brokers()))) {
                strikeSubscribers(round.subscribers());
            }
            if (!calm()) {
                subscribers.dumpThreads();
                return false;
            }
        }
        return true;
    }

    private void strikeBrokers(List<Fault> faults) throws Exception {
        for (Fault fault : faults) {
            Thread.sleep(fault.delayMillis());
            cluster.awaitWhole();
            strike(fault, cluster.nodes, "broker");
        }
        cluster.awaitWhole();
    }

    private void strikeSubscribers(List<Fault> faults) throws Exception {
        for (Fault fault : faults) {
            Thread.sleep(fault.delayMillis());
            // A fault tells most when it meets work in flight.
            observer.awaitWorking(subscribers.name(fault.victim()), WAIT_FOR_WORK);
            strike(fault, subscribers, "subscriber");
        }
    }

    private void strike(Fault fault, Fleet fleet, String victim) throws Exception {
        String kind = fault.kind().name().toLowerCase(Locale.ROOT);
        String name = fleet.name(fault.victim());
        history.add(Kind.FAULT, Event.NONE, kind + " " + name);
        try {
            fault.inflict(fleet);
        } catch (IllegalStateException e) {
            throw new IllegalStateException(kind + " " + name + ": " + e.getMessage(), e);
        }
        history.add(Kind.NOTE, Event.NONE, "back: " + fleet.name(fault.victim()));
        inflicted.merge(victim + " " + kind, 1, Integer::sum);
    }

    private boolean calm() throws Exception {
        return calm(STALL_LIMIT);
    }

    // Without calms, the next kill would cure a stalled subscriber before anybody noticed.
    private boolean calm(Duration limit) throws Exception {
        long began = System.nanoTime();
        history.add(Kind.CALM, Event.NONE, "");
        boolean caughtUp = observer.awaitCaughtUp(limit);
        history.add(Kind.CALM_ENDED, Event.NONE, "");
        Duration took = Duration.ofNanos(System.nanoTime() - began);
        longestCalm = took.compareTo(longestCalm) > 0 ? took : longestCalm;
        System.err.printf(
                "%4.0f s, %d faults: %s after %.1f s%n",
                (System.nanoTime() - start) / 1e9,
                inflicted.values().stream().mapToInt(count -> count).sum(),
                caughtUp ? "caught up" : "STALLED",
                took.toMillis() / 1e3);
        return caughtUp;
    }
}
