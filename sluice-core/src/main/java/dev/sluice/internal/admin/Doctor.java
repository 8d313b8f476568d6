package dev.sluice.internal.admin;

import dev.sluice.Diagnosis.Finding;
import dev.sluice.Diagnosis.Kind;
import dev.sluice.Ordering;
import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.AckLedger.Mark;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.StatsWindow;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.apache.kafka.common.TopicPartition;

/** The diagnoses. Each is a rule over a {@link GroupFacts}. */
public final class Doctor {
    /** Older vitals are of a subscriber that has stopped. */
    private static final long FRESH_SECONDS = 300;

    /** Repeats are "many" once more messages than this are in trouble, and at least this share of all. */
    private static final int FEW = 10;

    private static final double MANY = 0.1;
    private static final int POISON_ATTEMPTS = 3;
    private static final int POISON_SHOWN = 5;
    private static final long WAITING_SECONDS = 3;

    /** A key is hot with this many waiting, this share of all that were read, and this long to go at its partition's pace. */
    private static final long HOT_MESSAGES = 500;

    private static final double HOT_SHARE = 0.3;
    private static final long HOT_SECONDS = 5;

    private record Failing(TopicPartition partition, long offset, int attempts) {}

    private final GroupFacts facts;
    private final long now;
    private final Map<TopicPartition, StatsWindow> stats = new HashMap<>();
    private final List<Failing> failing = new ArrayList<>();
    private final List<Finding> findings = new ArrayList<>();

    private Doctor(GroupFacts facts) {
        this.facts = facts;
        now = facts.now().getEpochSecond();
        facts.checkpoints().forEach((partition, checkpoint) -> {
            if (now - checkpoint.stats().since() < FRESH_SECONDS) {
                stats.put(partition, checkpoint.stats());
            }
            checkpoint.ledger().notes().stream()
                    .filter(note -> note.attempts() > 0)
                    .forEach(note -> failing.add(new Failing(partition, note.offset(), note.attempts())));
        });
        failing.sort(Comparator.comparingInt(Failing::attempts).reversed().thenComparingLong(Failing::offset));
    }

    /** The most pressing come first. */
    public static List<Finding> findings(GroupFacts facts) {
        Doctor doctor = new Doctor(facts);
        doctor.retention();
        doctor.crashLoop();
        doctor.repeats();
        doctor.waitingAcks();
        doctor.hotKeys();
        doctor.idleMembers();
        return doctor.findings.stream()
                .sorted(Comparator.comparing((Finding finding) -> finding.kind() != Kind.CRASH_LOOP)
                        .thenComparing(Finding::kind))
                .toList();
    }

    private void retention() {
        facts.threat()
                .ifPresent(threat -> add(
                        Kind.RETENTION,
                        "R" + threat.substring(1) + ".",
                        "Lengthen the retention now. Then clear what holds the backlog up, or add subscribers."));
    }

    private void crashLoop() {
        int starts = 0;
        List<Failing> marked = new ArrayList<>();
        for (Map.Entry<TopicPartition, Checkpoint> each : facts.checkpoints().entrySet()) {
            starts = Math.max(starts, each.getValue().uncleanStarts());
            each.getValue().ledger().notes().stream()
                    .filter(note -> note.attempts() > 0 && (note.mark() == Mark.SUSPECT || note.mark() == Mark.ALONE))
                    .forEach(note -> marked.add(new Failing(each.getKey(), note.offset(), note.attempts())));
        }
        if (starts < Checkpoint.CRASH_LOOP_STARTS && marked.isEmpty()) {
            return;
        }
        String found = marked.stream()
                .limit(POISON_SHOWN)
                .map(message ->
                        " A subscriber died while " + name(message.partition(), message.offset()) + " ran alone.")
                .collect(Collectors.joining());
        add(
                Kind.CRASH_LOOP,
                "Subscribers have died soon after starting, so they are searching for a message that kills the process,"
                        + " which slows delivery." + found,
                "Find out why they died. If no message was the cause, the search ends by itself."
                        + (facts.hasDeadLetters() ? "" : " If one was, a dead-letter topic lets it be put aside."));
    }

    /** It counts messages and not failures, or one message that fails in a tight loop would look like many. */
    private void repeats() {
        long nacked = recent(StatsWindow::nacked);
        long lapsed = recent(StatsWindow::lapsed);
        long firstFailures = nacked + lapsed == 0 ? 0 : Math.max(recent(StatsWindow::firstFailures), failing.size());
        long handled = Math.max(firstFailures, recent(StatsWindow::acked) + failing.size());
        String tally = count(firstFailures) + " of the last " + count(handled) + " messages came again";
        if (firstFailures > FEW && firstFailures >= MANY * handled) {
            many(tally, nacked, lapsed);
        } else if (!failing.isEmpty() && failing.get(0).attempts() >= POISON_ATTEMPTS) {
            poison();
        } else if (firstFailures > 0) {
            add(Kind.OCCASIONAL_REPEAT, tally + ".", "An occasional repeat is normal. Nothing needs to change.");
        }
    }

