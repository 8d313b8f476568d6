package dev.sluice.cli.settings;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;

/**
 * Collects the values of an object's options from several sources, each of which overrides the earlier ones. The option
 * {@code --drain-timeout} is the YAML key {@code drain-timeout} and the variable {@code SLUICE_DRAIN_TIMEOUT}. A
 * repeatable {@code NAME=VALUE} option is a YAML mapping under the plural of its name, and is overridden one entry at a
 * time.
 */
public final class LayeredSettings {
    private final CommandLine parser;
    private final Map<String, SettingValue> values = new LinkedHashMap<>();
    private final Map<String, Map<String, SettingValue>> mappings = new LinkedHashMap<>();
    private Function<String, InvalidSettingException> refuseWhole = problem -> new InvalidSettingException("", problem);

    /** @param target an object with picocli's annotations */
    public LayeredSettings(Object target) {
        parser = new CommandLine(target).setExpandAtFiles(false).setCaseInsensitiveEnumValuesAllowed(true);
    }

    /**
     * Adds the section's values, and returns all its entries. It refuses a key that is neither an option nor one of the
     * others.
     */
    public Map<String, YamlSection> addSection(YamlSection section, List<String> others) {
        refuseWhole = section::refuse;
        Map<String, YamlSection> entries =
                section.entries(Stream.concat(options().stream().map(LayeredSettings::key), others.stream())
                        .toList());
        for (OptionSpec option : options()) {
            YamlSection entry = entries.get(key(option));
            if (option.required()) {
                values.put(option.longestName(), section.require(key(option)));
            } else if (entry != null && option.typeInfo().isMap()) {
                entry.entries()
                        .forEach((name, item) -> mapping(option.longestName()).put(name, item.value()));
            } else if (entry != null) {
                values.put(option.longestName(), option.type() == Path.class ? entry.path() : entry.value());
            }
        }
        return entries;
    }

    public void addEnvironment(Map<String, String> environment) {
        for (OptionSpec option : options()) {
            String variable =
                    "SLUICE" + option.longestName().replaceAll("-+", "_").toUpperCase(Locale.ROOT);
            String text = environment.getOrDefault(variable, "");
            // Kubernetes sets SLUICE_PORT=tcp://... in every pod beside a service named sluice.
            if (!text.isEmpty() && !text.startsWith("tcp://")) {
                add(option, text, variable);
            }
        }
    }

    public void addFlags(ParseResult flags) {
        for (OptionSpec option : options()) {
            OptionSpec given = flags.matchedOption(option.longestName());
            if (given != null && given.typeInfo().isBoolean()) {
                add(option, String.valueOf(given.<Boolean>getValue()), "");
            } else if (given != null) {
                given.originalStringValues().forEach(text -> add(option, text, ""));
            }
        }
    }

    private void add(OptionSpec option, String text, String place) {
        String[] entry = text.split("=", 2);
        if (!option.typeInfo().isMap()) {
            values.put(option.longestName(), new SettingValue(text, text, place));
        } else if (entry.length == 2) {
            mapping(option.longestName()).put(entry[0], new SettingValue(entry[1], entry[1], place));
        } else {
            throw new InvalidSettingException(place, option.longestName() + " must be " + option.paramLabel());
        }
    }

    /** Converts each option's winning value, and sets the object's fields. */
    public CommandLine fill() {
        List<String> arguments = new ArrayList<>();
        values.forEach((option, value) -> {
            if (parser.getCommandSpec().findOption(option).type() == Path.class
                    && value.text().contains("\n")) {
                throw value.refuse(option + " must name a file, not hold what is in it");
            }
            arguments.add(option + "=" + value.text());
        });
        try {
            parser.parseArgs(arguments.toArray(String[]::new));
        } catch (ParameterException e) {
            throw refuse(e);
        }
        // Mappings hold secrets, and picocli would look for quotes and separators in them.
        mappings.forEach((option, entries) -> {
            Map<String, String> texts = new LinkedHashMap<>();
            entries.forEach((name, value) -> texts.put(name, value.text()));
            parser.getCommandSpec().findOption(option).setValue(texts);
        });
        return parser;
    }

    public Optional<SettingValue> value(String option) {
        return Optional.ofNullable(values.get(option));
    }

    /** The entries of an option that takes {@code NAME=VALUE}. */
    public Map<String, SettingValue> mapping(String option) {
        return mappings.computeIfAbsent(option, unused -> new LinkedHashMap<>());
    }

    /**
     * Reports the problem at the option that the setting names, in any spelling: both {@code maxAttempts} and {@code
     * dead_letter_policy.max_delivery_attempts} name {@code --max-attempts}. The message then shows the option in place
     * of the setting. If no such option was given, it reports the problem at the section.
     */
    public InvalidSettingException refuse(String setting, String problem) {
        String lower = setting.toLowerCase(Locale.ROOT);
        return values.entrySet().stream()
                .filter(given -> Stream.of(given.getKey().split("-+")).allMatch(lower::contains))
                .max(Comparator.comparingInt(given -> given.getKey().length()))
                .map(given -> given.getValue()
                        .refuse(problem.replaceFirst(Pattern.quote(setting), Matcher.quoteReplacement(given.getKey()))))
                .orElseGet(() -> refuse(problem));
    }

    /** Reports the problem at the option that picocli blames, if it blames one. */
    public InvalidSettingException refuse(ParameterException failure) {
        String problem = String.valueOf(failure.getMessage()).replaceFirst("^Invalid value for option '(.*?)'", "$1");
        return failure.getArgSpec() instanceof OptionSpec option
                ? refuse(option.longestName(), problem)
                : refuse(problem);
    }

    /** Reports a problem of the section as a whole. */
    public InvalidSettingException refuse(String problem) {
        return refuseWhole.apply(problem);
    }

    /**
     * A line for each setting that was given, and where. References to variables and files are not expanded, and
     * mappings show only their names.
     */
    public List<String> describe() {
        List<String> lines = new ArrayList<>();
        values.forEach((option, value) -> lines.add(option.substring(2) + ": " + value.written() + origin(value)));
        mappings.forEach((option, entries) ->
                entries.forEach((name, value) -> lines.add(option.substring(2) + " " + name + origin(value))));
        return lines;
    }

    private static String origin(SettingValue value) {
        return " (" + (value.place().isEmpty() ? "flag" : value.place()) + ")";
    }

    private List<OptionSpec> options() {
        return parser.getCommandSpec().options();
    }

    private static String key(OptionSpec option) {
        return option.longestName().substring(2) + (option.typeInfo().isMap() ? "s" : "");
    }
}
