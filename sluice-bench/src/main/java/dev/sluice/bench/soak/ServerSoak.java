package dev.sluice.bench.soak;

import com.google.common.net.HostAndPort;
import dev.sluice.bench.process.Child;
import dev.sluice.bench.process.Jvm;
import dev.sluice.bench.process.Scratch;
import dev.sluice.bench.process.Task;
import dev.sluice.bench.soak.Referee.Outcome;
import dev.sluice.server.SluiceServer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** One run of three servers on a cluster, with Google's client under load. A calm follows each fault. */
final class ServerSoak implements AutoCloseable {
    private static final List<String> LOGS = List.of(
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-Dorg.slf4j.simpleLogger.log.dev.sluice.server=info",
            "-Dorg.slf4j.simpleLogger.showDateTime=true",
            "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS");

    private final Referee referee;
    private final ReplicatedKafka kafka;
    private final List<String> addresses;
    private final Fleet servers;
    private final Jvm clientJvm;

    /** @param logs an empty folder for the history and each process's log */
    ServerSoak(Path logs) throws IOException {
        referee = new Referee(
                logs,
                Clients.SUBSCRIPTIONS.stream()
                        .map(name -> new Checker(name, false))
                        .toList());
        Path scratch = Scratch.folder("sluice-soak-");
        Jvm jvm = QuickJvm.in(scratch);
        List<String> free = ReplicatedKafka.freeAddresses(3 * Fleet.SIZE);
        addresses = List.copyOf(free.subList(0, Fleet.SIZE));
        kafka = new ReplicatedKafka(jvm, scratch, logs, free.subList(Fleet.SIZE, free.size()));
        servers = new Fleet(
                "server",
                jvm.heap(256).with(LOGS),
                scratch,
                logs,
                (index, name) -> server(
                        kafka.address,
                        HostAndPort.fromString(addresses.get(index)).getPort()));
        clientJvm = jvm.heap(256).loggingTo(logs.resolve("clients.log"));
    }

    /** Stops at the first stall, so that the history ends with it. */
    Outcome run(List<Fault> faults, int rate, long seed) throws Exception {
        kafka.nodes.startAll();
        kafka.awaitWhole();
        servers.startAll();
        try (Child clients = clientJvm.start(new Clients(addresses, referee.file.toString(), rate, seed))) {
            clients.receive(String.class, Fleet.PATIENCE);
            boolean moving = settle();

            for (int i = 0; i < faults.size() && moving; i++) {
                referee.strike(faults.get(i), servers, "server");
                moving = settle();
            }
            if (!moving) {
                servers.dumpThreads();
            }
            // Silences end here, since a subscription with nothing left to deliver is silent too.
            Map<String, Silences.Longest> silences = referee.outcome().silences();
            clients.askToStop();
            clients.receive(String.class, Fleet.PATIENCE);
            referee.lastCalm(moving);
            Outcome outcome = referee.outcome();
            return new Outcome(
                    outcome.verdicts(), outcome.faults(), outcome.commands(), outcome.longestCalm(), silences);
        }
    }

    Outcome outcome() throws IOException {
        return referee.outcome();
    }

    @Override
    public void close() throws IOException {
        servers.close();
        kafka.close();
        referee.close();
    }

    /** Also waits a little for the clients of a server that was away, so that the next fault meets work in flight. */
    private boolean settle() throws Exception {
        for (int index = 0; index < Fleet.SIZE; index++) {
            referee.observer.awaitWorking(Clients.name(index), Duration.ofSeconds(2));
        }
        return referee.calm();
    }

    private static Task server(String kafka, int port) {
        return parent -> {
            try (var server = SluiceServer.builder()
                    .kafka(kafka)
                    .port(port)
                    .partitions(Load.PARTITIONS)
                    .start()) {
                parent.send(server.endpoint());
                parent.awaitStop();
            }
        };
    }
}
