package dev.sluice.bench.soak;

import dev.sluice.bench.process.Jvm;
import dev.sluice.bench.process.Scratch;
import dev.sluice.bench.process.Threads;
import dev.sluice.bench.soak.Referee.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** One run: a cluster and three subscriber processes under load, through rounds of faults with a calm after each. */
final class Soak implements AutoCloseable {
    private static final Duration WAIT_FOR_WORK = Duration.ofSeconds(3);
    private static final List<String> SUBSCRIBER_LOGS = List.of("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");

    private final List<Group> groups;
    private final Referee referee;
    private final ReplicatedKafka kafka;
    private final Fleet subscribers;
    private final Path repaired;

    /** @param logs an empty folder for the history and each process's log */
    Soak(List<Group> groups, Path logs) throws IOException {
        this.groups = groups;
        Path scratch = Scratch.folder("sluice-soak-");
        referee = new Referee(
                logs,
                groups.stream()
                        .map(group -> new Checker(group.name(), group.transactional()))
                        .toList());
        repaired = Files.createDirectory(scratch.resolve("repaired"));
        Jvm jvm = QuickJvm.in(scratch);
        kafka = new ReplicatedKafka(jvm, scratch, logs, ReplicatedKafka.freeAddresses(2 * Fleet.SIZE));
        subscribers = new Fleet(
                "subscriber",
                jvm.heap(192).with(SUBSCRIBER_LOGS),
                scratch,
                logs,
                (index, name) -> new Member(kafka.address, groups, referee.file.toString(), repaired.toString(), name));
    }

    /** Stops at the first stall, so that the history ends with it. */
    Outcome run(List<Round> rounds, int rate, long seed) throws Exception {
        List<Group> transactional = groups.stream().filter(Group::transactional).toList();
        List<String> outputs = transactional.stream().map(Group::name).toList();
        kafka.nodes.startAll();
        kafka.createTopic(Load.TOPIC, Load.PARTITIONS);
        for (Group group : transactional) {
            kafka.createTopic(group.name(), Load.OUTPUT_PARTITIONS);
            kafka.createTopic(Operator.name(group), Load.PARTITIONS);
            kafka.createTopic(Operator.outputs(group), 1);
            kafka.createTopic(Operator.letters(group), 1);
        }
        kafka.awaitWhole();
        try (var reading = Load.readOutput(kafka.address, outputs, referee.history)) {
            boolean moving;
            try (var producing = Load.produce(kafka.address, rate, seed, referee.history)) {
                subscribers.startAll();
                moving = referee.calm() && endureCommanded(rounds, transactional);
            }
            referee.lastCalm(moving);
            subscribers.stopAll();
        }
        return outcome();
    }

    Outcome outcome() throws IOException {
        return referee.outcome();
    }

    @Override
    public void close() throws IOException {
        subscribers.close();
        kafka.close();
        referee.close();
    }

    private boolean endureCommanded(List<Round> rounds, List<Group> commanded) throws Exception {
        try (var operator = new Operator(kafka.address, repaired, referee);
                var commanding = Threads.run(running -> operator.run(commanded, running))) {
            return endure(rounds);
        }
    }

    private boolean endure(List<Round> rounds) throws Exception {
        if (rounds.size() > 2) {
            kafka.nodes.shareClasses();
            subscribers.shareClasses();
        }
        for (Round round : rounds) {
            try (var brokers = Threads.run(running -> kafka.endure(round.brokers(), referee))) {
                strikeSubscribers(round.members());
            }
            if (!referee.calm()) {
                subscribers.dumpThreads();
                return false;
            }
        }
        return true;
    }

    private void strikeSubscribers(List<Fault> faults) throws Exception {
        for (Fault fault : faults) {
            Thread.sleep(fault.delayMillis());
            // A fault tells most when it meets work in flight.
            referee.observer.awaitWorking(subscribers.name(fault.victim()), WAIT_FOR_WORK);
            referee.strike(fault, subscribers, "subscriber");
        }
    }
}
