package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.cli.terminal.Terminal;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Prints JSON as tables for people to read. */
final class JsonTables {
    private JsonTables() {}

    static void flatten(String path, JsonNode value, List<List<String>> rows) {
        if (value.isObject()) {
            value.properties()
                    .forEach(field -> flatten(
                            path.isEmpty() ? field.getKey() : path + "." + field.getKey(), field.getValue(), rows));
        } else {
            rows.add(List.of(path, text(path, value)));
        }
    }

    /** @param prefixOf gives, for a collection, the prefix to leave out of its resources' names */
    static String cell(String pointer, JsonNode value, UnaryOperator<String> prefixOf) {
        if (value.isObject()) {
            List<List<String>> entries = new ArrayList<>();
            flatten("", value, entries);
            return String.join(
                    ",", entries.stream().map(entry -> String.join("=", entry)).toList());
        }
        String text = value.isMissingNode() ? "-" : text(pointer, value);
        return Stream.of("topics", "subscriptions", "schemas")
                .map(prefixOf)
                .filter(text::startsWith)
                .map(prefix -> text.substring(prefix.length()))
                .findFirst()
                .orElse(text);
    }

    private static String text(String path, JsonNode value) {
        if (value.isBoolean()) {
            return value.asBoolean() ? "yes" : "no";
        }
        if (path.endsWith("/summary/health")) {
            return word(value);
        }
        if (path.endsWith("Seconds")) {
            return value.asText() + "s";
        }
        if (path.matches(".*(Duration|Backoff|\\.ttl)") && value.asText().matches("\\d+s")) {
            return inLargestUnit(Duration.parse("PT" + value.asText()));
        }
        return Terminal.plain(value.asText());
    }

    /** Spells a value such as NEEDS_ACTION for people. */
    static String word(JsonNode constant) {
        return constant.asText().toLowerCase(Locale.ROOT).replace('_', ' ');
    }

    private static String inLargestUnit(Duration duration) {
        if (duration.isZero() || duration.toSecondsPart() != 0) {
            return duration.toSeconds() + "s";
        }
        if (duration.toMinutesPart() != 0) {
            return duration.toMinutes() + "m";
        }
        return duration.toHoursPart() != 0 ? duration.toHours() + "h" : duration.toDays() + "d";
    }

    static void print(List<List<String>> rows, PrintWriter out) {
        int[] widths = new int[rows.get(0).size()];
        for (List<String> row : rows) {
            for (int i = 0; i < widths.length; i++) {
                widths[i] = Math.max(widths[i], row.get(i).length());
            }
        }
        for (List<String> row : rows) {
            StringBuilder line = new StringBuilder();
            for (int i = 0; i < widths.length; i++) {
                line.append(row.get(i)).append(" ".repeat(widths[i] - row.get(i).length() + 2));
            }
            out.println(line.toString().stripTrailing());
        }
    }
}
