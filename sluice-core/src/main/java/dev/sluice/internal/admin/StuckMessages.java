package dev.sluice.internal.admin;

import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.checkpoint.PartitionReport.Stuck;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Finds the messages that hold up their keys, from a partition's commit. */
final class StuckMessages {
    private StuckMessages() {}

    /**
     * Returns them worst first. The ledger is the authority on attempts and on what is still unacked. The report, which may be a second
     * older and has only a few, adds errors and the calls that hang.
     */
    static List<Stuck> of(AckLedger ledger, PartitionReport report) {
        Map<Long, Long> backlogs = new HashMap<>();
        ledger.parked().forEach(key -> backlogs.put(key.from(), key.count()));
        Map<Long, Stuck> stuck = new HashMap<>();
        report.trouble().stuck().stream()
                .filter(message -> ledger.holdsUpKeyAt(message.offset()))
                .forEach(message -> stuck.put(message.offset(), message));
        for (AckLedger.Note note : ledger.notes()) {
            Stuck known = stuck.getOrDefault(note.offset(), new Stuck(note.offset(), 0, 1, ""));
            if (note.attempts() > 0) {
                stuck.put(
                        note.offset(),
                        new Stuck(
                                note.offset(),
                                note.attempts(),
                                backlogs.getOrDefault(note.offset(), known.backlog()),
                                known.error()));
            }
        }
        return stuck.values().stream()
                .sorted(Comparator.comparingInt(Stuck::attempts)
                        .thenComparingLong(Stuck::backlog)
                        .reversed()
                        .thenComparingLong(Stuck::offset))
                .toList();
    }
}
