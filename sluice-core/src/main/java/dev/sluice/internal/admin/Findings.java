package dev.sluice.internal.admin;

import dev.sluice.Diagnosis.Finding;
import dev.sluice.Diagnosis.Kind;
import dev.sluice.internal.checkpoint.PartitionReport;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.TopicPartition;

/** Collects the doctor's findings, and words what several of them share. */
final class Findings {
    /** How many messages one finding names. */
    static final int SHOWN = 5;

    record FailingMessage(TopicPartition partition, long offset, int attempts) {}

    private final GroupFacts group;
    private final List<Finding> all = new ArrayList<>();
    private final Map<String, String> keys = new HashMap<>();

    Findings(GroupFacts group) {
        this.group = group;
        group.reports()
                .stuckKeys()
                .filter(key -> !key.key().isEmpty())
                .forEach(key -> keys.put(key.partition() + "@" + key.offset(), key.key()));
    }

    void add(Kind kind, String what, String advice, Map<String, Object> facts) {
        all.add(new Finding(kind, what, advice, new TreeMap<>(facts)));
    }

    boolean has(Kind kind) {
        return all.stream().anyMatch(finding -> finding.kind() == kind);
    }

    List<Finding> mostUrgentFirst() {
        return all.stream()
                .sorted(Comparator.comparing(
                                (Finding finding) -> !finding.kind().needsAction())
                        .thenComparing(finding -> finding.kind() != Kind.CRASH_LOOP && finding.kind() != Kind.OUTAGE)
                        .thenComparing(Finding::kind))
                .toList();
    }

    String describe(TopicPartition partition, long offset) {
        String key = key(partition, offset);
        return "offset " + offset + " of " + partition + (key.isEmpty() ? "" : " (key '" + key + "')");
    }

    private String key(TopicPartition partition, long offset) {
        return keys.computeIfAbsent(
                partition + "@" + offset, unused -> group.keys().apply(partition, offset));
    }

    /** Returns the fields of the first few messages, with the error and the backlog of those that are known to be stuck. */
    List<Map<String, Object>> facts(List<FailingMessage> messages) {
        return messages.stream().limit(SHOWN).map(this::facts).toList();
    }

    private Map<String, Object> facts(FailingMessage message) {
        Map<String, Object> facts = new LinkedHashMap<>();
        facts.put("topic", message.partition().topic());
        facts.put("partition", message.partition().partition());
        facts.put("offset", message.offset());
        facts.put("key", key(message.partition(), message.offset()));
        facts.put("attempts", message.attempts());
        group.reports()
                .stuckKeys()
                .filter(key -> key.partition().equals(message.partition()) && key.offset() == message.offset())
                .forEach(key -> {
                    facts.put("backlog", key.backlog());
                    facts.put("lastError", key.lastError());
                });
        return facts;
    }

    String adviceOnFailingMessage() {
        String code = group.reports().kind() == PartitionReport.Kind.SERVER ? "the subscriber" : "the handler";
        return group.hasDeadLetters()
                ? "Fix " + code + ", lower the attempts before the dead-letter topic, or dead-letter it by hand."
                : "Fix " + code
                        + ", or set a dead-letter topic, so that such a message is put aside and its key moves on.";
    }

    static String formatted(long number) {
        return String.format(Locale.ROOT, "%,d", number);
    }
}
