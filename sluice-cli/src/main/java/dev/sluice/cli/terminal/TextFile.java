package dev.sluice.cli.terminal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reads a small file that an option names. */
public final class TextFile {
    private TextFile() {}

    /** UTF-8, without the byte-order mark that some editors add. */
    public static String read(Path file) {
        try {
            return Files.readString(file).replace("\uFEFF", "");
        } catch (IOException e) {
            throw CommandFailure.cannotRead(file, e);
        }
    }
}
