package dev.sluice.bench.server;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.harness.WarmUp;
import dev.sluice.bench.library.Traffic;
import dev.sluice.bench.process.Child;
import dev.sluice.bench.process.Parent;
import dev.sluice.bench.process.Task;
import dev.sluice.server.SluiceServer;
import java.io.IOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;

/** A server and its client, each in a process of its own. Closing it kills both. */
final class Rig implements AutoCloseable {
    static final int SERVER_HEAP = 512;
    private static final int CLIENT_HEAP = 1024;
    private static final Figure SERVER_CPU = new Figure("server's CPU per message", "%,.2f");

    /** Two JVMs share the cores, so compiling takes this many times longer than in one. */
    private static final int SLOW_TO_WARM = 2;

    private final Lab lab;
    private final Address address;
    private final Runnable killServer;
    private final Child client;
    private final List<Child> compiling = new ArrayList<>();

    /** Where a server listens, and its process. */
    record Address(String endpoint, long pid) implements Serializable {
        /** Starts the clocks. The result stops them, given the number of messages that were done meanwhile. */
        LongFunction<Figures> stopwatch() {
            Usage client = Usage.now();
            long server = cpuNanos();
            return messages -> {
                if (messages == 0) {
                    throw new IllegalStateException("nothing was done in the measured time");
                }
                Figures figures = client.until(Usage.now(), messages);
                double serverMicros = (cpuNanos() - server) / 1e3 / messages;
                return figures.and(Figure.CPU, figures.get(Figure.CPU) + serverMicros)
                        .and(SERVER_CPU, serverMicros);
            };
        }

        private long cpuNanos() {
            return ProcessHandle.of(pid)
                    .flatMap(process -> process.info().totalCpuDuration())
                    .orElseThrow(() -> new IllegalStateException("the server has died"))
                    .toNanos();
        }
    }

    /** Starts a server. */
    @FunctionalInterface
    interface Factory {
        Rig start(Lab lab) throws Exception;
    }

    /** The client's job, done once for about this long. */
    @FunctionalInterface
    interface Pass extends Serializable {
        Figures run(Address server, Duration time) throws Exception;
    }

    Rig(Lab lab, Address address, Runnable killServer) throws IOException {
        this.lab = lab;
        this.address = address;
        this.killServer = killServer;
        client = lab.jvm(CLIENT_HEAP).start(Parent::awaitStop);
        compiling.add(client);
    }

    static Rig sluice(Lab lab) throws Exception {
        String kafka = lab.kafka();
        return inJvm(lab, parent -> {
            try (var server = SluiceServer.builder()
                    .kafka(kafka)
                    .port(0)
                    .partitions(Traffic.PARTITIONS)
                    .start()) {
                parent.send(server.endpoint());
                parent.awaitStop();
            }
        });
    }

    /** @param serve sends the endpoint once it listens */
    static Rig inJvm(Lab lab, Task serve) throws Exception {
        Child server = lab.jvm(SERVER_HEAP).start(serve);
        Rig rig = new Rig(lab, new Address(server.receive(String.class, Lab.PATIENCE), server.pid()), server::close);
        rig.compiling.add(server);
        return rig;
    }

    String endpoint() {
        return address.endpoint();
    }

    Figures warmAndMeasure(Pass pass) throws Exception {
        warmUp(SLOW_TO_WARM, pass);
        return run(pass, 3);
    }

    /** @param times a multiple of the usual longest warm-up */
    void warmUp(int times, Pass pass) throws Exception {
        WarmUp.run(
                lab.pace().warmUp().multipliedBy(times),
                () -> lab.compileMillis(compiling.toArray(Child[]::new)),
                () -> run(pass, 1.5));
    }

    Figures run(Pass pass, double seconds) throws Exception {
        Address server = address;
        Duration time = lab.pace().seconds(seconds);
        client.tell(parent -> parent.send(pass.run(server, time)));
        return client.receive(Figures.class, Lab.PATIENCE);
    }

    /** Only for a server that runs in a JVM. */
    double serverHeapMegabytes() throws Exception {
        Child server = compiling.get(1);
        server.tell(parent -> parent.send(Usage.liveHeapMegabytes()));
        return server.receive(Double.class, Lab.PATIENCE);
    }

    @Override
    public void close() {
        client.close();
        killServer.run();
    }
}
