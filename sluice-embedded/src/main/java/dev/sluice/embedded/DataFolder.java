package dev.sluice.embedded;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.utils.Utils;

/** The folder a broker keeps its data in: locked while in use, and marked with the version of its layout. */
final class DataFolder implements Closeable {
    private static final String LAYOUT_VERSION = "1";
    private static final Set<PosixFilePermission> OWNER_ONLY = Set.copyOf(PosixFilePermissions.fromString("rwx------"));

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

    Path resolve(String name) {
        return path.resolve(name);
    }

    /** Keeps other users from reading the log files, which Kafka makes readable by all. */
    void hideLogs() throws IOException {
        if (!path.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            throw cannotHide();
        }
        Files.setPosixFilePermissions(Files.createDirectories(logs()), OWNER_ONLY);
        if (!isPrivate(logs())) {
            throw cannotHide();
        }
    }

    /** The file's text, unless it is missing, or others may have read or written it. */
    Optional<String> readPrivate(String name) throws IOException {
        Path file = path.resolve(name);
        boolean ours = Files.isRegularFile(file, NOFOLLOW_LINKS)
                && isPrivate(file)
                && Files.getOwner(file).equals(Files.getOwner(logs()));
        return ours ? Optional.of(Files.readString(file, StandardCharsets.ISO_8859_1)) : Optional.empty();
    }

    /** Replaces the file in one step, by one that only its owner could ever read. It writes nothing if that is there. */
    void writePrivate(String name, String text) throws IOException {
        if (readPrivate(name).equals(Optional.of(text))) {
            return;
        }
        Path draft = Files.createTempFile(
                path, name, ".tmp", PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        try {
            Files.writeString(draft, text, WRITE, SYNC);
            Files.move(draft, path.resolve(name), StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    private static boolean isPrivate(Path file) throws IOException {
        return OWNER_ONLY.containsAll(Files.getPosixFilePermissions(file));
    }

    private IllegalStateException cannotHide() {
        return new IllegalStateException("The broker cannot keep its login secret in " + path
                + ", whose file system has no POSIX permissions. Choose another data folder.");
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
