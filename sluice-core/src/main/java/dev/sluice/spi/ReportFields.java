package dev.sluice.spi;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.DeadLetter;
import dev.sluice.DeadLetterQueue;
import dev.sluice.Description;
import dev.sluice.Diagnosis;
import dev.sluice.Diagnosis.Finding;
import dev.sluice.Position;
import dev.sluice.SeekEffect;
import dev.sluice.Status;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Gives a subscription's state the field names of the server's API, so that the command and Actuator answer as a server does. */
public final class ReportFields {
    private ReportFields() {}

    /** Returns the fields of the API's {@code SubscriptionStatus} that Kafka alone can tell. */
    public static Map<String, Object> status(String name, Description description) {
        Map<String, Object> fields = totals(name, description);
        fields.put("active", description.running());
        fields.put("paused", description.paused());
        description.deadLetterTopic().ifPresent(topic -> fields.put("deadLetterTopic", topic));
        fields.put(
                "partitions",
                description.partitions().stream().map(ReportFields::partition).toList());
        fields.put(
                "stuckKeys",
                description.partitions().stream()
                        .flatMap(partition -> partition.stuckKeys().stream())
                        .map(ReportFields::stuckKey)
                        .toList());
        return fields;
    }

    /** Returns the status of a subscription that could not be described. */
    public static Map<String, Object> unknownStatus(String name, String reason) {
        return Map.of("summary", new TreeMap<>(Map.of("id", name, "health", "UNKNOWN", "reason", reason)));
    }

    /** Returns the fields of the API's {@code DiagnoseResponse}. */
    public static Map<String, Object> diagnosis(String name, Description description) {
        Map<String, Object> fields = totals(name, description);
        fields.put("needsAction", description.diagnosis().needsAction());
        fields.put(
                "findings",
                description.diagnosis().findings().stream()
                        .map(ReportFields::finding)
                        .toList());
        return fields;
    }

    private static Map<String, Object> totals(String name, Description description) {
        Diagnosis diagnosis = description.diagnosis();
        Optional<String> reason = diagnosis.findings().stream()
                .filter(finding -> finding.kind() != Diagnosis.Kind.OCCASIONAL_REPEAT)
                .map(Finding::what)
                .findFirst();
        Map<String, Object> summary = new LinkedHashMap<>();
        summary.put("id", name);
        summary.put(
                "topics",
                description.partitions().stream()
                        .map(partition -> partition.id().topic())
                        .distinct()
                        .toList());
        summary.put("health", diagnosis.needsAction() ? "NEEDS_ACTION" : reason.isPresent() ? "NOTICE" : "HEALTHY");
        reason.ifPresent(text -> summary.put("reason", text));

        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("summary", summary);
        reason.filter(text -> diagnosis.needsAction()).ifPresent(text -> fields.put("problem", text));
        fields.put("backlog", diagnosis.backlog());
        diagnosis
                .oldestUnacked()
                .map(oldest ->
                        Math.max(0, Duration.between(oldest, Instant.now()).toSeconds()))
                .ifPresent(seconds -> fields.put("oldestUnackedAge", seconds + "s"));
        return fields;
    }

    private static Map<String, Object> partition(Description.Partition partition) {
        Map<String, Object> fields = place(partition.id());
        partition.member().ifPresent(member -> fields.put("member", member));
        fields.put("backlog", partition.backlog());
        fields.put("lag", partition.lag());
        return fields;
    }

    private static Map<String, Object> stuckKey(Status.StuckKey key) {
        Map<String, Object> fields = place(key.partition());
        fields.put("offset", key.offset());
        fields.put("key", key.key());
        fields.put("attempts", key.attempts());
        fields.put("lastError", key.lastError());
        fields.put("backlog", key.backlog());
        fields.put("needsAction", key.needsAction());
        return fields;
    }

    private static Map<String, Object> finding(Finding finding) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("kind", finding.kind().name());
        fields.put("what", finding.what());
        fields.put("advice", finding.advice());
        fields.put("needsAction", finding.kind().needsAction());
        fields.put("facts", finding.facts());
        return fields;
    }

    /** Returns the fields of the API's {@code ListDeadLettersResponse}, in which each letter has its key, and its data if asked. */
    public static Map<String, Object> newestLetters(DeadLetterQueue queue, int limit, boolean withData) {
        Comparator<DeadLetter> oldestFirst = Comparator.comparingLong(
                        (DeadLetter letter) -> letter.record().timestamp())
                .thenComparingLong(letter -> letter.record().offset());
        PriorityQueue<DeadLetter> newest = new PriorityQueue<>(oldestFirst);
        Map<String, Long> counts = new TreeMap<>(Map.of("total", 0L, "waiting", 0L));
        queue.forEach(letter -> {
            counts.merge("total", 1L, Long::sum);
            if (letter.state() == DeadLetter.State.WAITING) {
                counts.merge("waiting", 1L, Long::sum);
            }
            newest.add(letter);
            if (newest.size() > limit) {
                newest.remove();
            }
        });
        Map<String, Object> fields = new LinkedHashMap<>(counts);
        fields.put(
                "letters",
                newest.stream()
                        .sorted(oldestFirst.reversed())
                        .map(letter -> letter(letter, withData))
                        .toList());
        return fields;
    }

    private static Map<String, Object> letter(DeadLetter letter, boolean withData) {
        ConsumerRecord<byte[], byte[]> record = letter.record();
        Map<String, Object> message = new LinkedHashMap<>();
        message.put("publishTime", Instant.ofEpochMilli(record.timestamp()).toString());
        if (record.key() != null) {
            message.put("orderingKey", new String(record.key(), UTF_8));
        }
        if (withData && record.value() != null) {
            message.put("data", Base64.getEncoder().encodeToString(record.value()));
        }
        Map<String, Object> preview = place(letter.partition());
        preview.put("offset", letter.offset());
        preview.put("message", message);

        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("id", letter.id());
        fields.put("state", letter.state().name());
        fields.put("attempts", letter.attempts());
        fields.put("error", letter.error());
        fields.put("preview", preview);
        return fields;
    }

    /** Redrives the letters with these ids, or all if there are none. Returns the fields of the API's {@code RedriveResponse}. */
    public static Map<String, Object> redrive(DeadLetterQueue queue, Set<String> ids, boolean again) {
        Predicate<DeadLetter> chosen = letter -> ids.isEmpty() || ids.contains(letter.id());
        DeadLetterQueue.Outcome outcome = again ? queue.redriveAgain(chosen) : queue.redrive(chosen);
        return new TreeMap<>(Map.of(
                "sent",
                outcome.sent().size(),
                "skipped",
                outcome.skipped().size(),
                "gone",
                outcome.gone().size()));
    }

    /** Returns the fields of the API's {@code MoveResponse}. Kafka keeps a record whether or not it is acked. */
    public static Map<String, Object> seek(Position target, SeekEffect effect) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("replayed", effect.replayed());
        fields.put("discarded", effect.discarded());
        fields.put("ackedMessagesKept", true);
        if (target instanceof Position.Time time) {
            fields.put("time", time.time().toString());
        }
        return fields;
    }

    private static Map<String, Object> place(TopicPartition id) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("topic", id.topic());
        fields.put("partition", id.partition());
        return fields;
    }
}
