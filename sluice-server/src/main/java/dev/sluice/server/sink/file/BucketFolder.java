package dev.sluice.server.sink.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.hash.Hashing;
import dev.sluice.server.sink.export.DestinationException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.UUID;

/**
 * Puts one subscription's files into the folder that stands for a bucket. A file is written in the root's {@code
 * .partial} folder and moved when it is complete, so that no reader sees half a file. No bucket can have that folder's
 * name.
 */
final class BucketFolder {
    private final Path root;
    private final String name;
    private final Path partials;
    private final String partialPrefix;
    private boolean swept;

    BucketFolder(Path root, String name, String subscription) {
        this.root = root;
        this.name = name;
        partials = root.resolve(".partial");
        partialPrefix = Hashing.sha256().hashString(subscription, UTF_8) + "-";
    }

    /**
     * Makes the folders. The first time, it deletes the partial files of earlier writers. One that still runs then fails, and acks
     * nothing. Later it must not, since this writer may be the one that was replaced.
     */
    void prepare() throws IOException {
        if (!Files.isDirectory(root)) {
            throw new DestinationException(
                    DestinationException.Kind.NOT_FOUND, "the export root " + root + " is not a folder");
        }
        enter(root, name);
        enter(root, ".partial");
        if (!swept) {
            try (DirectoryStream<Path> left = Files.newDirectoryStream(partials, partialPrefix + "*")) {
                for (Path partial : left) {
                    Files.deleteIfExists(partial);
                }
            }
            swept = true;
        }
    }

    Path newDraft() {
        return partials.resolve(partialPrefix + UUID.randomUUID());
    }

    /** Gives a synced partial file its name, which then outlasts a loss of power. */
    void publish(Path partial, String fileName) throws IOException {
        List<String> steps = Splitter.on('/').splitToList(name + "/" + fileName);
        Path folder = root;
        for (String step : steps.subList(0, steps.size() - 1)) {
            Path parent = folder;
            folder = enter(parent, step);
            sync(parent);
        }
        Files.move(partial, folder.resolve(steps.get(steps.size() - 1)), StandardCopyOption.ATOMIC_MOVE);
        sync(folder);
    }

    /** A link could lead out of the root, so none is followed. */
    private static Path enter(Path parent, String step) throws IOException {
        Path folder = parent.resolve(step);
        try {
            return Files.createDirectory(folder);
        } catch (FileAlreadyExistsException e) {
            if (!Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)) {
                throw new DestinationException(
                        DestinationException.Kind.PERMISSION_DENIED, folder + " is a link or a file, not a folder");
            }
            return folder;
        }
    }

    private static void sync(Path folder) throws IOException {
        try (FileChannel channel = FileChannel.open(folder, StandardOpenOption.READ)) {
            channel.force(true);
        }
    }
}
