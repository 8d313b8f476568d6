package dev.sluice.bench.library;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TallyTest {
    private final byte[] first = message(0, Stamp.NONE);
    private final byte[] second = message(2, 0);

    @Test
    void countsMessagesThatComeInOrder() {
        Tally tally = handle(Tally.inMemory(3, true), first, second);
        tally.requireOrderAndNoRepeats();
        assertThat(tally.count()).isEqualTo(2);
        assertThat(tally.missing()).isEqualTo(1);
    }

    @Test
    void findsACallThatBeginsBeforeItsKeysPreviousOneEnds() {
        Tally tally = Tally.inMemory(3, true);
        tally.begin(first);
        tally.begin(second);
        assertThatThrownBy(tally::requireOrder).hasMessageContaining("overtook");
    }

    @Test
    void findsARepeatEvenWhereOrderIsNotPromised() {
        Tally tally = handle(Tally.inMemory(3, false), second, first, first);
        assertThat(tally.count()).isEqualTo(2);
        assertThatThrownBy(tally::requireOrderAndNoRepeats).hasMessage("1 messages came twice");
    }

    @Test
    void aFileRemembersWhatAnEarlierProcessDid(@TempDir Path folder) throws IOException {
        handle(Tally.inFile(folder.resolve("tally"), 3), first);
        Tally later = handle(Tally.inFile(folder.resolve("tally"), 3), second, first);
        later.requireOrder();
        assertThat(later.repeats()).isEqualTo(1);
    }

    private static Tally handle(Tally tally, byte[]... values) {
        for (byte[] value : values) {
            tally.begin(value);
            tally.finish(value);
        }
        return tally;
    }

    private static byte[] message(int number, int previous) {
        byte[] value = new byte[Stamp.BYTES];
        Stamp.write(value, number, previous, false);
        return value;
    }
}
