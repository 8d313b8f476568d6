package dev.sluice.internal.admin;

import static dev.sluice.internal.admin.Findings.formatted;

import dev.sluice.Description;
import dev.sluice.Diagnosis.Kind;
import dev.sluice.Status.StuckKey;
import dev.sluice.internal.admin.Findings.FailingMessage;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.checkpoint.PartitionReport.Access;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** The doctor's rules about what the members have reported of themselves. They run after those about checkpoints. */
final class ReportRules {
    private final GroupFacts.Reports reports;
    private final Findings findings;

    ReportRules(GroupFacts.Reports reports, Findings findings) {
        this.reports = reports;
        this.findings = findings;
    }

    /** An outage is the problem in every member's status, and the reason why every key is stuck. */
    void check(boolean outage) {
        if (!outage || reports.fault()) {
            checkProblems();
        }
        if (!outage && !findings.has(Kind.POISON) && !findings.has(Kind.FAILURES) && !findings.has(Kind.OVERLOAD)) {
            checkStuckKeys();
        }
        checkLongCalls();
        checkRunning();
        checkCommands();
    }

    private void checkProblems() {
        Map<String, Description.Partition> byProblem = new LinkedHashMap<>();
        reports.partitions()
                .forEach(partition ->
                        partition.problem().ifPresent(problem -> byProblem.putIfAbsent(problem, partition)));
        // A member's text counts seconds, so its partitions may each have a different one.
        Set<Optional<String>> members = new HashSet<>();
        byProblem.forEach((problem, partition) -> {
            if (members.add(partition.member())) {
                findings.add(
                        Kind.UNHEALTHY,
                        partition.member().map(member -> "Member " + member).orElse("Its subscriber")
                                + " is unhealthy: " + problem + ".",
                        "Mend what it names. Its log has the details.",
                        Map.of("member", partition.member().orElse(""), "problem", problem));
            }
        });
    }

    private List<StuckKey> longestFirst(Predicate<StuckKey> which) {
        return reports.stuckKeys()
                .filter(which)
                .sorted(Comparator.comparingLong(StuckKey::backlog).reversed())
                .toList();
    }

    private Map<String, Object> facts(List<StuckKey> keys) {
        return Map.of(
                "count",
                keys.size(),
                "messages",
                findings.facts(keys.stream()
                        .map(key -> new FailingMessage(key.partition(), key.offset(), key.attempts()))
                        .toList()));
    }

    private void checkStuckKeys() {
        List<StuckKey> stuck = longestFirst(StuckKey::needsAction);
        if (!stuck.isEmpty()) {
            StuckKey worst = stuck.get(0);
            findings.add(
                    Kind.STUCK_KEY,
                    formatted(worst.backlog() - 1) + " messages wait behind "
                            + findings.describe(worst.partition(), worst.offset()) + ", which has failed"
                            + (worst.lastError().isEmpty() ? "." : " with: " + worst.lastError()),
                    findings.adviceOnFailingMessage(),
                    facts(stuck));
        }
    }

    private void checkLongCalls() {
        List<StuckKey> calls = longestFirst(key -> key.attempts() == 0);
        if (reports.running() && !calls.isEmpty()) {
            StuckKey worst = calls.get(0);
            findings.add(
                    Kind.LONG_CALL,
                    "A delivery of " + findings.describe(worst.partition(), worst.offset())
                            + " has not been answered, and " + formatted(worst.backlog() - 1)
                            + " messages wait behind it: " + worst.lastError() + ".",
                    "If the work takes that long, nothing needs to change. If it hangs, dead-letter it by hand, or wait for its lease to end.",
                    facts(calls));
        }
    }

    /** A server starts a subscriber when one is needed, and release 0.1.0 does not report whether it runs standalone. */
    private void checkRunning() {
        boolean ofLibrary =
                reports.kind() == PartitionReport.Kind.HANDLER || reports.kind() == PartitionReport.Kind.POLLER;
        if (reports.paused()) {
            findings.add(
                    Kind.PAUSED,
                    "It is paused by a command, with " + formatted(reports.backlog()) + " messages waiting.",
                    "Resume it when the reason is over.",
                    Map.of("backlog", reports.backlog()));
        } else if (ofLibrary && !reports.running() && reports.backlog() > 0) {
            findings.add(
                    Kind.NO_SUBSCRIBER,
                    "No subscriber is running, and " + formatted(reports.backlog()) + " messages wait.",
                    "Start the application. If the subscription is no longer wanted, delete its group.",
                    Map.of("backlog", reports.backlog()));
        }
    }

    private void checkCommands() {
        if (reports.access() == Access.DENIED || reports.access() == Access.UNREADABLE) {
            findings.add(
                    Kind.NO_COMMANDS,
                    "It cannot be commanded while it runs: "
                            + CommandRouter.whyNoCommands(reports.access(), reports.commandTopic()) + ".",
                    "To seek, pause or redrive without stopping them, let them read that topic.",
                    Map.of("topic", reports.commandTopic(), "denied", reports.access() == Access.DENIED));
        }
    }
}
