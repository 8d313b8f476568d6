package dev.sluice.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.DeadLetter;
import dev.sluice.DeadLetterQueue;
import dev.sluice.Sluice;
import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.kafka.KafkaQueries;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.ExitStatus;
import dev.sluice.cli.terminal.Terminal;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ParameterException;

/**
 * Lists and redrives one subscription's dead letters, through a server or directly in Kafka. Results from Kafka are
 * converted to the server's JSON, so both are printed the same way.
 */
final class DeadLetterClient {
    private static final int CELL = 48;

    private final String name;
    private final ServerOptions server;
    private final PrintWriter out;

    /** Null for a server subscription. */
    private final @Nullable DeadLetterQueue queue;

    DeadLetterClient(String name, @Nullable String topic, KafkaOptions kafka, ServerOptions server) {
        this.name = name;
        this.server = server;
        out = server.spec.commandLine().getOut();
        if (topic == null && kafka.isGiven()) {
            throw new ParameterException(
                    server.spec.commandLine(), "On Kafka, name the dead-letter topic with --topic");
        }
        if (topic != null && name.matches(DoctorRun.SERVER_GROUP.formatted(".+", ".+"))) {
            throw new CommandFailure("That group is a server's. Give the subscription's name, without --topic.");
        }
        queue = topic == null ? null : queue(name, topic, kafka.settings(), Terminal.of(server.spec));
    }

    private static DeadLetterQueue queue(String name, String topic, Map<String, Object> settings, Terminal terminal) {
        DeadLetterQueue queue = Sluice.subscription(name).kafka(settings).deadLetters(topic);
        try {
            if (KafkaQueries.run(
                    settings,
                    terminal,
                    admin -> KafkaQueries.hasCommits(admin, name)
                            || KafkaQueries.groups(admin).contains(name))) {
                return queue;
            }
        } catch (GroupAuthorizationException mayOnlyReadLetters) {
            return queue;
        }
        // Dead letters remain after their group has expired or was deleted.
        AtomicBoolean any = new AtomicBoolean();
        queue.forEach(letter -> any.set(true));
        if (!any.get()) {
            throw new CommandFailure(
                    "Kafka knows no subscription '" + name + "', and " + topic + " has no letter of one of that name");
        }
        return queue;
    }

    void list(int limit) {
        JsonNode reply = queue == null
                ? server.subscriptions().ask(name, "deadLetters", "limit=" + limit)
                : newest(queue, limit);
        if (server.json) {
            out.println(reply.toPrettyString());
            return;
        }
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("ID", "STATE", "SINCE", "ATTEMPTS", "KEY", "DATA", "ERROR"));
        for (JsonNode letter : reply.path("letters")) {
            JsonNode message = letter.at("/preview/message");
            rows.add(List.of(
                    letter.path("id").asText(),
                    letter.path("state").asText().toLowerCase(Locale.ROOT).replace('_', ' '),
                    message.path("publishTime").asText().replaceFirst("\\.\\d+", ""),
                    letter.path("attempts").asText("0"),
                    cell(message.path("orderingKey").asText("-")),
                    cell(new String(
                            Base64.getDecoder().decode(message.path("data").asText()), UTF_8)),
                    JsonTables.plain(letter.path("error").asText())));
        }
        JsonTables.print(rows, out);
        Terminal.of(server.spec)
                .note(reply.path("total").asLong() + " in all, "
                        + reply.path("waiting").asLong() + " waiting.");
    }

    private static String cell(String text) {
        return JsonTables.plain(text.length() > CELL ? text.substring(0, CELL - 3) + "..." : text);
    }

    private static JsonNode newest(DeadLetterQueue queue, int limit) {
        Comparator<DeadLetter> oldestFirst = Comparator.comparingLong(
                        (DeadLetter letter) -> letter.record().timestamp())
                .thenComparingLong(letter -> letter.record().offset());
        PriorityQueue<DeadLetter> newest = new PriorityQueue<>(oldestFirst);
        ObjectNode reply = JsonNodeFactory.instance.objectNode();
        queue.forEach(letter -> {
            increment(reply, "total");
            if (letter.state() == DeadLetter.State.WAITING) {
                increment(reply, "waiting");
            }
            newest.add(letter);
            if (newest.size() > limit) {
                newest.remove();
            }
        });
        newest.stream()
                .sorted(oldestFirst.reversed())
                .forEach(letter -> describe(letter, reply.withArray("letters").addObject()));
        return reply;
    }

    private static void increment(ObjectNode counts, String name) {
        counts.put(name, String.valueOf(counts.path(name).asLong() + 1));
    }

    private static void describe(DeadLetter letter, ObjectNode json) {
        ObjectNode message = json.put("id", letter.id())
                .put("state", letter.state().name())
                .put("attempts", letter.attempts())
                .put("error", letter.error())
                .putObject("preview")
                .put("partition", letter.partition().partition())
                .put("offset", String.valueOf(letter.offset()))
                .putObject("message")
                .put(
                        "publishTime",
                        Instant.ofEpochMilli(letter.record().timestamp()).toString());
        if (letter.record().key() != null) {
            message.put("orderingKey", new String(letter.record().key(), UTF_8));
        }
        if (letter.record().value() != null) {
            message.put("data", letter.record().value());
        }
    }

    /** Redrives the named dead letters, or all of them if none is named. It fails if a named one was not redriven. */
    int redrive(List<String> named, boolean again) {
        Set<String> ids = Set.copyOf(named);
        JsonNode reply = queue == null
                ? server.subscriptions().post(name, "redrive", Map.of("ids", ids, "all", ids.isEmpty(), "again", again))
                : redrive(queue, letter -> ids.isEmpty() || ids.contains(letter.id()), again);
        int sent = reply.path("sent").asInt();
        int skipped = reply.path("skipped").asInt();
        int gone = reply.path("gone").asInt();
        out.println(server.json ? reply.toPrettyString() : "Sent " + sent + " again to " + name + ".");
        note(skipped, "Skipped %d that had been sent before, or may have been. --again sends such letters.");
        note(
                gone,
                "%d could not be sent, because the original has left retention. The letter still holds its content.");
        note(ids.size() - sent - skipped - gone, "%d of the ids name no letter of this subscription.");
        return gone > 0 || sent < ids.size() ? ExitStatus.FAILED : ExitStatus.OK;
    }

    private static JsonNode redrive(DeadLetterQueue queue, Predicate<DeadLetter> chosen, boolean again) {
        DeadLetterQueue.Outcome outcome = again ? queue.redriveAgain(chosen) : queue.redrive(chosen);
        return JsonNodeFactory.instance
                .objectNode()
                .put("sent", outcome.sent().size())
                .put("skipped", outcome.skipped().size())
                .put("gone", outcome.gone().size());
    }

    private void note(int count, String text) {
        if (count > 0) {
            Terminal.of(server.spec).note(text.replace("%d", String.valueOf(count)));
        }
    }
}
