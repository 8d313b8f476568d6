package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.sluice.server.cluster.SharedSettings;
import dev.sluice.server.sink.table.Datasets;
import java.nio.file.Path;
import java.util.Optional;
import java.util.TreeSet;

/**
 * Picks the options that all servers must agree on. If these differed, the outcome of a call or a delivery would depend
 * on which server handled it.
 */
final class SharedSettingsFactory {
    private static final String SPILL_TOPIC = "sluice.spill.topic";
    private static final String EMBEDDED = "the folder of embedded datasets";
    private static final String NAMES = "the names of the datasets";

    private SharedSettingsFactory() {}

    static SharedSettings from(Options options) {
        SharedSettings shared = new SharedSettings();
        shared.value("--project", options.project());
        shared.value("--push-issuer", options.push().issuer().orElse(""));
        shared.value(
                SPILL_TOPIC, String.valueOf(options.kafka().operator().getOrDefault(SPILL_TOPIC, "_sluice-spills")));
        shared.value("the use of tokens", String.valueOf(options.access().enforced()));
        shared.members("tokens", options.access().tokenFingerprints());
        shared.members("grants", options.access().grantDescriptions());
        folder(shared, "--export-root", options.exportRoot(), "");
        datasets(shared, options.datasets());
        return shared;
    }

    private static void datasets(SharedSettings shared, Datasets datasets) {
        // A server on another's embedded broker cannot be given these. It says so when it gets an export to one of
        // them.
        datasets.folder().ifPresent(folder -> {
            shared.folder(EMBEDDED, folder, "");
            shared.allowMissing(EMBEDDED);
        });
        // The embedded databases take every dataset that is not named, so beside them a server may not add a name.
        shared.value(NAMES, String.join(",", new TreeSet<>(datasets.urls().keySet())));
        if (datasets.folder().isEmpty()) {
            shared.allowAny(NAMES);
        }
        datasets.urls().forEach((dataset, url) -> {
            String name = "--dataset " + dataset;
            Optional<Path> file = Datasets.sqliteFile(url).map(Path::toAbsolutePath);
            if (file.isPresent()) {
                folder(
                        shared,
                        name,
                        file.map(Path::getParent),
                        String.valueOf(file.get().getFileName()));
            } else {
                // Other parameters hold the password and this machine's files, and may differ.
                Datasets.postgresLocation(url)
                        .forEach((part, value) -> shared.value(
                                "the " + part + " of " + name,
                                Hashing.sha256().hashString(value, UTF_8).toString()));
            }
        });
    }

    private static void folder(SharedSettings shared, String name, Optional<Path> folder, String value) {
        folder.ifPresentOrElse(path -> shared.folder(name, path, value), () -> shared.value(name, "none"));
    }
}
