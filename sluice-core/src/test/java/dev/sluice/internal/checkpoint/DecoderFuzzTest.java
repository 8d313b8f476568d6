package dev.sluice.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.util.Base64;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class DecoderFuzzTest {
    /** The corpus is what Jazzer found to reach new code, one input to a line. */
    @Test
    void theCorpusAndItsMutationsGiveAValidLedgerOrNone() throws IOException {
        List<String> corpus;
        try (InputStream in = getClass().getResourceAsStream("decoder-corpus.txt")) {
            corpus = new String(in.readAllBytes(), UTF_8).lines().toList();
        }
        SplittableRandom random = new SplittableRandom(1);
        int accepted = 0;

        for (String line : corpus) {
            byte[] bytes = Base64.getDecoder().decode(line);
            for (int round = 0; round < 20; round++) {
                accepted += DecoderFuzzTarget.decodes(bytes) ? 1 : 0;
                bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
            }
        }

        assertThat(accepted).isBetween(20, 19 * corpus.size());
    }
}
