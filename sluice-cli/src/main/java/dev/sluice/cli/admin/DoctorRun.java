package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.Diagnosis;
import dev.sluice.Sluice;
import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.kafka.KafkaQueries;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.ExitStatus;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.spi.KafkaAdmin;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import picocli.CommandLine.ParameterException;

/**
 * One run of {@code sluice doctor}. A diagnosis from Kafka is converted to the server's JSON, so both are printed the
 * same way.
 */
final class DoctorRun {
    /**
     * The pattern of a server subscription's group id: "sluice", the project, the subscription's id and its
     * incarnation.
     */
    static final String SERVER_GROUP = "sluice\\.%s\\.%s\\.[0-9a-f]{8}";

    private final String name;
    private final KafkaOptions kafka;
    private final ServerOptions server;
    private final Terminal terminal;

    DoctorRun(String name, KafkaOptions kafka, ServerOptions server) {
        this.name = name;
        this.kafka = kafka;
        this.server = server;
        terminal = Terminal.of(server.spec);
    }

    int run() {
        boolean viaServer = server.server != null
                || (!kafka.isGiven() && terminal.variable(ServerOptions.SERVER).isPresent());
        if (viaServer && kafka.isGiven()) {
            throw new ParameterException(server.spec.commandLine(), "Ask either Kafka or --server, not both");
        }
        JsonNode diagnosis = viaServer ? server.subscriptions().ask(name, "diagnose", null) : fromKafka();
        PrintWriter out = server.spec.commandLine().getOut();
        if (server.json) {
            out.println(diagnosis.toPrettyString());
        } else {
            print(diagnosis, out);
        }
        return diagnosis.path("needsAction").asBoolean() ? ExitStatus.NEEDS_ACTION : ExitStatus.OK;
    }

    private void print(JsonNode diagnosis, PrintWriter out) {
        String verdict = diagnosis.path("needsAction").asBoolean() ? "needs action" : "is healthy";
        out.printf(
                Locale.ROOT,
                "%s %s. Unacked messages: %,d.%n",
                name,
                verdict,
                diagnosis.path("backlog").asLong());
        long minutes = Duration.parse("PT" + diagnosis.path("oldestUnackedAge").asText("0s"))
                .toMinutes();
        if (minutes > 1) {
            out.printf(Locale.ROOT, "The oldest is %,d minutes old.%n", minutes);
        }
        if (diagnosis.has("problem")) {
            out.printf("%n! %s%n", JsonTables.plain(diagnosis.path("problem").asText()));
        }
        for (JsonNode finding : diagnosis.path("findings")) {
            out.printf(
                    "%n%s %s%n  %s%n",
                    finding.path("needsAction").asBoolean() ? "!" : "-",
                    JsonTables.plain(finding.path("what").asText()),
                    finding.path("advice").asText());
        }
    }

    private JsonNode fromKafka() {
        Map<String, Object> settings = kafka.settings();
        String group = KafkaQueries.run(settings, terminal, this::group);
        Diagnosis diagnosis = Sluice.subscription(group).kafka(settings).diagnose();
        if (diagnosis.members() == 0 && diagnosis.backlog() > 0) {
            terminal.note("Its group has no member, so unless it runs standalone nothing is taking its messages.");
        }
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .put("backlog", String.valueOf(diagnosis.backlog()))
                .put("needsAction", diagnosis.needsAction());
        diagnosis
                .oldestUnacked()
                .ifPresent(oldest -> json.put(
                        "oldestUnackedAge",
                        Duration.between(oldest, Instant.now()).toSeconds() + "s"));
        ArrayNode findings = json.putArray("findings");
        diagnosis
                .findings()
                .forEach(finding -> findings.addObject()
                        .put("kind", finding.kind().name())
                        .put("what", finding.what())
                        .put("advice", finding.advice())
                        .put("needsAction", finding.kind().needsAction()));
        return json;
    }

    /** The group of that name, or else that of the server subscription of that name. */
    private String group(KafkaAdmin admin) {
        if (KafkaQueries.hasCommits(admin, name)) {
            return name;
        }
        String[] parts = server.context().fullName("subscriptions", name).split("/", 4);
        List<String> groups = parts.length < 4
                ? List.of()
                : KafkaQueries.groups(admin).stream()
                        .filter(Pattern.compile(
                                        SERVER_GROUP.formatted(Pattern.quote(parts[1]), Pattern.quote(parts[3])))
                                .asMatchPredicate())
                        .toList();
        if (groups.size() > 1) {
            throw new CommandFailure("Several server subscriptions have had that name. Ask the server, with --server.");
        }
        return groups.isEmpty() ? name : groups.get(0);
    }
}
