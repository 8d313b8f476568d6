package dev.sluice;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * How a whole subscription is doing, as of its last commits.
 *
 * @param members those in its group; standalone subscribers are not counted
 * @param backlog unacked messages; offsets that have not been read yet count as one each
 * @param oldestUnacked the timestamp of the oldest of them
 * @param findings empty for a healthy subscription
 */
public record Diagnosis(
        int members, int partitions, long backlog, Optional<Instant> oldestUnacked, List<Finding> findings) {

    public boolean needsAction() {
        return findings.stream().anyMatch(finding -> finding.kind().needsAction());
    }

    /** One thing that was found, and what to change, in plain words. They may quote keys, which are users' text. */
    public record Finding(Kind kind, String what, String advice) {}

    /** What a finding is about. */
    public enum Kind {
        /** Retention is about to remove unacked messages. */
        RETENTION,
        /** Many messages come again because their leases run out. */
        OVERLOAD,
        /** Many messages come again because the application fails them. */
        FAILURES,
        /** A few messages come again and again. */
        POISON,
        /** Acks wait for an earlier message of their key. */
        ACKS_WAITING,
        HOT_KEY,
        /** The group has more members than partitions. */
        IDLE_MEMBERS,
        OCCASIONAL_REPEAT,
        /** Subscribers keep dying soon after they start, and are searching for a message that kills them. */
        CRASH_LOOP;

        public boolean needsAction() {
            return this != OCCASIONAL_REPEAT;
        }
    }
}
