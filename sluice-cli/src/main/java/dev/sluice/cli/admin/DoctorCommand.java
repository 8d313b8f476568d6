package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.terminal.ExitStatus;
import dev.sluice.cli.terminal.Terminal;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "doctor",
        description = {
            "Say what is wrong with a subscription, and what to change.",
            "It asks Kafka, or with --server a server, which also knows the subscription's own retention and the state"
                    + " of its push or export. The exit status is 3 if action is needed."
        },
        sortOptions = false,
        footerHeading = "%nExamples:%n",
        footer = {"  sluice doctor billing", "  sluice doctor billing --server localhost:8085 --json"})
public final class DoctorCommand implements Callable<Integer> {
    @Parameters(paramLabel = "SUBSCRIPTION", description = "A library subscription's name, or a server subscription's.")
    String name = "";

    @Mixin
    KafkaOptions kafka;

    @Mixin
    ServerOptions server;

    @Override
    public Integer call() {
        boolean knowsServer = server.server != null
                || Terminal.of(server.spec).variable(ServerOptions.SERVER).isPresent();
        try (SubscriptionClient client =
                knowsServer ? SubscriptionClient.of(name, kafka, server) : new KafkaSubscription(name, kafka, server)) {
            JsonNode diagnosis = client.diagnose();
            server.print(diagnosis, out -> new StatusPrinter(out).diagnosis(name, diagnosis));
            return diagnosis.path("needsAction").asBoolean() ? ExitStatus.NEEDS_ACTION : ExitStatus.OK;
        }
    }
}
