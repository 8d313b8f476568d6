package dev.sluice.internal.admin;

import static dev.sluice.internal.admin.Findings.formatted;

import dev.sluice.Diagnosis.Finding;
import dev.sluice.Diagnosis.Kind;
import dev.sluice.Ordering;
import dev.sluice.internal.admin.Findings.FailingMessage;
import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.AckLedger.Mark;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.StatsWindow;
import dev.sluice.internal.checkpoint.Waits;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Diagnoses a subscription. Each rule looks at the {@link GroupFacts}, and adds a finding if it sees a problem. */
public final class Doctor {
    /** Statistics that are older than this come from a subscriber that has stopped, and are ignored. */
    private static final long MAX_STATS_AGE_SECONDS = 300;

    /** Redeliveries are widespread once more than this many messages, and at least this share of all, have failed. */
    private static final int WIDESPREAD_MESSAGES = 10;

    private static final double WIDESPREAD_SHARE = 0.1;
    private static final int POISON_ATTEMPTS = 3;

    private static final long WAITING_SECONDS = 3;

    /**
     * A key is hot if its backlog reaches this many messages, this share of the unacked ones, and this many seconds of
     * work.
     */
    private static final long HOT_MESSAGES = 500;

    private static final double HOT_SHARE = 0.3;
    private static final long HOT_SECONDS = 5;

    private final GroupFacts facts;
    private final long now;
    private final Waits.@Nullable Outage outage;
    private final Map<TopicPartition, StatsWindow> stats = new HashMap<>();
    private final List<FailingMessage> failing = new ArrayList<>();
    private final Findings findings;

    private Doctor(GroupFacts facts) {
        this.facts = facts;
        findings = new Findings(facts);
        now = facts.now().getEpochSecond();
        outage = facts.checkpoints().values().stream()
                .map(checkpoint -> checkpoint.waits().outage())
                .filter(Objects::nonNull)
                .min(Comparator.comparingLong(Waits.Outage::since))
                .orElse(null);
        facts.checkpoints().forEach((partition, checkpoint) -> {
            if (now - checkpoint.stats().since() < MAX_STATS_AGE_SECONDS) {
                stats.put(partition, checkpoint.stats());
            }
            checkpoint.ledger().notes().stream()
                    .filter(note -> note.attempts() > 0)
                    .forEach(note -> failing.add(new FailingMessage(partition, note.offset(), note.attempts())));
        });
        failing.sort(
                Comparator.comparingInt(FailingMessage::attempts).reversed().thenComparingLong(FailingMessage::offset));
    }

    /** Returns the findings, the most urgent first. */
    public static List<Finding> findings(GroupFacts facts) {
        Doctor doctor = new Doctor(facts);
        doctor.checkRetention();
        doctor.checkCrashLoop();
        doctor.checkOutage();
        if (doctor.outage == null) {
            doctor.checkRedeliveries();
            doctor.checkHotKeys();
        }
        doctor.checkWaitingAcks();
        doctor.checkIdleMembers();
        new ReportRules(facts.reports(), doctor.findings).check(doctor.outage != null);
        return doctor.findings.mostUrgentFirst();
    }

    private void checkRetention() {
        facts.retentionRisk()
                .ifPresent(risk -> findings.add(
                        Kind.RETENTION,
                        "R" + risk.substring(1) + ".",
                        "Lengthen the retention now. Then clear what holds the backlog up, or add subscribers.",
                        Map.of()));
    }

    private void checkOutage() {
        if (outage != null) {
            boolean pastLimit = outage.millisLeft() == 0;
            findings.add(
                    Kind.OUTAGE,
                    "There is an outage since " + Instant.ofEpochSecond(outage.since() / 1_000)
                            + ": many keys have failed in a row, with: " + outage.error(),
                    "Mend what the handler depends on. "
                            + (pastLimit
                                    ? "The outage limit has passed, so failures use attempts again."
                                    : "For " + formatted(outage.millisLeft() / 1_000)
                                            + " s more, failures use no attempts, and delivery resumes by itself once a probe succeeds."),
                    Map.of(
                            "since",
                            Instant.ofEpochMilli(outage.since()).toString(),
                            "error",
                            outage.error(),
                            "pastLimit",
                            pastLimit));
        }
    }

