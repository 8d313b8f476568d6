package dev.sluice.internal.engine;

import java.util.HashSet;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/**
 * Counts the keys that have failed since the last success, and says when they are an outage.
 *
 * <p>Bad messages that are left over when the good ones are done also fail in a row. So the count that matters most is of the
 * keys whose message had not failed while others succeeded, which are called innocent here.
 */
final class FailureStreak extends EnginePart {
    /** Fewer innocent keys than this are never an outage. */
    private static final int FEW = 4;

    private record Key(TopicPartition partition, long hash) {}

    /** The oldest lease among the innocent failures. */
    long firstToken;

    /** When the latest innocent key failed, and how long that was after the one before. */
    long grewAt;

    long lastGap;

    /** Without this it is no outage, because a handler that fails only first attempts would never get past them in one. */
    boolean retryHasFailed;

    /** How many of the keys have moved on to their next message, by a dead letter. */
    private int movedOn;

    private final Set<Key> keys = new HashSet<>();
    private final Set<Key> innocent = new HashSet<>();

    FailureStreak(EnginePart shared) {
        super(shared);
    }

    /** Returns whether enough keys have failed for an outage. */
    boolean add(LaneEntry entry, boolean looksBad) {
        int many = config.sizes().outageKeys();
        Key key = new Key(entry.partition().id, entry.hash);
        retryHasFailed |= entry.attempts > 0 || config.maxAttempts() == 1;
        if (keys.size() < many) {
            keys.add(key);
        }
        if (!looksBad && innocent.add(key)) {
            boolean first = innocent.size() == 1;
            firstToken = first ? entry.token : Math.min(firstToken, entry.token);
            lastGap = first ? 0 : clock.now - grewAt;
            grewAt = clock.now;
        }
        boolean amongMany = innocent.size() > FEW && keys.size() >= many;
        return innocent.size() >= many || amongMany || (innocent.size() >= FEW && isEveryKeyFailing(entry.lane));
    }

    /** Says whether no other key could be tried, while many messages wait behind those that fail. */
    private boolean isEveryKeyFailing(Lane latest) {
        long behind = 0;
        for (OwnedPartition partition : partitions.values()) {
            for (Lane lane = partition.isStopped() ? null : partition.lanes.oldest(); lane != null; lane = lane.newer) {
                if (lane == latest || lane.failure != null) {
                    behind += lane.backlog() - 1;
                } else if (!lane.isWaiting(clock.now)) {
                    return false;
                }
            }
        }
        return behind >= config.sizes().outageKeys();
    }

    /** Returns true once: when enough of many failing keys have moved on for their next messages to show an outage. */
    boolean gaveUpOn(Lane lane) {
        return keys.size() >= config.sizes().outageKeys() && lane.backlog() > 1 && ++movedOn == FEW + 1;
    }

    int innocentKeys() {
        return innocent.size();
    }

    void clear() {
        if (!keys.isEmpty()) {
            keys.clear();
            innocent.clear();
            movedOn = 0;
            retryHasFailed = false;
        }
    }
}
