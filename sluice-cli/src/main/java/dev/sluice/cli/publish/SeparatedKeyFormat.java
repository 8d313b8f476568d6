package dev.sluice.cli.publish;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Bytes;
import java.util.Arrays;
import java.util.List;

/** Reads a key, a separator and a value. The first separator counts, and an empty key is no key. */
final class SeparatedKeyFormat implements LineFormat {
    private final String typed;
    private final byte[] separator;

    /** A tab is hard to type, so {@code \t} stands for one. */
    SeparatedKeyFormat(String typed) {
        this.typed = typed;
        separator = typed.replace("\\t", "\t").getBytes(UTF_8);
    }

    @Override
    public Content read(byte[] line) throws InvalidLineException {
        int at = Bytes.indexOf(line, separator);
        if (at < 0) {
            throw new InvalidLineException("has no '" + typed + "' after its key");
        }
        return new Content(
                at == 0 ? null : Arrays.copyOf(line, at),
                Arrays.copyOfRange(line, at + separator.length, line.length),
                List.of());
    }

    @Override
    public int maxLine(int maxMessage) {
        return maxMessage + separator.length;
    }
}
