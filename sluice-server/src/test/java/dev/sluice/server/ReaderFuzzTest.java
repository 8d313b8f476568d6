package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.server.schema.SchemaFuzzTarget;
import dev.sluice.server.transport.JsonRequestFuzzTarget;
import java.io.IOException;
import java.io.InputStream;
import java.util.Base64;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** Each corpus is valid inputs and what Jazzer found from them to reach new code, one input to a line. */
class ReaderFuzzTest {
    private static final int ROUNDS = 20;

    /** Throws if the reader misbehaves, and otherwise says whether it accepted the input. */
    private interface Target {
        boolean accepts(byte[] input) throws IOException;
    }

    @Test
    void definitionsAndMessagesAreReadOrRefused() throws IOException {
        fuzz("schema-corpus.txt", SchemaFuzzTarget::passes);
    }

    @Test
    void restBodiesAreReadOrRefused() throws IOException {
        fuzz("request-corpus.txt", JsonRequestFuzzTarget::reads);
    }

    private void fuzz(String resource, Target target) throws IOException {
        List<String> corpus;
        try (InputStream in = getClass().getResourceAsStream(resource)) {
            corpus = new String(in.readAllBytes(), UTF_8).lines().toList();
        }
        SplittableRandom random = new SplittableRandom(1);
        int accepted = 0;

        for (String line : corpus) {
            byte[] original = Base64.getDecoder().decode(line);
            byte[] bytes = original;
            for (int round = 0; round < ROUNDS; round++) {
                accepted += target.accepts(bytes) ? 1 : 0;
                bytes = original.clone();
                bytes[random.nextInt(bytes.length)] = original[random.nextInt(bytes.length)];
            }
        }

        assertThat(accepted).isBetween(ROUNDS, (ROUNDS - 1) * corpus.size());
    }
}
