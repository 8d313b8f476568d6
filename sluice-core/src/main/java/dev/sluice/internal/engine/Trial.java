package dev.sluice.internal.engine;

import java.util.ArrayList;
import java.util.List;

/** Some suspects of a {@link KillerHunt}, which are named in a commit and then run while all other messages wait. */
final class Trial {
    private final Engine engine;
    private final List<Entry> members = new ArrayList<>();
    private final List<Lane> waiting = new ArrayList<>();

    /** How long its calls may keep the others waiting. */
    final long patience;

    /** How many suspects there were when it began, its own included. */
    int suspects;

    /** A death during it is charged to its one member. */
    private boolean alone;

    private boolean over;

    Trial(Engine engine, long patience) {
        this.engine = engine;
        this.patience = patience;
    }

    int size() {
        return members.size();
    }

    /** Takes this message if it is blamed, and otherwise half of the suspects. Returns false if none is ready after all. */
    boolean begin(Entry first) {
        if (first.suspicion == Suspicion.BLAMED) {
            members.add(first);
            suspects = 1;
        } else {
            boolean admitted = true;
            while (admitted && engine.partitions.values().stream().anyMatch(Trial::mayHaveSuspectsInInbox)) {
                admitted = engine.intake.admit();
            }
            suspects = engine.partitions.values().stream()
                    .mapToInt(Trial::suspectsIn)
                    .sum();
            List<Entry> ready = readySuspects();
            // Once deaths go on, the trial must be smaller than the ready ones, or those could die together for ever.
            int halved = patience > KillerHunt.FIRST_PATIENCE ? ready.size() : suspects;
            members.addAll(ready.subList(0, Math.min(ready.size(), Math.max(1, halved / 2))));
        }
        if (members.isEmpty()) {
            return false;
        }
        // A call that is still running could be the killer, unless it has outlasted the long patience.
        alone = members.size() == 1 && (engine.leases.outstanding == 0 || patience >= KillerHunt.LONG_PATIENCE);
        engine.partitions.values().forEach(Trial::withdrawAnnouncements);
        for (Entry member : members) {
            member.onTrial = true;
            member.alone = alone;
            member.lane.awaitCommitOf(member);
        }
        engine.effects.commit();
        return true;
    }

    private static boolean mayHaveSuspectsInInbox(Partition partition) {
        return partition.position < partition.frontier && !partition.notes.isEmpty() && !partition.inbox.isEmpty();
    }

    private static int suspectsIn(Partition partition) {
        int count = 0;
        for (Lane lane : partition.lanes.all()) {
            for (Entry entry = lane.head; entry != null && entry.offset <= lane.notedUpTo; entry = entry.next) {
                count += isUntried(entry) ? 1 : 0;
            }
        }
        for (PastAttempts past : partition.notes.values()) {
            count += past.suspicion() == Suspicion.SUSPECT ? 1 : 0;
        }
        return count;
    }

    private static boolean isUntried(Entry entry) {
        return entry.suspicion == Suspicion.SUSPECT && entry.state == Entry.State.WAITING;
    }

    /** The first of every key comes before the second of any, so that as many as possible run at once. */
    private List<Entry> readySuspects() {
        List<Entry> ready = new ArrayList<>();
        for (Lane lane : engine.lanes.ready) {
            Entry head = lane.head;
            if (head != null && isUntried(head) && engine.lanes.isReady(lane) && lane.partition.isOpen()) {
                ready.add(head);
            }
        }
        for (int i = 0; i < ready.size(); i++) {
            Entry next = ready.get(i).next;
            if (next != null && isUntried(next)) {
                ready.add(next);
            }
        }
        return ready;
    }

    /** The trial's commit names only what can be running, so whatever else was announced must be announced again. */
    private static void withdrawAnnouncements(Partition partition) {
        partition.dirty = true;
        for (Lane lane : partition.lanes.all()) {
            for (Entry entry = lane.head; entry != null && entry.offset <= lane.notedUpTo; entry = entry.next) {
                if (entry.suspicion == Suspicion.ANNOUNCED && entry.state == Entry.State.WAITING) {
                    entry.suspicion = Suspicion.NONE;
                }
            }
        }
    }

    /** Has the first ready lane wait for the end. */
    void holdFirst() {
        waiting.add(engine.lanes.setAsideFirst());
    }

    /** Call when no member is ready. Returns whether the trial has ended, and the other lanes are back. */
    boolean end() {
        if (!over && isStored() && engine.hunt.isQuiet(patience)) {
            over = true;
            members.forEach(this::dismiss);
        }
        if (!over || !isStored()) {
            return false;
        }
        engine.partitions.values().forEach(partition -> partition.dirty = true);
        bringBack(false);
        bringBack(true);
        return true;
    }

    private boolean isStored() {
        return members.stream().allMatch(member -> !member.partition().live || member.lane.isStored());
    }

    private void dismiss(Entry member) {
        member.onTrial = false;
        // A message that takes even longer than this to kill must still be charged, once the search is over.
        member.alone &= member.state == Entry.State.LEASED && patience >= KillerHunt.LONG_PATIENCE;
        if (alone) {
            // While the stored checkpoint says that it runs alone, a death by any other would be charged to it.
            member.lane.awaitCommitOf(member);
            engine.effects.commit();
        }
    }

    private void bringBack(boolean suspected) {
        for (int i = waiting.size() - 1; i >= 0; i--) {
            Entry head = waiting.get(i).head;
            if (suspected == (head != null && head.suspicion.needsTrial())) {
                engine.lanes.bringBack(waiting.get(i));
            }
        }
    }
}
