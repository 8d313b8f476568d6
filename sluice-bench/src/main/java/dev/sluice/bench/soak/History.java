package dev.sluice.bench.soak;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.bench.soak.Event.Kind;
import java.io.Closeable;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.function.Consumer;

/**
 * The file that every process appends its events to. Each is one unbuffered write, so it survives {@code kill -9}, and
 * the file's order is the order in which things happened, with no clock involved. Thread-safe.
 */
final class History implements Closeable {
    // Streams, because an interrupted handler would close a channel.
    private final FileOutputStream out;
    private final FileInputStream in;
    private final String process;
    private String unfinishedLine = "";

    History(Path file, String process) throws IOException {
        out = new FileOutputStream(file.toFile(), true);
        in = new FileInputStream(file.toFile());
        this.process = process;
    }

    void add(Kind kind, String subscription, int key, int sequence, String note) {
        var event = new Event(System.currentTimeMillis(), kind, subscription, process, key, sequence, note);
        try {
            // A process killed while its write crosses a page leaves half a line. The marks at both ends expose that.
            out.write(("\n" + event.line() + " ;").getBytes(UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void add(Kind kind, String subscription, String note) {
        add(kind, subscription, 0, 0, note.replace(';', ','));
    }

    /** Passes on the events that any process has added since the last call. */
    synchronized void readNew(Consumer<Event> reader) throws IOException {
        String[] lines = (unfinishedLine + new String(in.readNBytes(in.available()), UTF_8)).split("\n", -1);
        for (String line : lines) {
            boolean whole = line.endsWith(" ;");
            unfinishedLine = whole ? "" : line;
            if (whole) {
                reader.accept(Event.parse(line.substring(0, line.length() - 2)));
            }
        }
    }

    @Override
    public void close() throws IOException {
        try (in) {
            out.close();
        }
    }
}
