package dev.sluice.bench.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** A server program that prints its endpoint when it is ready. Closing it is {@code kill -9}. */
final class Daemon implements AutoCloseable {
    private final Process process;
    private final String endpoint;

    /** @param ready finds the endpoint, as its first group, in a line of the output */
    Daemon(List<String> command, Pattern ready) throws Exception {
        process = new ProcessBuilder(command).redirectErrorStream(true).start();
        CompletableFuture<String> found = new CompletableFuture<>();
        Thread reader = new Thread(() -> read(ready, found), "daemon-" + process.pid());
        reader.setDaemon(true);
        reader.start();
        try {
            endpoint = found.get(1, TimeUnit.MINUTES);
        } catch (Exception e) {
            close();
            throw e;
        }
    }

    String endpoint() {
        return endpoint;
    }

    long pid() {
        return process.pid();
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }

    private void read(Pattern ready, CompletableFuture<String> found) {
        StringBuilder said = new StringBuilder();
        try (BufferedReader output = process.inputReader(UTF_8)) {
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                said.append('\n').append(line);
                ready.matcher(line).results().forEach(match -> found.complete(match.group(1)));
            }
            throw new IOException("it ended before it was ready:" + said);
        } catch (IOException e) {
            found.completeExceptionally(e);
        }
    }
}
