package dev.sluice.cli.admin;

import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** The options that give a topic a schema. */
final class TopicSchemaSettings {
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

    /** The schema settings as the API's JSON has them. They are empty for no schema. */
    Map<String, Object> toRequest(ServerOptions server) {
        if (schema != null) {
            return Map.of(
                    "schema",
                    server.fullName("schemas", schema),
                    "encoding",
                    Objects.requireNonNullElse(encoding, SchemaCommand.Encoding.JSON),
                    "firstRevisionId",
                    first,
                    "lastRevisionId",
                    last);
        }
        if (encoding != null || !first.isEmpty() || !last.isEmpty()) {
            throw new ParameterException(
                    server.spec.commandLine(), "--encoding, --first-revision and --last-revision need --schema");
        }
        return Map.of();
    }
}
