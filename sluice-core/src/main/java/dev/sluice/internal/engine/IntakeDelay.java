package dev.sluice.internal.engine;

import org.jspecify.annotations.Nullable;

/** Says in words which pause or limit holds messages back. The one that holds back the most comes first. */
final class IntakeDelay extends EnginePart {
    /** A wait for a commit or for a free worker is ordinary until nothing has gone out for this long. */
    private static final long NOTICEABLE = SECOND;

    private final PartitionRegistry registry;
    private final Commits commits;
    private final CrashLoopDetector crashes;
    private final Admission admission;
    private final LeaseHorizon horizon;
    private final LargeMessages large;
    private final LanePicker picker;
    private final Leases leases;
    private final RunningCalls calls;
    private final ReadyQueue ready;
    private final OutageDetector outages;

    IntakeDelay(
            PartitionRegistry registry,
            Commits commits,
            CrashLoopDetector crashes,
            Admission admission,
            LeaseHorizon horizon,
            LargeMessages large,
            LanePicker picker,
            Leases leases,
            RunningCalls calls,
            ReadyQueue ready,
            OutageDetector outages) {
        super(registry);
        this.registry = registry;
        this.commits = commits;
        this.crashes = crashes;
        this.admission = admission;
        this.horizon = horizon;
        this.large = large;
        this.picker = picker;
        this.leases = leases;
        this.calls = calls;
        this.ready = ready;
        this.outages = outages;
    }

    /** Returns null if nothing holds messages back. */
    @Nullable
    String reason() {
        String why = ofSubscriber();
        for (OwnedPartition partition : partitions.values()) {
            why = why == null ? ofPartition(partition) : why;
        }
        return why == null ? ofReceivers() : why;
    }

    /** Says whether some messages wait only for a commit that has been asked for. */
    boolean awaitsCommit() {
        return partitions.values().stream()
                .anyMatch(partition -> partition.state() == PartitionState.STARTING
                        || (partition.mayLease() && horizon.holdsBack(partition)));
    }

    private @Nullable String ofSubscriber() {
        if (registry.paused) {
            return "the application has paused the subscriber";
        }
        if (clock.now > registry.ownedUntil) {
            return "Kafka has not confirmed lately that this member still holds its partitions";
        }
        if (commits.isOutboxFull()) {
            return "output is waiting for a transaction to commit";
        }
        if (outages.isOn()) {
            return "there is an outage, so only a few probes a second go out";
        }
        String trial = crashes.whyInTrial();
        return trial != null ? trial : admission.whyPaused();
    }

    private @Nullable String ofPartition(OwnedPartition partition) {
        if (partition.paused) {
            return "the application has paused " + partition.id;
        }
        if (registry.isPausedByCommand(partition)) {
            return "a command has paused the subscription";
        }
        if (partition.isRedriving()) {
            return partition.id + " finishes what is outstanding before it delivers redriven messages";
        }
        return switch (partition.state()) {
            case DRAINING -> partition.id + " is being handed over, so only what is outstanding is finished";
            case NOTIFYING -> partition.id + " is waiting for the partition listener to return";
            case STARTING -> partition.id + " is waiting for its first commit";
            case TRUNCATED ->
                "the log of " + partition.id + " was cut, and it waits for a commit before it is read again";
            default -> ofActive(partition);
        };
    }

    private @Nullable String ofActive(OwnedPartition partition) {
        if (partition.read.delayedUntil > 0) {
            return "the next message of " + partition.id + " is waiting for its delay";
        }
        if (partition.read.throttled) {
            return partition.id + " is ordered as a whole, and has its share of the read-ahead waiting";
        }
        if (partition.announcesDeliveries) {
            return CrashLoopDetector.whyAnnouncing(partition);
        }
        long leasedFor = partition.commit.inheritedHorizon.until() - clock.wallMillis();
        if (leasedFor > 0) {
            return "an earlier owner of " + partition.id + " may have messages on lease for "
                    + (leasedFor + 999) / 1_000 + " s more, and under exactly-once they wait until then";
        }
        return horizon.holdsBack(partition) && isNoticeable()
                ? "messages of " + partition.id + " may go out only after a commit, which has not been confirmed yet"
                : null;
    }

    private @Nullable String ofReceivers() {
        boolean full = !memory.hasInboxRoom();
        if (!large.isEmpty()) {
            return large.describe();
        }
        if (!full && ready.isEmpty() && !admission.hasCandidates()) {
            return null;
        }
        if (!leases.rate.allows(clock.now)) {
            return "the rate limit is reached";
        }
        if (!memory.hasLeaseRoom()) {
            return "the " + counters.outstanding + " outstanding messages take all the memory that leases may have";
        }
        FlowControl refused = picker.lastRefused();
        if (refused != null && refused.outstanding > 0) {
            return "the flow control allows no more beside " + refused.outstanding + " outstanding messages of "
                    + refused.outstandingBytes + " bytes";
        }
        return full || (isNoticeable() && (counters.outstanding == 0 || calls.count > 0))
                ? "messages are waiting to be taken: " + counters.outstanding
                        + " are outstanding, as many as the flow control, the concurrency or the polling allows"
                : null;
    }

    private boolean isNoticeable() {
        return clock.now - leases.lastGrantAt >= NOTICEABLE;
    }
}