    private void checkCrashLoop() {
        int starts = 0;
        List<FailingMessage> marked = new ArrayList<>();
        for (Map.Entry<TopicPartition, Checkpoint> each : facts.checkpoints().entrySet()) {
            starts = Math.max(starts, each.getValue().uncleanStarts());
            each.getValue().ledger().notes().stream()
                    .filter(note -> note.attempts() > 0 && (note.mark() == Mark.SUSPECT || note.mark() == Mark.ALONE))
                    .forEach(note -> marked.add(new FailingMessage(each.getKey(), note.offset(), note.attempts())));
        }
        if (starts < Checkpoint.CRASH_LOOP_STARTS && marked.isEmpty()) {
            return;
        }
        String found = marked.stream()
                .limit(Findings.SHOWN)
                .map(message -> " A subscriber died while " + findings.describe(message.partition(), message.offset())
                        + " ran alone.")
                .collect(Collectors.joining());
        findings.add(
                Kind.CRASH_LOOP,
                "Subscribers have died soon after starting, so they are searching for a message that kills the process,"
                        + " which slows delivery." + found,
                "Find out why they died. If no message was the cause, the search ends by itself."
                        + (facts.hasDeadLetters() ? "" : " If one was, a dead-letter topic lets it be put aside."),
                Map.of("uncleanStarts", starts, "messages", findings.facts(marked)));
    }

    /** Counts messages and not failures, because one message that fails in a tight loop would look like many. */
    private void checkRedeliveries() {
        long nacked = sumOfStats(StatsWindow::nacked);
        long lapsed = sumOfStats(StatsWindow::lapsed);
        long firstFailures =
                nacked + lapsed == 0 ? 0 : Math.max(sumOfStats(StatsWindow::firstFailures), failing.size());
        long handled = Math.max(firstFailures, sumOfStats(StatsWindow::acked) + failing.size());
        String summary = formatted(firstFailures) + " of the last " + formatted(handled) + " messages came again";
        Map<String, Object> counts =
                Map.of("repeated", firstFailures, "handled", handled, "nacked", nacked, "lapsed", lapsed);
        if (firstFailures > WIDESPREAD_MESSAGES && firstFailures >= WIDESPREAD_SHARE * handled) {
            reportWidespreadFailures(summary, nacked, lapsed, counts);
        } else if (!failing.isEmpty() && failing.get(0).attempts() >= POISON_ATTEMPTS) {
            reportPoisonMessages();
        } else if (firstFailures > 0) {
            findings.add(
                    Kind.OCCASIONAL_REPEAT,
                    summary + ".",
                    "An occasional repeat is normal. Nothing needs to change.",
                    counts);
        }
    }

    private void reportWidespreadFailures(String summary, long nacked, long lapsed, Map<String, Object> counts) {
        String what = "Many messages keep coming again: " + summary + ", after " + formatted(lapsed)
                + " lapsed leases and " + formatted(nacked) + " nacks. ";
        if (lapsed >= nacked) {
            findings.add(
                    Kind.OVERLOAD,
                    what + "Subscribers are overloaded, or the deadline is too short for the work.",
                    switch (facts.reports().kind()) {
                        case HANDLER ->
                            "Give the handler's own calls a timeout, and settle every delivery. If the work does take that long, lengthen lease().";
                        case POLLER ->
                            "Lower flowControl(), so that a subscriber holds only what it can finish in time, or lengthen lease().";
                        case SERVER, UNKNOWN ->
                            "Lower the flow control, so that a subscriber holds only what it can finish in time, or lengthen the"
                                    + " leases (the ack deadline, and how long the client extends it).";
                    },
                    counts);
        } else {
            findings.add(
                    Kind.FAILURES,
                    what + "The application is failing them, so the cause is not one bad message.",
                    "Look at its errors and at what it depends on. If that is overloaded, lower the flow control or the"
                            + " concurrency, and retry with a longer backoff.",
                    counts);
        }
    }

