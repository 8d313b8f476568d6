package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.cli.terminal.Terminal;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Prints the state of subscriptions for people. It reads the API's JSON, which leaves out zeros. */
final class StatusPrinter {
    private static final List<String> PARTITION_HEADINGS =
            List.of("PARTITION", "MEMBER", "BACKLOG", "KAFKA-LAG", "STUCK");
    private static final List<String> STUCK_HEADINGS =
            List.of("PARTITION", "OFFSET", "STUCK-KEY", "ATTEMPTS", "BACKLOG", "LAST-ERROR");

    private final PrintWriter out;

    StatusPrinter(PrintWriter out) {
        this.out = out;
    }

    void describe(ObjectNode subscription) {
        ObjectNode settings = subscription.deepCopy().without("status");
        JsonNode status = subscription.path("status");
        List<List<String>> rows = new ArrayList<>();
        JsonTables.flatten("", settings, rows);
        if (!settings.has("deadLetterPolicy") && status.has("deadLetterTopic")) {
            JsonTables.flatten("deadLetterTopic", status.path("deadLetterTopic"), rows);
        }
        rows.add(List.of("delivery", delivery(status)));
        rows.add(List.of("health", health(status) + (reason(status).isEmpty() ? "" : ": " + reason(status))));
        rows.add(List.of("backlog", hasBacklog(status) ? number(status, "backlog") : "unknown"));
        if (status.has("oldestUnackedAge")) {
            rows.add(List.of("oldestUnackedAge", age(status).toSeconds() + "s"));
        }
        JsonTables.print(rows, out);
        section(PARTITION_HEADINGS, partitions(status));
        section(STUCK_HEADINGS, stuckKeys(status));
    }

    void list(JsonNode subscriptions) {
        List<List<String>> rows = new ArrayList<>();
        List<List<String>> stuck = new ArrayList<>();
        List<String> reasons = new ArrayList<>();
        rows.add(join(List.of("SUBSCRIPTION", "HEALTH", "DELIVERY"), PARTITION_HEADINGS));
        for (JsonNode subscription : subscriptions) {
            String name = Terminal.plain(subscription.path("name").asText());
            JsonNode status = subscription.path("status");
            List<List<String>> partitions = partitions(status);
            if (partitions.isEmpty()) {
                rows.add(join(List.of(name, health(status), "-"), Collections.nCopies(PARTITION_HEADINGS.size(), "-")));
            }
            partitions.forEach(row -> rows.add(join(List.of(name, health(status), delivery(status)), row)));
            stuckKeys(status).forEach(row -> stuck.add(join(List.of(name), row)));
            if (status.has("problem") || partitions.isEmpty()) {
                reasons.add("! " + name + ": " + reason(status));
            }
        }
        JsonTables.print(rows, out);
        section(join(List.of("SUBSCRIPTION"), STUCK_HEADINGS), stuck);
        if (!reasons.isEmpty()) {
            out.println();
            reasons.forEach(out::println);
        }
    }

    void diagnosis(String name, JsonNode diagnosis) {
        String backlog = hasBacklog(diagnosis)
                ? String.format(Locale.ROOT, "%,d", diagnosis.path("backlog").asLong())
                : "unknown";
        out.printf("%s %s. Unacked messages: %s.%n", name, verdict(diagnosis), backlog);
        if (age(diagnosis).toMinutes() > 1) {
            out.printf(
                    Locale.ROOT,
                    "The oldest is %,d minutes old.%n",
                    age(diagnosis).toMinutes());
        }
        String problem = diagnosis.path("problem").asText();
        if (!problem.isEmpty()
                && !diagnosis.path("findings").findValuesAsText("what").contains(problem)) {
            out.printf("%n! %s%n", Terminal.plain(problem));
        }
        for (JsonNode finding : diagnosis.path("findings")) {
            out.printf(
                    "%n%s %s%n  %s%n",
                    finding.path("needsAction").asBoolean() ? "!" : "-",
                    Terminal.plain(finding.path("what").asText()),
                    Terminal.plain(finding.path("advice").asText()));
        }
    }

    private static String verdict(JsonNode diagnosis) {
        if (diagnosis.path("needsAction").asBoolean()) {
            return "needs action";
        }
        return diagnosis.at("/summary/health").asText().equals("NOTICE") ? "needs no action" : "is healthy";
    }

    /** A server leaves out both a zero and a backlog that it could not look up. Only its summary tells them apart. */
    private static boolean hasBacklog(JsonNode report) {
        return report.has("backlog") || report.path("summary").has("backlog");
    }

    private void section(List<String> headings, List<List<String>> rows) {
        if (!rows.isEmpty()) {
            out.println();
            JsonTables.print(join(List.of(headings), rows), out);
        }
    }

    private static List<List<String>> partitions(JsonNode status) {
        List<String> stuck =
                status.path("stuckKeys").valueStream().map(StatusPrinter::place).toList();
        return status.path("partitions")
                .valueStream()
                .map(partition -> List.of(
                        place(partition),
                        text(partition, "member"),
                        number(partition, "backlog"),
                        number(partition, "lag"),
                        String.valueOf(Collections.frequency(stuck, place(partition)))))
                .toList();
    }

    private static List<List<String>> stuckKeys(JsonNode status) {
        return status.path("stuckKeys")
                .valueStream()
                .map(key -> List.of(
                        place(key),
                        number(key, "offset"),
                        text(key, "key"),
                        number(key, "attempts"),
                        number(key, "backlog"),
                        text(key, "lastError")))
                .toList();
    }

    private static String delivery(JsonNode status) {
        return status.path("paused").asBoolean()
                ? "paused"
                : status.path("active").asBoolean() ? "running" : "stopped";
    }

    private static String health(JsonNode status) {
        return JsonTables.word(status.at("/summary/health"));
    }

    private static String reason(JsonNode status) {
        return Terminal.plain(status.at("/summary/reason").asText());
    }

    private static Duration age(JsonNode report) {
        return Duration.parse("PT" + report.path("oldestUnackedAge").asText("0s"));
    }

    private static String place(JsonNode row) {
        return text(row, "topic") + "-" + number(row, "partition");
    }

    private static String number(JsonNode row, String field) {
        return row.path(field).asText("0");
    }

    private static String text(JsonNode row, String field) {
        return row.path(field).asText().isEmpty()
                ? "-"
                : Terminal.plain(row.path(field).asText());
    }

    private static <T> List<T> join(List<T> first, List<T> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
