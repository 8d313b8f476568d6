package dev.sluice.cli.admin;

import dev.sluice.cli.admin.ResourceClient.Column;
import dev.sluice.cli.terminal.CommandFailure;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "schema",
        description = "Keep a server's Avro and Protobuf schemas and their revisions.",
        synopsisSubcommandLabel = "COMMAND",
        footerHeading = "%nExamples:%n",
        footer = {"  sluice schema create order order.avsc", "  sluice topic create orders --schema order"})
public final class SchemaCommand {
    private static final String NAME = "Its id, or its name in full.";
    private static final String REVISION = NAME + " Add @ID for one revision.";
    /** This is more than the server accepts for a schema or a message. */
    private static final int MAX_FILE_BYTES = 10 << 20;

    private static final Column REVISION_ID = new Column("REVISION", "/revisionId");
    private static final Column CREATED = new Column("CREATED", "/revisionCreateTime");

    enum Encoding {
        JSON,
        BINARY
    }

    enum Type {
        AVRO,
        PROTOBUF
    }

    static final class Definition {
        @Parameters(index = "0", paramLabel = "SCHEMA", description = NAME)
        String name = "";

        @Parameters(index = "1", paramLabel = "FILE", description = "The definition.")
        Path file = Path.of("");

        @Option(
                names = "--type",
                paramLabel = "TYPE",
                description = "avro or protobuf (default: protobuf for a .proto file, else avro).")
        @Nullable
        Type type;

        Map<String, String> toRequest() {
            boolean protobuf =
                    type == null ? file.toString().toLowerCase(Locale.ROOT).endsWith(".proto") : type == Type.PROTOBUF;
            return Map.of(
                    "type",
                    protobuf ? "PROTOCOL_BUFFER" : "AVRO",
                    "definition",
                    new String(read(file), StandardCharsets.UTF_8));
        }
    }

    @Command(description = "List the project's schemas.")
    void list(@Mixin ServerOptions server) {
        server.schemas().list(new Column("SCHEMA", "/name"), new Column("TYPE", "/type"), REVISION_ID, CREATED);
    }

    @Command(description = "Create a schema from a file.")
    void create(@Mixin Definition definition, @Mixin ServerOptions server) {
        server.schemas().createInProject(definition.name, definition.toRequest());
    }

    @Command(description = "Print a schema's definition.")
    void describe(@Parameters(paramLabel = "SCHEMA", description = REVISION) String name, @Mixin ServerOptions server) {
        server.schemas().print(name, "definition");
    }

    @Command(description = "Add a revision. It must be compatible with the earlier ones.")
    void commit(@Mixin Definition definition, @Mixin ServerOptions server) {
        server.schemas().act(definition.name, "commit", Map.of("schema", definition.toRequest()), "Revised");
    }

    @Command(description = "List a schema's revisions, newest first.")
    void revisions(@Parameters(paramLabel = "SCHEMA", description = NAME) String name, @Mixin ServerOptions server) {
        server.schemas().listOf(name, "listRevisions", REVISION_ID, CREATED);
    }

    @Command(description = "Add a revision that is a copy of an earlier one.")
    void rollback(
            @Parameters(paramLabel = "SCHEMA", description = NAME) String name,
            @Parameters(paramLabel = "REVISION", description = "The id of the revision to copy.") String revision,
            @Mixin ServerOptions server) {
        server.schemas().act(name, "rollback", Map.of("revisionId", revision), "Rolled back");
    }

    @Command(description = "Check whether a file holds one message of a schema.")
    void validate(
            @Parameters(paramLabel = "SCHEMA", description = REVISION) String name,
            @Parameters(paramLabel = "FILE", description = "The message's data.") Path file,
            @Option(
                            names = "--encoding",
                            paramLabel = "ENCODING",
                            defaultValue = "json",
                            description = "json or binary (default: json).")
                    Encoding encoding,
            @Mixin ServerOptions server) {
        Map<String, Object> request =
                Map.of("name", server.context().fullName("schemas", name), "encoding", encoding, "message", read(file));
        server.schemas().actInProject(name, "validateMessage", request, "The message matches");
    }

    @Command(description = "Delete a schema, whose topics then refuse messages, or one revision.")
    void delete(@Parameters(paramLabel = "SCHEMA", description = REVISION) String name, @Mixin ServerOptions server) {
        server.schemas().delete(name, name.contains("@") ? ":deleteRevision" : "");
    }

    private static byte[] read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MAX_FILE_BYTES + 1);
            if (bytes.length > MAX_FILE_BYTES) {
                throw new CommandFailure(file + " is larger than 10 MiB");
            }
            return bytes;
        } catch (IOException e) {
            throw CommandFailure.cannotRead(file, e);
        }
    }
}
