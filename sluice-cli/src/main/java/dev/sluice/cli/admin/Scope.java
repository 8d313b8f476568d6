package dev.sluice.cli.admin;

import picocli.CommandLine;
import picocli.CommandLine.ParameterException;

/** What a resource's settings are read against: the project of short names, and the options that were given. */
public record Scope(String project, CommandLine commandLine) {
    /** {@code projects/PROJECT/COLLECTION/ID}, from an id or a name that is in full already. */
    public String fullName(String collection, String name) {
        return name.startsWith("projects/") ? name : prefix(collection) + name;
    }

    String prefix(String collection) {
        return "projects/" + project + "/" + collection + "/";
    }

    boolean has(String option) {
        return commandLine.getParseResult().hasMatchedOption(option);
    }

    ParameterException misuse(String problem) {
        return new ParameterException(commandLine, problem);
    }
}
