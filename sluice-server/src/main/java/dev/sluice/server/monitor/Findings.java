package dev.sluice.server.monitor;

import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import dev.sluice.Diagnosis;
import dev.sluice.server.proto.DiagnoseResponse.Finding;
import dev.sluice.server.proto.SubscriptionKind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The doctor's findings about one subscription: the library's, and those that only a server can make. */
final class Findings {
    /** As for the topic's retention, which the library checks. */
    private static final double RETENTION_RISK = 0.8;

    private final Observation seen;
    private final SubscriptionKind kind;
    private final List<Finding> all = new ArrayList<>();

    private Findings(Observation seen) {
        this.seen = seen;
        kind = seen.target().kind();
    }

    /** The most urgent comes first. */
    static List<Finding> of(Observation seen) {
        Findings findings = new Findings(seen);
        findings.checkTrouble();
        findings.checkRetention();
        findings.addThoseOfTheLibrary();
        findings.checkSubscriber();
        findings.checkSource();
        findings.checkWaiting();
        return findings.all.stream()
                .sorted(Comparator.comparing((Finding finding) -> !finding.getNeedsAction())
                        .thenComparing(Findings::isHarmless))
                .toList();
    }

    static boolean isHarmless(Finding finding) {
        return finding.getKind().equals(Diagnosis.Kind.OCCASIONAL_REPEAT.name());
    }

    private void checkTrouble() {
        if (!seen.sourceGone()) {
            seen.trouble().ifPresent(trouble -> addProblem("It is not delivering: ", trouble));
        }
    }

    /** A subscription may keep messages for less time than its Kafka topic does, and only the catalogue knows that. */
    private void checkRetention() {
        long age = seen.oldestUnackedAge().toMinutes();
        boolean known = seen.findings().stream().anyMatch(finding -> finding.kind() == Diagnosis.Kind.RETENTION);
        seen.retention()
                .map(Duration::toMinutes)
                .filter(kept -> !known && age >= RETENTION_RISK * kept)
                .ifPresent(kept -> add(
                        Diagnosis.Kind.RETENTION,
                        "Retention is about to remove unacked messages: the oldest is " + age
                                + " minutes old, and the subscription keeps them for " + kept + ".",
                        "",
                        Map.of("ageMinutes", age, "retentionMinutes", kept)));
    }

    /** The server asks its own subscriber for its problem, which is more recent than the commit's copy. */
    private void addThoseOfTheLibrary() {
        seen.findings().stream()
                .filter(finding -> kind == SubscriptionKind.LIBRARY || finding.kind() != Diagnosis.Kind.UNHEALTHY)
                .forEach(finding -> add(finding.kind(), finding.what(), finding.advice(), finding.facts()));
    }

    private void checkSubscriber() {
        if (seen.trouble().isEmpty() && !seen.sourceGone()) {
            seen.live()
                    .flatMap(live -> live.status().problem())
                    .filter(problem -> seen.outage().isEmpty() || !has(Diagnosis.Kind.OUTAGE))
                    .ifPresent(problem -> addProblem("Messages are not moving: ", problem));
        }
    }

    private void checkSource() {
        if (seen.target().isDetached()) {
            add("DETACHED", false, "It is detached from its topic, and has no messages.", "Delete it.", Map.of());
        } else if (seen.sourceGone()) {
            add(
                    "TOPIC_DELETED",
                    true,
                    "Its Kafka topic has been deleted, with all its messages.",
                    "Create the topic again, or delete the subscription.",
                    Map.of());
        } else if (seen.isTopicDeleted()) {
            add(
                    "TOPIC_DELETED",
                    false,
                    "Its topic has been deleted, so no more messages will come.",
                    "Consume what is left, and then delete the subscription.",
                    Map.of("backlog", seen.backlog()));
        }
    }

    /** Neither case needs action. Pull clients may scale to zero, and a failed message is retried by itself. */
    private void checkWaiting() {
        if (all.stream().noneMatch(Finding::getNeedsAction)) {
            seen.stuckKeys().stream()
                    .filter(key -> key.attempts() > 0 && key.backlog() > 1)
                    .findFirst()
                    .ifPresent(key -> add(
                            "RETRYING",
                            false,
                            "Offset " + key.offset() + " of " + key.partition()
                                    + " has failed, and the later messages of its key wait for its retry.",
                            "If the retry succeeds, nothing needs to change.",
                            Map.of(
                                    "topic", key.partition().topic(),
                                    "partition", key.partition().partition(),
                                    "offset", key.offset(),
                                    "backlog", key.backlog())));
        }
        if (kind == SubscriptionKind.PULL && !seen.isRunning() && seen.backlog() > 0) {
            add(
                    "NOT_PULLED",
                    false,
                    String.format(Locale.ROOT, "No client is pulling, and the backlog is %,d.", seen.backlog()),
                    "Start a client, unless the messages are meant to wait.",
                    Map.of("backlog", seen.backlog()));
        }
    }

    private boolean has(Diagnosis.Kind wanted) {
        return all.stream().anyMatch(finding -> finding.getKind().equals(wanted.name()));
    }

    private void addProblem(String opening, String problem) {
        add(
                Diagnosis.Kind.UNHEALTHY,
                opening + problem + (problem.endsWith(".") ? "" : "."),
                "",
                Map.of("problem", problem));
    }

    private void add(Diagnosis.Kind found, String what, String advice, Map<String, Object> facts) {
        add(
                found.name(),
                found.needsAction(),
                what,
                Advice.of(found, seen.target()).orElse(advice),
                facts);
    }

    private void add(String found, boolean needsAction, String what, String advice, Map<String, Object> facts) {
        all.add(Finding.newBuilder()
                .setKind(found)
                .setNeedsAction(needsAction)
                .setWhat(withoutHiddenTopic(what))
                .setAdvice(advice)
                .setFacts(value(facts).getStructValue())
                .build());
    }

    /** The Kafka topic behind a topic of another project has a name that its users have never seen. */
    private String withoutHiddenTopic(String text) {
        return seen.target()
                .entry()
                .map(entry -> entry.source().kafkaTopic())
                .filter(SubscriptionLookup::isHidden)
                .map(kafkaTopic -> text.replace(kafkaTopic + "-", "partition "))
                .orElse(text);
    }

    private static Value value(Object fact) {
        Value.Builder value = Value.newBuilder();
        if (fact instanceof Map<?, ?> fields) {
            Struct.Builder struct = value.getStructValueBuilder();
            fields.forEach((name, field) -> struct.putFields(name.toString(), value(field)));
        } else if (fact instanceof List<?> items) {
            value.getListValueBuilder()
                    .addAllValues(items.stream().map(Findings::value).toList());
        } else if (fact instanceof Number number) {
            value.setNumberValue(number.doubleValue());
        } else if (fact instanceof Boolean flag) {
            value.setBoolValue(flag);
        } else {
            value.setStringValue(fact.toString());
        }
        return value.build();
    }
}
