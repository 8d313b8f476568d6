package dev.sluice.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.cli.terminal.ExitStatus;
import dev.sluice.cli.terminal.Terminal;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;

/** Prints a list of dead letters, or what a redrive did. */
final class DeadLetterPrinter {
    private static final int CELL = 48;

    private final ServerOptions options;

    DeadLetterPrinter(ServerOptions options) {
        this.options = options;
    }

    void list(JsonNode reply) {
        options.print(reply, out -> {
            List<List<String>> rows = new ArrayList<>();
            rows.add(List.of("ID", "STATE", "SINCE", "ATTEMPTS", "KEY", "DATA", "ERROR"));
            reply.path("letters").forEach(letter -> rows.add(row(letter)));
            JsonTables.print(rows, out);
            Terminal.of(options.spec)
                    .note(reply.path("total").asLong() + " in all, "
                            + reply.path("waiting").asLong() + " waiting.");
        });
    }

    private static List<String> row(JsonNode letter) {
        JsonNode message = letter.at("/preview/message");
        return List.of(
                letter.path("id").asText(),
                JsonTables.word(letter.path("state")),
                message.path("publishTime").asText().replaceFirst("\\.\\d+", ""),
                letter.path("attempts").asText("0"),
                cell(message.path("orderingKey").asText("-")),
                cell(new String(Base64.getDecoder().decode(message.path("data").asText()), UTF_8)),
                Terminal.plain(letter.path("error").asText()));
    }

    private static String cell(String text) {
        return Terminal.plain(text.length() > CELL ? text.substring(0, CELL - 3) + "..." : text);
    }

    /** Returns the exit status, which is a failure if one of the named letters was not redriven. */
    int redrive(String name, int named, JsonNode reply) {
        int sent = reply.path("sent").asInt();
        int skipped = reply.path("skipped").asInt();
        int gone = reply.path("gone").asInt();
        options.print(reply, out -> out.println("Sent " + sent + " again to " + name + "."));
        note(skipped, "Skipped %d that had been sent before, or may have been. --again sends such letters.");
        note(
                gone,
                "%d could not be sent, because the original has left retention. The letter still holds its content.");
        note(named - sent - skipped - gone, "%d of the ids name no letter of this subscription.");
        return gone > 0 || sent < named ? ExitStatus.FAILED : ExitStatus.OK;
    }

    private void note(int count, String text) {
        if (count > 0) {
            Terminal.of(options.spec).note(text.replace("%d", String.valueOf(count)));
        }
    }
}
