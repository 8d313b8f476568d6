package dev.sluice.bench.process;

import java.net.URI;
import java.nio.file.Path;

/** The working copy that the benchmarks were built in. */
public final class Checkout {
    private Checkout() {}

    public static Path file(String path) {
        String classes = Checkout.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toString();
        return Path.of(URI.create(classes)).resolve("../../..").resolve(path).normalize();
    }
}
