package dev.sluice.cli.admin;

import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of a command that calls a running server. */
final class ServerOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec spec;

    @Option(
            names = "--server",
            paramLabel = "HOST:PORT",
            defaultValue = "${env:PUBSUB_EMULATOR_HOST:-localhost:8085}",
            description = "The server (default: PUBSUB_EMULATOR_HOST, or localhost:8085).")
    String server = "";

    @Option(
            names = "--project",
            paramLabel = "ID",
            defaultValue = "${env:PUBSUB_PROJECT_ID:-local}",
            description = "The project of names that are not in full (default: PUBSUB_PROJECT_ID, or local).")
    String project = "";

    @Option(names = "--json", description = "Print the API's JSON.")
    boolean json;

    Resources topics() {
        return new Resources(this, "topic");
    }

    Resources subscriptions() {
        return new Resources(this, "subscription");
    }

    Resources schemas() {
        return new Resources(this, "schema");
    }

    /** {@code projects/PROJECT/COLLECTION/ID}, from an id or a name that is in full already. */
    String fullName(String collection, String name) {
        return name.startsWith("projects/") ? name : prefix(collection) + name;
    }

    String prefix(String collection) {
        return "projects/" + project + "/" + collection + "/";
    }
}
