package dev.sluice.cli.publish;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The options that say how {@code publish} makes a message of a line. */
final class FormatOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec spec;

    @Option(
            names = "--key",
            paramLabel = "FIELD",
            description = "Read JSON Lines, and key each by this field; /customer/id names a nested one."
                    + " Messages with the same key keep their order.")
    @Nullable
    String key;

    @Option(
            names = {"-K", "--key-separator"},
            paramLabel = "TEXT",
            description = "Read a key, this separator and a value from each line. \\t is a tab.")
    @Nullable
    String separator;

    @Option(names = "--json", description = "Read what consume --json wrote: each message's key, value and headers.")
    boolean json;

    @Option(
            names = {"-H", "--header"},
            paramLabel = "NAME=VALUE",
            description = "Add this header to every message. May be repeated.")
    List<String> headers = new ArrayList<>();

    LineFormat format() {
        return headers.isEmpty()
                ? lineFormat()
                : new AddedHeadersFormat(
                        lineFormat(), headers.stream().map(this::header).toList());
    }

    private LineFormat lineFormat() {
        if (Stream.of(key != null, separator != null, json)
                        .filter(given -> given)
                        .count()
                > 1) {
            throw misuse("Give only one of --key, --key-separator and --json");
        }
        if (separator != null) {
            if (separator.isEmpty() || separator.contains("\n")) {
                throw misuse("--key-separator must be some text within a line, such as : or \\t");
            }
            return new SeparatedKeyFormat(separator);
        }
        if (key != null) {
            return new JsonKeyExtractor(key);
        }
        return json ? new MessageJsonFormat() : LineFormat.VALUE;
    }

    private Map.Entry<String, String> header(String text) {
        int equals = text.indexOf('=');
        if (equals < 1) {
            throw misuse("--header takes NAME=VALUE, not '" + text + "'");
        }
        return Map.entry(text.substring(0, equals), text.substring(equals + 1));
    }

    private ParameterException misuse(String problem) {
        return new ParameterException(spec.commandLine(), problem);
    }
}
