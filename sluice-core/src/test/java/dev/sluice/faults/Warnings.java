package dev.sluice.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.List;

/** Keeps a copy of what Sluice logs, for tests that run side by side. */
final class Warnings {
    private static final ByteArrayOutputStream COPY = new ByteArrayOutputStream();

    static {
        PrintStream original = System.err;
        OutputStream both = new OutputStream() {
            @Override
            public void write(int one) {
                write(new byte[] {(byte) one}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int from, int length) {
                COPY.write(bytes, from, length);
                original.write(bytes, from, length);
            }
        };
        System.setErr(new PrintStream(both, true, UTF_8));
    }

    private final String subscription;

    Warnings(Scene scene) {
        subscription = "Subscription " + scene.name + ":";
    }

    List<String> with(String words) {
        return COPY.toString(UTF_8)
                .lines()
                .filter(line -> line.contains(subscription) && line.contains(words))
                .toList();
    }
}
