package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.sluice.cli.admin.ResourceClient.Column;
import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.cli.terminal.TextFile;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of a command that calls a running server. */
final class ServerOptions {
    static final String SERVER = "SLUICE_SERVER";

    @Spec(Spec.Target.MIXEE)
    CommandSpec spec;

    @Option(
            names = "--server",
            paramLabel = "ADDRESS",
            description = "The server, as HOST:PORT or https://HOST:PORT (default: SLUICE_SERVER, PUBSUB_EMULATOR_HOST"
                    + " or localhost:8085).")
    @Nullable
    String server;

    @Option(
            names = "--token-file",
            paramLabel = "FILE",
            description = "A file with the bearer token (default: SLUICE_TOKEN_FILE, or the token in SLUICE_TOKEN).")
    @Nullable
    Path tokenFile;

    @Option(
            names = "--ca-file",
            paramLabel = "FILE",
            description = "Use TLS, and trust these PEM certificates in place of Java's (default: SLUICE_CA_FILE).")
    @Nullable
    Path caFile;

    @Option(
            names = "--project",
            paramLabel = "ID",
            defaultValue = "${env:PUBSUB_PROJECT_ID:-local}",
            description = "The project of names that are not in full (default: PUBSUB_PROJECT_ID, or local).")
    String project = "";

    @Option(names = "--json", description = "Print the API's JSON.")
    boolean json;

    /** Says whether the command is to work on Kafka and not on a server. */
    boolean yieldsTo(KafkaOptions kafka) {
        if (kafka.isGiven() && server != null) {
            throw context().misuse("Ask either Kafka or --server, not both");
        }
        return kafka.isGiven();
    }

    /** Prints the reply as it is under {@code --json}, and otherwise for people. */
    void print(JsonNode reply, Consumer<PrintWriter> forPeople) {
        PrintWriter out = spec.commandLine().getOut();
        if (json) {
            out.println(reply.toPrettyString());
        } else {
            forPeople.accept(out);
        }
    }

    void printList(ArrayNode all, Column... columns) {

        List<List<String>> rows = new ArrayList<>();
        rows.add(Stream.of(columns).map(Column::heading).toList());
        all.forEach(resource -> rows.add(Stream.of(columns)
                .map(column -> JsonTables.cell(column.pointer(), resource.at(column.pointer()), context()::prefix))
                .toList()));
        print(all, out -> JsonTables.print(rows, out));
    }

    /** Reports a command that has no reply. */
    void printDone(String forPeople) {
        print(JsonNodeFactory.instance.objectNode(), out -> out.println(forPeople));
    }

    ResourceClient topics() {
        return new ResourceClient(this, "topic");
    }

    ResourceClient subscriptions() {
        return new ResourceClient(this, "subscription");
    }

    ResourceClient schemas() {
        return new ResourceClient(this, "schema");
    }

    RequestContext context() {
        return new RequestContext(project, spec.commandLine());
    }

    ServerEndpoint endpoint() {
        Terminal terminal = Terminal.of(spec);
        String address = Optional.ofNullable(server)
                .or(() -> terminal.variable(SERVER))
                .or(() -> terminal.variable("PUBSUB_EMULATOR_HOST"))
                .orElse("localhost:8085");
        Optional<String> token = Optional.ofNullable(tokenFile)
                .or(() -> terminal.variable("SLUICE_TOKEN_FILE").map(Path::of))
                .map(TextFile::read)
                .or(() -> terminal.variable("SLUICE_TOKEN"))
                .map(String::strip);
        Optional<Path> authorities = Optional.ofNullable(caFile)
                .or(() -> terminal.variable("SLUICE_CA_FILE").map(Path::of));
        return new ServerEndpoint(address, token, authorities);
    }
}
