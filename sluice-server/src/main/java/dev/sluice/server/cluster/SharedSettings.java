package dev.sluice.server.cluster;

import dev.sluice.server.proto.SharedSetting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The settings that servers must agree on, by the names that an operator knows. Thread-safe once it is filled.
 *
 * <p>A server that joins shows its settings to each running one, which compares those that it has itself. So a joining server
 * may have settings that the others lack, as one of a later release does.
 */
public final class SharedSettings {
    private static final Logger LOG = LoggerFactory.getLogger(SharedSettings.class);
    private static final String PROBE_PREFIX = ".sluice-probe-";

    private final Map<String, Setting> settings = new TreeMap<>();
    private final Map<String, Path> folders = new HashMap<>();
    private final Set<String> optional = new HashSet<>();

    private record Setting(SharedSetting shown, Predicate<SharedSetting> agrees) {}

    /** The value must be equal. It travels to other servers, so it must hold no secret. */
    public void value(String name, String value) {
        SharedSetting shown = SharedSetting.newBuilder().addValues(value).build();
        settings.put(name, new Setting(shown, shown::equals));
    }

    /** One server's members must include the other's, so that some can be added or removed one server at a time. */
    public void members(String name, Set<String> members) {
        settings.put(
                name,
                new Setting(SharedSetting.newBuilder().addAllValues(members).build(), shown -> {
                    Set<String> theirs = Set.copyOf(shown.getValuesList());
                    boolean agrees = theirs.containsAll(members) || members.containsAll(theirs);
                    if (agrees && !theirs.equals(members)) {
                        LOG.warn(
                                "A server with other {} than this one is joining. Restart the rest with the same",
                                name);
                    }
                    return agrees;
                }));
    }

    /**
     * The folder must be the very same, and the value equal. Paths do not tell, because machines may mount one folder in
     * different places, or have different folders in one place. So the joining server puts a file there for the others to
     * find, and paths are compared only if it cannot.
     */
    public void folder(String name, Path folder, String value) {
        SharedSetting mine = SharedSetting.newBuilder()
                .addValues(value)
                .setFolder(folder.toAbsolutePath().normalize().toString())
                .build();
        folders.put(name, folder);
        settings.put(
                name,
                new Setting(
                        mine,
                        shown -> shown.getProbe().isEmpty()
                                ? shown.equals(mine)
                                : shown.getValuesList().equals(mine.getValuesList())
                                        && Files.exists(probeIn(folder, UUID.fromString(shown.getProbe())))));
    }

    /** A joining server need not have this setting. */
    public void allowMissing(String name) {
        optional.add(name);
    }

    /** This server shows the setting to others, but does not mind theirs. */
    public void allowAny(String name) {
        settings.computeIfPresent(name, (same, setting) -> new Setting(setting.shown(), any -> true));
    }

    /** Gives the settings to work that shows them to other servers. Blocks. */
    <T> T show(Function<Map<String, SharedSetting>, T> work) {
        UUID probe = UUID.randomUUID();
        Map<String, SharedSetting> shown = new HashMap<>();
        settings.forEach((name, setting) -> shown.put(name, setting.shown()));
        List<Path> files = new ArrayList<>();
        folders.forEach((name, folder) -> {
            try {
                files.add(Files.write(probeIn(folder, probe), new byte[0]));
                shown.computeIfPresent(
                        name,
                        (same, setting) ->
                                setting.toBuilder().setProbe(probe.toString()).build());
            } catch (IOException e) {
                LOG.debug("{} is compared by its path", name, e);
            }
        });
        try {
            return work.apply(shown);
        } finally {
            files.forEach(SharedSettings::delete);
        }
    }

    /** The names of those that a joining server has otherwise, or lacks. Blocks. */
    List<String> differences(Map<String, SharedSetting> shown) {
        return settings.entrySet().stream()
                .filter(mine -> {
                    SharedSetting theirs = shown.get(mine.getKey());
                    return theirs == null
                            ? !optional.contains(mine.getKey())
                            : !mine.getValue().agrees().test(theirs);
                })
                .map(Map.Entry::getKey)
                .toList();
    }

    private static Path probeIn(Path folder, UUID probe) {
        return folder.resolve(PROBE_PREFIX + probe);
    }

    private static void delete(Path file) {
        try {
            Files.deleteIfExists(file);
        } catch (IOException e) {
            LOG.debug("The empty file {} stays behind", file, e);
        }
    }
}