    private void many(String tally, long nacked, long lapsed) {
        String what = "Many messages keep coming again: " + tally + ", after " + count(lapsed) + " lapsed leases and "
                + count(nacked) + " nacks. ";
        if (lapsed >= nacked) {
            add(
                    Kind.OVERLOAD,
                    what + "Subscribers are overloaded, or the deadline is too short for the work.",
                    "Lower the flow control, so that a subscriber holds only what it can finish in time, or lengthen the"
                            + " leases (the ack deadline, and how long the client extends it).");
        } else {
            add(
                    Kind.FAILURES,
                    what + "The application is failing them, so the cause is not one bad message.",
                    "Look at its errors and at what it depends on. If that is overloaded, lower the flow control or the"
                            + " concurrency, and retry with a longer backoff.");
        }
    }

    private void poison() {
        List<Failing> poison = failing.stream()
                .filter(message -> message.attempts() >= POISON_ATTEMPTS)
                .toList();
        String shown = poison.stream()
                .limit(POISON_SHOWN)
                .map(message -> name(message.partition(), message.offset()) + " has failed " + count(message.attempts())
                        + " attempts")
                .collect(Collectors.joining("; "));
        add(
                Kind.POISON,
                (poison.size() == 1 ? "A poison message comes" : count(poison.size()) + " poison messages come")
                        + " again and again: " + shown + (poison.size() > POISON_SHOWN ? "; and others." : "."),
                facts.hasDeadLetters()
                        ? "Fix the handler, lower the attempts before the dead-letter topic, or dead-letter it by hand."
                        : "Fix the handler, or set a dead-letter topic, so that such a message is put aside and its key moves on.");
    }

    private void waitingAcks() {
        stats.entrySet().stream()
                .filter(each -> each.getValue().waiting().acks() > 0)
                .min(Comparator.comparingLong(each -> each.getValue().waiting().since()))
                .filter(longest -> now - longest.getValue().waiting().since() >= WAITING_SECONDS)
                .ifPresent(longest -> add(
                        Kind.ACKS_WAITING,
                        count(recent(each -> each.waiting().acks()))
                                + " acks are waiting for an earlier message of their key: "
                                + name(
                                        longest.getKey(),
                                        longest.getValue().waiting().behind()) + " has been out for "
                                + (now - longest.getValue().waiting().since())
                                + " s. If it fails or lapses, the acked messages after it come again.",
                        "Ack each key's messages in order, and make sure that every message is acked or nacked."));
    }

    private void hotKeys() {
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
            double pace = (double) recent.acked() / Math.max(1, now - recent.since());
            for (AckLedger.Parked key : checkpoint.ledger().parked()) {
                if (key.count() >= Math.max(HOT_MESSAGES, Math.max(HOT_SHARE * read, HOT_SECONDS * pace))
                        && !stuck.contains(key.from())) {
                    add(
                            Kind.HOT_KEY,
                            "A hot key has " + count(key.count()) + " messages waiting, " + 100 * key.count() / read
                                    + "% of all that have been read and not acked, from " + name(partition, key.from())
                                    + ".",
                            "A key's messages go one at a time, so more subscribers will not help. Split the key into"
                                    + " finer ones, handle its messages in batches, or do without ordering.");
                }
            }
        });
    }

    private void idleMembers() {
        int partitions = facts.checkpoints().size();
        if (facts.members() > partitions) {
            add(
                    Kind.IDLE_MEMBERS,
                    "There are more members (" + facts.members() + ") than partitions (" + partitions
                            + "), so some get no messages.",
                    "Run fewer members with more concurrency each, or add partitions.");
        }
    }

    private long recent(ToLongFunction<StatsWindow> count) {
        return stats.values().stream().mapToLong(count).sum();
    }

    private String name(TopicPartition partition, long offset) {
        String key = facts.keys().apply(partition, offset);
        return "offset " + offset + " of " + partition + (key.isEmpty() ? "" : " (key '" + key + "')");
    }

    private static String count(long number) {
        return String.format(Locale.ROOT, "%,d", number);
    }

    private void add(Kind kind, String what, String advice) {
        findings.add(new Finding(kind, what, advice));
    }
}
