package dev.sluice.bench.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Objects;

/** A PostgreSQL server on loopback, from {@code scripts/postgres}. It ends when closed, or with this JVM. */
public final class Postgres implements AutoCloseable {
    public final String url;
    private final Process process;

    public Postgres() throws IOException {
        int port;
        try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        process = new ProcessBuilder(Checkout.file("scripts/postgres").toString(), "" + port)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        url = Objects.requireNonNull(process.inputReader(UTF_8).readLine());
    }

    @Override
    public void close() throws IOException {
        process.getOutputStream().close();
        process.onExit().join();
    }
}
