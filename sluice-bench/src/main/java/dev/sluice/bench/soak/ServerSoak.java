package dev.sluice.bench.soak;

import com.google.common.net.HostAndPort;
import dev.sluice.bench.process.Child;
import dev.sluice.bench.process.Jvm;
import dev.sluice.bench.process.Postgres;
import dev.sluice.bench.process.Scratch;
import dev.sluice.bench.process.Task;
import dev.sluice.bench.process.Threads;
import dev.sluice.bench.soak.Referee.Outcome;
import dev.sluice.server.SluiceServer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * One run of three servers on a cluster, under load. The servers reach each other only through proxies, and clients reach
 * them directly. A calm follows each round.
 */
final class ServerSoak implements AutoCloseable {
    private static final List<String> LOGS = List.of(
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-Dorg.slf4j.simpleLogger.log.dev.sluice.server=info",
            "-Dorg.slf4j.simpleLogger.showDateTime=true",
            "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS");

    /** In a shorter run, saving the classes takes longer than the quicker starts give back. */
    private static final int ROUNDS_FOR_SHARING = 10;

    private final Referee referee;
    private final ReplicatedKafka kafka;
    private final Postgres database;
    private final List<String> addresses;
    private final List<TcpProxy> proxies = new ArrayList<>();
    private final Fleet servers;
    private final Jvm clientJvm;

    /** @param logs an empty folder for the history and each process's log */
    ServerSoak(Path logs) throws IOException {
        referee = new Referee(logs, checkers());
        Path scratch = Scratch.folder("sluice-soak-");
        Jvm jvm = QuickJvm.in(scratch);
        List<String> free = ReplicatedKafka.freeAddresses(4 * Fleet.SIZE);
        addresses = List.copyOf(free.subList(0, Fleet.SIZE));
        for (int index = 0; index < Fleet.SIZE; index++) {
            proxies.add(new TcpProxy(port(free.get(Fleet.SIZE + index)), port(addresses.get(index))));
        }
        kafka = new ReplicatedKafka(jvm, scratch, logs, free.subList(2 * Fleet.SIZE, free.size()));
        database = new Postgres();
        servers = new Fleet(
                "server",
                jvm.heap(256).with(LOGS),
                scratch,
                logs,
                (index, name) -> server(
                        kafka.address,
                        database.url,
                        port(addresses.get(index)),
                        proxies.get(index).port()));
        clientJvm = jvm.heap(256).with(LOGS).loggingTo(logs.resolve("clients.log"));
    }

    /** Stops at the first stall, so that the history ends with it. */
    Outcome run(List<Round> rounds, int rate, long seed) throws Exception {
        kafka.nodes.startAll();
        kafka.awaitWhole();
        servers.startAll();
        // Under the load, saving the classes would take minutes.
        if (rounds.size() >= ROUNDS_FOR_SHARING) {
            kafka.nodes.shareClasses();
            servers.shareClasses();
        }
        Map<String, Silences.Longest> silences;
        try (var rows = Tables.follow(database.url, Clients.EXPORTED, referee.history);
                Child clients = clientJvm.start(new Clients(addresses, referee.file.toString(), rate, seed))) {
            clients.receive(String.class, Fleet.PATIENCE);
            boolean moving = endureCommanded(rounds);
            // Silences end here, since a subscription with nothing left to deliver is silent too.
            silences = referee.outcome().silences();
            clients.askToStop();
            clients.receive(String.class, Fleet.PATIENCE);
            referee.lastCalm(moving);
        }
        Outcome outcome = referee.outcome();
        return new Outcome(outcome.verdicts(), outcome.faults(), outcome.commands(), outcome.longestCalm(), silences);
    }

    Outcome outcome() throws IOException {
        return referee.outcome();
    }

    @Override
    public void close() throws IOException {
        servers.close();
        kafka.close();
        for (TcpProxy proxy : proxies) {
            proxy.close();
        }
        database.close();
        referee.close();
    }

    private static List<Checker> checkers() {
        List<String> clients =
                IntStream.range(0, Fleet.SIZE).mapToObj(Clients::name).toList();
        List<Checker> checkers = new ArrayList<>();
        Clients.PULLED.forEach(name -> checkers.add(new Checker(name, false).serving(clients)));
        Clients.PUSHED.forEach(name -> checkers.add(new Checker(name, false)));
        Clients.EXPORTED.forEach(name -> checkers.add(new Checker(name, true)));
        checkers.add(new Checker(ServerOperator.NAME, false).withOwnTopic());
        return checkers;
    }

    private boolean endureCommanded(List<Round> rounds) throws Exception {
        try (var operator = new ServerOperator(addresses, referee);
                var commanding = Threads.run(operator::run)) {
            boolean moving = referee.calm() && endure(rounds);
            if (!moving) {
                servers.dumpThreads();
            }
            return moving;
        }
    }

    private boolean endure(List<Round> rounds) throws Exception {

        for (Round round : rounds) {
            try (var brokers = Threads.run(running -> kafka.endure(round.brokers(), referee))) {
                for (Fault fault : round.members()) {
                    strike(fault);
                }
            }
            if (!referee.calm()) {
                return false;
            }
        }
        return true;
    }

    private void strike(Fault fault) throws Exception {
        Thread.sleep(fault.delayMillis());
        if (!fault.kind().isCut()) {
            referee.strike(fault, servers, "server");
            return;
        }
        referee.strike(fault, servers, "server", () -> {
            TcpProxy proxy = proxies.get(fault.victim());
            proxy.cut();
            Thread.sleep(fault.downMillis());
            proxy.restore(fault.kind() == Fault.Kind.CUT);
        });
    }

    private static int port(String address) {
        return HostAndPort.fromString(address).getPort();
    }

    private static Task server(String kafka, String database, int port, int proxyPort) {
        return parent -> {
            try (var server = SluiceServer.builder()
                    .kafka(kafka)
                    .port(port)
                    .advertise("127.0.0.1:" + proxyPort)
                    .dataset(Tables.DATASET, database)
                    .partitions(Load.PARTITIONS)
                    .start()) {
                parent.send(server.endpoint());
                parent.awaitStop();
            }
        };
    }
}
