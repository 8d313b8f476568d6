package dev.sluice.cli.settings;

import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.TextFile;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.schema.FailsafeSchema;

/** A file of settings, whose values may refer to variables and to other files. */
public record YamlFile(Path path, Map<String, String> environment) {
    private static final Pattern REFERENCE = Pattern.compile("\\$\\$\\{|\\$\\{(?:(\\w+)}|file:([^}]+)})?");

    /** The file's root node, or empty if the file has none. Every scalar stays the text that was written. */
    public Optional<YamlSection> read() {
        var settings = LoadSettings.builder().setSchema(new FailsafeSchema()).build();
        try (InputStream in = Files.newInputStream(path)) {
            return new Compose(settings)
                    .composeInputStream(in)
                    .map(root -> new YamlSection(this, "the file", place(root.getStartMark()), root));
        } catch (IOException e) {
            throw CommandFailure.cannotRead(path, e);
        } catch (MarkedYamlEngineException e) {
            throw malformed(e);
        } catch (YamlEngineException e) {
            throw e.getCause() instanceof IOException cause
                    ? CommandFailure.cannotRead(path, cause)
                    : new InvalidSettingException(path.toString(), "not YAML: " + e.getMessage());
        }
    }

    // The parser's message could reveal a secret: it quotes the line, and may end in a value that it took for an alias
    // or a tag.
    private InvalidSettingException malformed(MarkedYamlEngineException e) {
        String problem = e.getProblem().replaceFirst("(?s)(alias|handle) .*", "$1. Put the value in quotes");
        String start = e.getContextMark()
                .filter(context -> !place(Optional.of(context)).equals(place(e.getProblemMark())))
                .map(context -> " (" + e.getContext() + " from line " + (context.getLine() + 1) + ")")
                .orElse("");
        return new InvalidSettingException(place(e.getProblemMark()), "not YAML: " + problem + start);
    }

    String place(Optional<Mark> mark) {
        return path + mark.map(at -> " line " + (at.getLine() + 1)).orElse("");
    }

    /** Resolves a path against this file's folder, so that it does not depend on where the server is started. */
    Path resolve(String other) {
        return path.resolveSibling(other);
    }

    SettingValue expand(String written, String place) {
        String text = REFERENCE.matcher(written).replaceAll(found -> Matcher.quoteReplacement(lookUp(found, place)));
        return new SettingValue(text, written, place);
    }

    private String lookUp(MatchResult reference, String place) {
        String variable = reference.group(1);
        if (variable != null) {
            return Optional.ofNullable(environment.get(variable))
                    .filter(value -> !value.isEmpty())
                    .orElseThrow(() -> new InvalidSettingException(
                            place, "the variable " + variable + " is not set, or is empty"));
        }
        if (reference.group(2) != null) {
            try {
                return TextFile.read(resolve(reference.group(2))).strip();
            } catch (CommandFailure e) {
                throw new InvalidSettingException(place, CommandFailure.describe(e));
            }
        }
        if (reference.group().equals("$${")) {
            return "${";
        }
        throw new InvalidSettingException(
                place, "a reference is ${VARIABLE} or ${file:PATH}. For those two characters write $${");
    }
}
