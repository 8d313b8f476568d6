package dev.sluice.embedded;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.utils.Utils;

/** The folder a broker keeps its data in: locked while in use, and marked with the version of its layout. */
final class DataFolder implements Closeable {
    private static final String LAYOUT_VERSION = "1";

    // Closing any channel to a file drops the whole process's lock on it, so a second user in this process has to be
    // turned away before it opens one.
    private static final Set<Path> IN_USE = ConcurrentHashMap.newKeySet();

    private final Path path;
    private final boolean temporary;
    private final FileChannel lock;

    private DataFolder(Path path, boolean temporary, FileChannel lock) {
        this.path = path;
        this.temporary = temporary;
        this.lock = lock;
    }

    /** A new folder that is deleted on close. */
    static DataFolder temporary() throws IOException {
        return open(Files.createTempDirectory("sluice-kafka-"), true);
    }

    /** A folder that outlives the broker, made if it is missing. */
    static DataFolder durable(Path path) throws IOException {
        if (path.toAbsolutePath().toString().contains(",")) {
            throw new IllegalStateException("Kafka cannot use a data folder with a comma in its path: " + path);
        }
        if (Files.exists(path) && !Files.isDirectory(path)) {
            throw new IllegalStateException("The data folder " + path + " is a file");
        }
        return open(Files.createDirectories(path), false);
    }

    private static DataFolder open(Path given, boolean temporary) throws IOException {
        Path path = given.toRealPath();
        if (!IN_USE.add(path)) {
            throw inUse(path);
        }
        FileChannel lock = null;
        try {
            lock = FileChannel.open(path.resolve("sluice.lock"), CREATE, WRITE);
            if (lock.tryLock() == null) {
                throw inUse(path);
            }
            checkVersion(path);
            return new DataFolder(path, temporary, lock);
        } catch (IOException | RuntimeException e) {
            Utils.closeQuietly(lock, "data folder lock");
            IN_USE.remove(path);
            throw e;
        }
    }

    private static void checkVersion(Path path) throws IOException {
        Path file = path.resolve("sluice.version");
        String version = Files.exists(file) ? Files.readString(file).strip() : "";
        if (version.isEmpty()) {
            Files.writeString(file, LAYOUT_VERSION + "\n", CREATE, WRITE, SYNC);
        } else if (!version.equals(LAYOUT_VERSION)) {
            throw new IllegalStateException("The data folder " + path + " has layout version " + version
                    + ", and this release of Sluice reads version " + LAYOUT_VERSION + ". Use a newer release.");
        }
    }

    private static IllegalStateException inUse(Path path) {
        return new IllegalStateException("The data folder " + path + " is in use by another broker");
    }

    /** Kafka's log directory. */
    Path logs() {
        return path.resolve("kafka");
    }

    boolean isTemporary() {
        return temporary;
    }

    @Override
    public void close() throws IOException {
        try {
            lock.close();
            if (temporary) {
                Utils.delete(path.toFile());
            }
        } finally {
            IN_USE.remove(path);
        }
    }
}
