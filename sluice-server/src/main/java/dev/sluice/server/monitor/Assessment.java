package dev.sluice.server.monitor;

import com.google.common.base.Ascii;
import dev.sluice.server.api.Fields;
import dev.sluice.server.proto.DiagnoseResponse.Finding;
import dev.sluice.server.proto.Health;
import dev.sluice.server.proto.SubscriptionKind;
import dev.sluice.server.proto.Summary;
import java.util.List;
import java.util.Optional;

/** The one rule for health. The overview, the status, the doctor and the meters all show its summary. */
record Assessment(Observation seen, List<Finding> findings, Summary summary) {
    private static final int LONGEST_REASON = 500;

    static Assessment of(Observation seen) {
        List<Finding> findings = Findings.of(seen);
        Optional<Finding> worst = findings.stream()
                .filter(finding -> !Findings.isHarmless(finding))
                .findFirst();
        Summary.Builder summary = seen.target().summary();
        if (seen.target().kind() == SubscriptionKind.LIBRARY) {
            summary.addAllTopics(seen.kafkaTopics());
        }
        boolean needsAction = worst.filter(Finding::getNeedsAction).isPresent();
        if (!needsAction && seen.failure().isPresent()) {
            return new Assessment(
                    seen, findings, unknown(summary, seen.failure().get()));
        }
        summary.setHealth(needsAction ? Health.NEEDS_ACTION : worst.isPresent() ? Health.NOTICE : Health.HEALTHY)
                .setReason(cut(worst.map(Finding::getWhat).orElse("")))
                .setCheckedAt(Fields.toProto(seen.at()));
        if (seen.isMeasured()) {
            summary.setBacklog(seen.backlog()).setOldestUnackedAge(Fields.toProto(seen.oldestUnackedAge()));
        }
        return new Assessment(seen, findings, summary.build());
    }

    static Summary unknown(Summary.Builder summary, String reason) {
        return summary.setHealth(Health.UNKNOWN)
                .setReason(cut(reason))
                .clearBacklog()
                .clearOldestUnackedAge()
                .clearCheckedAt()
                .build();
    }

    /** The field {@code problem}, which callers read before there was a health. */
    String problem() {
        return summary.getHealth() == Health.NEEDS_ACTION ? summary.getReason() : "";
    }

    private static String cut(String reason) {
        return Ascii.truncate(reason, LONGEST_REASON, "...");
    }
}
