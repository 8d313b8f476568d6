package dev.sluice.bench.server;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.harness.WarmUp;
import dev.sluice.bench.library.Traffic;
import dev.sluice.bench.process.Child;
import dev.sluice.bench.process.Task;
import dev.sluice.server.SluiceServer;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import java.util.function.UnaryOperator;

/** A server and its client, each in a process of its own. The lab keeps their JVMs warm from trial to trial. */
final class Rig {
    static final int SERVER_HEAP = 512;
    private static final int CLIENT_HEAP = 1024;
    private static final Figure SERVER_CPU = new Figure("server's CPU per message", "%,.2f");
    private static final Figure COMPILING = new Figure("compilers busy", "%.0f%%");

    /** A new server, with its gRPC stack, takes this many times longer to compile than the library. */
    static final int SLOW_TO_WARM = 5;

    private final Lab lab;
    private final Address address;
    private final int slowToWarm;
    private final Child client;
    private final List<Child> compiling = new ArrayList<>();

    /** Where a server listens, and its process. */
    record Address(String endpoint, long pid) implements Serializable {
        /** Starts the clocks. The result stops them, given the number of messages that were done meanwhile. */
        LongFunction<Figures> stopwatch() {
            Usage client = Usage.now();
            Usage server = Usage.of(pid);
            return messages -> {
                if (messages == 0) {
                    throw new IllegalStateException("nothing was done in the measured time");
                }
                Figures figures = client.until(Usage.now(), messages);
                double serverMicros = server.until(Usage.of(pid), messages).get(Figure.CPU);
                return figures.and(Figure.CPU, figures.get(Figure.CPU) + serverMicros)
                        .and(SERVER_CPU, serverMicros);
            };
        }
    }

    /** The client's job, done once for about this long. */
    @FunctionalInterface
    interface Pass extends Serializable {
        Figures run(Address server, Duration time) throws Exception;
    }

    private Rig(Lab lab, Address address, int slowToWarm, Child... servers) throws Exception {
        this.lab = lab;
        this.address = address;
        this.slowToWarm = slowToWarm;
        client = lab.standing("client", lab.supportJvm(CLIENT_HEAP), parent -> {
                    parent.send("ready");
                    parent.awaitStop();
                })
                .jvm();
        compiling.add(client);
        compiling.addAll(List.of(servers));
    }

    /** Adds to a server's settings. */
    interface Tuning extends UnaryOperator<SluiceServer.Builder>, Serializable {}

    static Rig sluice(Lab lab) throws Exception {
        return sluice(lab, server -> server);
    }

    static Rig sluice(Lab lab, Tuning tuning) throws Exception {
        return inJvm(lab, "sluice", lab.isStanding("sluice") ? 1 : SLOW_TO_WARM, serving(lab.kafka(), tuning));
    }

    /** Runs a server until it is asked to stop, and sends its endpoint. */
    static Task serving(String kafka, Tuning tuning) {
        return parent -> {
            var usual = SluiceServer.builder().kafka(kafka).port(0).partitions(Traffic.PARTITIONS);
            try (var server = tuning.apply(usual).start()) {
                parent.send(server.endpoint());
                parent.awaitStop();
            }
        };
    }

    static Rig memory(Lab lab, int messages) throws Exception {
        return inJvm(lab, "memory", 2, parent -> MemoryServer.serve(parent, messages));
    }

    /** For a server that needs no compiler. */
    static Rig of(Lab lab, Daemon server) throws Exception {
        return new Rig(lab, new Address(server.endpoint(), server.pid()), 1);
    }

    private static Rig inJvm(Lab lab, String name, int slowToWarm, Task serve) throws Exception {
        Lab.Standing server = lab.standing(name, lab.jvm(SERVER_HEAP), serve);
        return new Rig(lab, new Address(server.greeting(), server.jvm().pid()), slowToWarm, server.jvm());
    }

    /** Says how busy the compilers still were, since that much of a core was not the contender's. */
    Figures warmAndMeasure(Pass pass) throws Exception {
        return warmAndMeasure(1, pass);
    }

    /** @param slowness a multiple of the usual longest warm-up, unless the server needs more */
    Figures warmAndMeasure(int slowness, Pass pass) throws Exception {
        WarmUp.run(
                lab.pace().warmUp().multipliedBy(Math.max(slowness, slowToWarm)),
                this::compileMillis,
                // A latency pass reports no rate, since its sender fixes that.
                left -> run(pass, 2).values().getOrDefault(Figure.RATE, (double) Traffic.RATE));
        long compiled = compileMillis();
        long start = System.nanoTime();
        return run(pass, 3).and(COMPILING, (compileMillis() - compiled) * 1e8 / (System.nanoTime() - start));
    }

    /** For one of many trials on a server that stays warm. Only the first of a kind gets the whole warm-up. */
    Figures measureBriefly(boolean first, Pass pass) throws Exception {
        if (first) {
            return warmAndMeasure(2, pass);
        }
        run(pass, 0.5);
        return run(pass, 2);
    }

    private long compileMillis() throws Exception {
        return lab.compileMillis(compiling.toArray(Child[]::new));
    }

    Figures run(Pass pass, double seconds) throws Exception {
        Address server = address;
        Duration time = lab.pace().seconds(seconds);
        client.tell(parent -> parent.send(pass.run(server, time)));
        return client.receive(Figures.class, Lab.PATIENCE);
    }

    /** Only for a server that runs in a JVM. */
    double serverHeapMegabytes() throws Exception {
        return liveHeapMegabytes(compiling.get(1));
    }

    static double liveHeapMegabytes(Child server) throws Exception {
        server.tell(parent -> parent.send(Usage.liveHeapMegabytes()));
        return server.receive(Double.class, Lab.PATIENCE);
    }
}
