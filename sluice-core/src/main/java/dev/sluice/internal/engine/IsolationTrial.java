package dev.sluice.internal.engine;

import dev.sluice.internal.engine.Effects.Need;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Runs some of the messages that may have killed the process, while all others wait. A commit names them first. */
final class IsolationTrial extends EnginePart {
    /** How long a slow call may keep the others waiting, before or during a trial. Each further death doubles it. */
    static final long FIRST_TIMEOUT = 3 * SECOND;

    /** The doubling ends here. */
    static final long LONG_TIMEOUT = 30 * SECOND;

    final List<LaneEntry> members = new ArrayList<>();

    /** How many suspects there were when the trial began, its members included. */
    int suspects;

    private final ReadyQueue ready;
    private final Admission admission;
    private final Leases leases;
    private final long timeout;
    private final List<Lane> waiting = new ArrayList<>();

    /** A death during the trial is charged to its one member. */
    private boolean alone;

    private boolean over;

    IsolationTrial(ReadyQueue ready, Admission admission, Leases leases, long timeout) {
        super(ready);
        this.ready = ready;
        this.admission = admission;
        this.leases = leases;
        this.timeout = timeout;
    }

    /** Takes this message if it is blamed, and otherwise half of the suspects. Returns false if none is ready after all. */
    boolean begin(LaneEntry first) {
        if (first.suspicion == Suspicion.BLAMED) {
            members.add(first);
            suspects = 1;
        } else {
            boolean admitted = true;
            while (admitted && partitions.values().stream().anyMatch(IsolationTrial::mayHaveSuspectsInInbox)) {
                admitted = admission.admit();
            }
            suspects = partitions.values().stream()
                    .mapToInt(IsolationTrial::countSuspects)
                    .sum();
            List<LaneEntry> candidates = readySuspects();
            // Once deaths go on, the trial must be smaller than the ready suspects, or those could die together for
            // ever.
            int halved = timeout > FIRST_TIMEOUT ? candidates.size() : suspects;
            members.addAll(candidates.subList(0, Math.min(candidates.size(), Math.max(1, halved / 2))));
        }
        if (members.isEmpty()) {
            return false;
        }
        // A call that is still running could be the cause, unless it has outlasted the long timeout.
        alone = members.size() == 1 && (counters.outstanding == 0 || timeout >= LONG_TIMEOUT);
        partitions.values().forEach(IsolationTrial::withdrawAnnouncements);
        for (LaneEntry member : members) {
            member.setTrial(true, alone);
            member.lane.awaitCommitOf(member);
        }
        effects.need(Need.COMMIT);
        return true;
    }

    private static boolean mayHaveSuspectsInInbox(OwnedPartition partition) {
        ReadProgress read = partition.read;
        return read.position < read.frontier && !partition.notes.isEmpty() && !read.inbox.isEmpty();
    }

    private static int countSuspects(OwnedPartition partition) {
        return (int) (noted(partition).filter(IsolationTrial::isUntried).count()
                + partition.notes.values().stream()
                        .filter(past -> past.suspicion() == Suspicion.SUSPECT)
                        .count());
    }

    /** Returns the entries in memory that may be under suspicion. */
    private static Stream<LaneEntry> noted(OwnedPartition partition) {
        return partition.lanes.all().stream()
                .flatMap(lane -> Stream.iterate(
                        lane.head, entry -> entry != null && entry.offset <= lane.notedUpTo, entry -> entry.next));
    }

    private static boolean isUntried(LaneEntry entry) {
        return entry.suspicion == Suspicion.SUSPECT && entry.state == LaneEntry.State.WAITING;
    }

    /** The first suspect of every key comes before the second of any, so that as many as possible run at once. */
    private List<LaneEntry> readySuspects() {
        List<LaneEntry> found = new ArrayList<>();
        for (Lane lane : ready.lanes) {
            LaneEntry head = lane.head;
            if (head != null && isUntried(head) && ready.isStillReady(lane) && lane.partition.mayLease()) {
                found.add(head);
            }
        }
        for (int i = 0; i < found.size(); i++) {
            LaneEntry next = found.get(i).next;
            if (next != null && isUntried(next)) {
                found.add(next);
            }
        }
        return found;
    }

    /** The trial's commit names only what can be running, so whatever else was announced must be announced again. */
    private static void withdrawAnnouncements(OwnedPartition partition) {
        partition.commit.markDirty();
        noted(partition)
                .filter(entry -> entry.suspicion == Suspicion.ANNOUNCED && entry.state == LaneEntry.State.WAITING)
                .forEach(entry -> entry.setSuspicion(Suspicion.NONE));
    }

    /** Has the first ready lane wait for the end of the trial. */
    void holdBackFirst() {
        waiting.add(ready.setAside(ready.removeFirst()));
    }

    /** Call it when no member is ready. Returns whether the trial has ended, and the other lanes are back in the queue. */
    boolean tryEnd() {
        if (!over && isStored() && leases.isQuiet(timeout)) {
            over = true;
            members.forEach(this::dismiss);
        }
        if (!over || !isStored()) {
            return false;
        }
        partitions.values().forEach(partition -> partition.commit.markDirty());
        bringBack(false);
        bringBack(true);
        return true;
    }

    private boolean isStored() {
        return members.stream().allMatch(member -> !member.partition().isLive() || member.lane.areMarksStored());
    }

    private void dismiss(LaneEntry member) {
        // A message that takes even longer than the long timeout to kill must still be charged, once the search is
        // over.
        member.setTrial(
                false, member.aloneOnTrial && member.state == LaneEntry.State.LEASED && timeout >= LONG_TIMEOUT);
        if (alone) {
            // While the stored checkpoint says that it runs alone, a death by any other message would be charged to it.
            member.lane.awaitCommitOf(member);
            effects.need(Need.COMMIT);
        }
    }

    private void bringBack(boolean suspected) {
        for (int i = waiting.size() - 1; i >= 0; i--) {
            LaneEntry head = waiting.get(i).head;
            if (suspected == (head != null && head.suspicion.needsTrial())) {
                ready.bringBack(waiting.get(i));
            }
        }
    }
}
