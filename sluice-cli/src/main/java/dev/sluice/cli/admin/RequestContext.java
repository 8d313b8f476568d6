package dev.sluice.cli.admin;

import picocli.CommandLine;
import picocli.CommandLine.ParameterException;

/**
 * What is needed to turn options into a request: the project that short names belong to, and the parsed command line.
 */
public record RequestContext(String project, CommandLine commandLine) {
    /** {@code projects/PROJECT/COLLECTION/ID}, from an id or from a name that is already complete. */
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

    /** Blames one option, so that a settings file can show its line.  */
    ParameterException misuse(String option, String problem) {
        return new ParameterException(
                commandLine, problem, commandLine.getCommandSpec().findOption(option), "");
    }
}
