package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.Schema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Sends the values in {@code export-values} to real databases. Each line there has a column's type, the field's type if the
 * topic has a schema, a value, and what the database then holds or, after a "!", a part of the reason for refusing it.
 */
class ExportValuesTest {
    private static ExportServer exports;
    private static Pubsub pubsub;

    private final String table = Pubsub.unique("t").replace('-', '_');

    /** @param value empty to leave the field out */
    private record Case(String column, String field, String value, String expected) {}

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        exports = new ExportServer(folder);
        pubsub = exports.pubsub;
        exports.sql("pg", """
                CREATE DOMAIN price AS numeric(10, 2); CREATE DOMAIN net_price AS price; CREATE DOMAIN prices AS price[];
                CREATE DOMAIN rated AS int DEFAULT 3; CREATE TYPE mood AS ENUM ('calm', 'busy')""");
    }

    @AfterAll
    static void stop() throws Exception {
        exports.stop();
    }

    /** A table is written to with COPY, and a view with INSERT. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void postgresKeepsAJsonValueOrItIsRefused(boolean view) throws Exception {
        sendJson("pg", view, cases("json-pg"));
    }

    @Test
    void sqliteKeepsAJsonValueOrItIsRefused() throws Exception {
        sendJson("sqlite", false, cases("json-sqlite"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"pg", "sqlite"})
    void anAvroValueIsKeptOrRefused(String dataset) throws Exception {
        List<Case> cases = cases("avro-" + dataset);
        String fields = each(
                cases,
                ",",
                i -> "{'name':'c" + i + "','type':['null'," + cases.get(i).field() + "]}");
        String schema = "{'type':'record','name':'R','fields':[{'name':'n','type':'int'}," + fields + "]}";
        send(
                dataset,
                false,
                exports.topic(Schema.Type.AVRO, schema.replace('\'', '"'), Encoding.JSON),
                config -> config.setUseTopicSchema(true),
                cases,
                n -> ","
                        + each(
                                cases,
                                ",",
                                i -> "\"c" + i + "\":" + (i == n ? cases.get(i).value() : "null")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"pg", "sqlite"})
    void aProtobufValueIsKeptOrRefused(String dataset) throws Exception {
        List<Case> cases = cases("protobuf-" + dataset);
        String schema = "syntax = \"proto3\"; message R { enum Kind { RETAIL = 0; TRADE = 5; }"
                + " message Part { Kind kind = 1; double weight = 2; } int32 n = 1; "
                + each(cases, " ", i -> cases.get(i).field() + " c" + i + " = " + (i + 2) + ";") + " }";
        send(
                dataset,
                false,
                exports.topic(Schema.Type.PROTOCOL_BUFFER, schema, Encoding.JSON),
                config -> config.setUseTopicSchema(true),
                cases,
                n -> member(cases, n));
    }

    private void sendJson(String dataset, boolean view, List<Case> cases) throws Exception {
        send(dataset, view, pubsub.topic(), config -> config.setUseTableSchema(true), cases, n -> member(cases, n));
    }

    private static String member(List<Case> cases, int n) {
        return cases.get(n).value().isEmpty()
                ? ""
                : ",\"c" + n + "\":" + cases.get(n).value();
    }

    /** Each case has a column and a message of its own. */
    private void send(
            String dataset,
            boolean view,
            String topic,
            UnaryOperator<BigQueryConfig.Builder> config,
            List<Case> cases,
            IntFunction<String> members)
            throws Exception {
        exports.sql(
                dataset,
                "CREATE TABLE " + table + " (n INT, "
                        + each(cases, ", ", i -> "c" + i + " " + cases.get(i).column()) + ")");
        exports.sql(dataset, "CREATE VIEW " + table + "_view AS SELECT * FROM " + table);
        String dead = pubsub.topic();
        String letters = pubsub.subscription(dead);
        String name = pubsub.subscription(
                topic,
                s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(dead))
                        .setBigqueryConfig(config.apply(ExportServer.to(dataset, view ? table + "_view" : table))));
        pubsub.publish(
                topic,
                IntStream.range(0, cases.size())
                        .mapToObj(n -> Pubsub.message("{\"n\":" + n + members.apply(n) + "}")
                                .putAttributes("n", "" + n)
                                .build())
                        .toList());

        Map<Integer, String> outcomes = new HashMap<>();
        for (ReceivedMessage letter : pubsub.pull(letters, exports.awaitSettled(name, cases.size()))) {
            PubsubMessage message = letter.getMessage();
            outcomes.put(
                    Integer.valueOf(message.getAttributesOrThrow("n")),
                    "!" + message.getAttributesOrThrow("CloudPubSubDeadLetterSourceDeliveryErrorMessage"));
        }
        String shown = dataset.equals("pg") ? "coalesce(c%1$d::text, 'NULL')" : "quote(c%1$d)";
        String chosen = each(cases, " ", i -> ("WHEN %1$d THEN " + shown).formatted(i));
        for (String row : exports.sql(dataset, "SELECT n || ' ' || CASE n " + chosen + " END FROM " + table)) {
            String[] parts = row.split(" ", 2);
            outcomes.merge(Integer.valueOf(parts[0]), parts[1], (first, second) -> "twice");
        }
        assertThat(IntStream.range(0, cases.size())
                        .filter(n -> !matches(
                                outcomes.getOrDefault(n, "lost"), cases.get(n).expected()))
                        .mapToObj(n -> cases.get(n) + " gave " + outcomes.get(n))
                        .collect(Collectors.joining("\n")))
                .isEmpty();
    }

    private static boolean matches(String outcome, String expected) {
        return expected.startsWith("!")
                ? outcome.startsWith("!") && outcome.contains(expected.substring(1))
                : outcome.equals(expected);
    }

    private static List<Case> cases(String name) throws IOException {
        return Files.readAllLines(Path.of("src/test/resources/export-values", name + ".txt")).stream()
                .filter(line -> !line.isBlank())
                .map(line -> Splitter.on('|').trimResults().splitToList(line))
                .map(parts ->
                        new Case(parts.get(0), parts.get(1), parts.get(parts.size() - 2), parts.get(parts.size() - 1)))
                .toList();
    }

    private static String each(List<Case> cases, String separator, IntFunction<String> part) {
        return IntStream.range(0, cases.size()).mapToObj(part).collect(Collectors.joining(separator));
    }
}
