package dev.sluice.server.sink.file;

import dev.sluice.Delivery;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.LoggerFactory;

/** A file that is being written, and the messages in it, which stay leased until it is published. */
final class PartialFile {
    final Path path;
    final Format format;
    final Instant begun;
    final List<Delivery<byte[], byte[]>> messages = new ArrayList<>();
    private final FileChannel channel;
    private long written;

    PartialFile(Path path, Format format, Instant begun) throws IOException {
        this.path = path;
        this.format = format;
        this.begun = begun;
        channel = FileChannel.open(path, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
    }

    void begin() throws IOException {
        format.begin(Channels.newOutputStream(channel));
    }

    void append(Delivery<byte[], byte[]> message, byte[] encoded) throws IOException {
        messages.add(message);
        written++;
        format.append(encoded);
    }

    /** Has a message acked with the file although nothing is written for it. */
    void skip(Delivery<byte[], byte[]> message) {
        messages.add(message);
    }

    long written() {
        return written;
    }

    void sync() throws IOException {
        try (channel) {
            format.end();
            channel.force(true);
        }
    }

    void discard() {
        try (channel) {
            Files.deleteIfExists(path);
        } catch (IOException e) {
            LoggerFactory.getLogger(PartialFile.class).debug("{} is left for the next start to delete", path, e);
        }
    }
}