    private void reportPoisonMessages() {
        List<FailingMessage> poison = failing.stream()
                .filter(message -> message.attempts() >= POISON_ATTEMPTS)
                .toList();
        String shown = poison.stream()
                .limit(Findings.SHOWN)
                .map(message -> findings.describe(message.partition(), message.offset()) + " has failed "
                        + formatted(message.attempts()) + " attempts")
                .collect(Collectors.joining("; "));
        findings.add(
                Kind.POISON,
                (poison.size() == 1 ? "A poison message comes" : formatted(poison.size()) + " poison messages come")
                        + " again and again: " + shown + (poison.size() > Findings.SHOWN ? "; and others." : "."),
                findings.adviceOnFailingMessage(),
                Map.of("count", poison.size(), "messages", findings.facts(poison)));
    }

    private void checkWaitingAcks() {
        stats.entrySet().stream()
                .filter(each -> each.getValue().waiting().acks() > 0)
                .min(Comparator.comparingLong(each -> each.getValue().waiting().since()))
                .filter(longest -> now - longest.getValue().waiting().since() >= WAITING_SECONDS)
                .ifPresent(longest -> findings.add(
                        Kind.ACKS_WAITING,
                        formatted(sumOfStats(each -> each.waiting().acks()))
                                + " acks are waiting for an earlier message of their key: "
                                + findings.describe(
                                        longest.getKey(),
                                        longest.getValue().waiting().behind()) + " has been out for "
                                + (now - longest.getValue().waiting().since())
                                + " s. If it fails or lapses, the acked messages after it come again.",
                        "Ack each key's messages in order, and make sure that every message is acked or nacked.",
                        Map.of(
                                "acks",
                                sumOfStats(each -> each.waiting().acks()),
                                "seconds",
                                now - longest.getValue().waiting().since(),
                                "messages",
                                findings.facts(List.of(new FailingMessage(
                                        longest.getKey(),
                                        longest.getValue().waiting().behind(),
                                        0))))));
    }

    private void checkHotKeys() {
        long read = facts.checkpoints().values().stream()
                .mapToLong(checkpoint -> checkpoint.ledger().unackedFrom(0))
                .sum();
        stats.forEach((partition, recent) -> {
            Checkpoint checkpoint = facts.checkpoints().get(partition);
            // Under this ordering a partition is one key by choice.
            if (checkpoint == null
                    || checkpoint.scope().ordering()
                            == Checkpoint.CheckpointScope.hashOf(Ordering.PARTITION.toString())) {
                return;
            }
            Set<Long> stuck = new HashSet<>();
            checkpoint.ledger().notes().stream()
                    .filter(note -> note.attempts() > 0)
                    .forEach(note -> stuck.add(note.offset()));
            Set<Long> waiting =
                    checkpoint.waits().keys().stream().map(Waits.KeyWait::hash).collect(Collectors.toSet());
            double acksPerSecond = (double) recent.acked() / Math.max(1, now - recent.since());
            for (AckLedger.Parked key : checkpoint.ledger().parked()) {
                if (key.count() >= Math.max(HOT_MESSAGES, Math.max(HOT_SHARE * read, HOT_SECONDS * acksPerSecond))
                        && !stuck.contains(key.from())
                        && !waiting.contains(key.hash())) {
                    findings.add(
                            Kind.HOT_KEY,
                            "A hot key has " + formatted(key.count()) + " messages waiting, " + 100 * key.count() / read
                                    + "% of all that have been read and not acked, from "
                                    + findings.describe(partition, key.from())
                                    + ".",
                            "A key's messages go one at a time, so more subscribers will not help. Split the key into"
                                    + " finer ones, handle its messages in batches, or do without ordering.",
                            Map.of(
                                    "backlog",
                                    key.count(),
                                    "messages",
                                    findings.facts(List.of(new FailingMessage(partition, key.from(), 0)))));
                }
            }
        });
    }

    private void checkIdleMembers() {
        int partitions = facts.checkpoints().size();
        if (facts.members() > partitions) {
            findings.add(
                    Kind.IDLE_MEMBERS,
                    "There are more members (" + facts.members() + ") than partitions (" + partitions
                            + "), so some get no messages.",
                    "Run fewer members with more concurrency each, or add partitions.",
                    Map.of("members", facts.members(), "partitions", partitions));
        }
    }

    private long sumOfStats(ToLongFunction<StatsWindow> count) {
        return stats.values().stream().mapToLong(count).sum();
    }
}
