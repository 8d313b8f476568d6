package dev.sluice.cli.admin;

import dev.sluice.cli.terminal.Converters;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code topic create}. */
final class TopicSettings implements ResourceSettings {
    @Option(
            names = "--retention",
            paramLabel = "TIME",
            converter = Converters.ToDuration.class,
            description = "Let every subscription seek this far back, from 10m to 31d.")
    @Nullable
    Duration retention;

    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "A label. May be repeated.")
    Map<String, String> labels = new LinkedHashMap<>();

    @Option(names = "--schema", paramLabel = "SCHEMA", description = "Refuse messages that do not match this schema.")
    @Nullable
    String schema;

    @Option(
            names = "--encoding",
            paramLabel = "ENCODING",
            description = "Of the messages: json or binary (default: json).")
    SchemaCommand.@Nullable Encoding encoding;

    @Option(names = "--first-revision", paramLabel = "ID", description = "The oldest revision to accept.")
    String first = "";

    @Option(names = "--last-revision", paramLabel = "ID", description = "The newest revision to accept.")
    String last = "";

    @Override
    public Map<String, Object> toRequest(RequestContext context) {
        Map<String, Object> request = new LinkedHashMap<>(Map.of("labels", labels));
        if (retention != null) {
            request.put("messageRetentionDuration", ResourceClient.seconds(retention));
        }
        if (schema != null) {
            Map<String, Object> settings = new LinkedHashMap<>(Map.of(
                    "schema", context.fullName("schemas", schema), "firstRevisionId", first, "lastRevisionId", last));
            if (encoding != null) {
                settings.put("encoding", encoding);
            }
            request.put("schemaSettings", settings);
        } else if (encoding != null || !first.isEmpty() || !last.isEmpty()) {
            throw context.misuse("--encoding", "--encoding, --first-revision and --last-revision need --schema");
        }
        return request;
    }
}
