package dev.sluice;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * How a whole subscription is doing, as of its last commits.
 *
 * @param members how many members its group has, not counting standalone subscribers
 * @param backlog unacked messages; offsets that have not been read yet count as one each
 * @param oldestUnacked the timestamp of the oldest unacked message
 * @param findings empty for a healthy subscription
 */
public record Diagnosis(
        int members, int partitions, long backlog, Optional<Instant> oldestUnacked, List<Finding> findings) {

    public boolean needsAction() {
        return findings.stream().anyMatch(finding -> finding.kind().needsAction());
    }

    /**
     * One problem, and advice on what to change, in plain words. Both texts may quote record keys, so treat them as untrusted input.
     *
     * @param facts what the text says, for programs: numbers, booleans, strings, and lists of maps of those
     */
    public record Finding(Kind kind, String what, String advice, Map<String, Object> facts) {
        public Finding(Kind kind, String what, String advice) {
            this(kind, what, advice, Map.of());
        }
    }

    /** What a finding is about. */
    public enum Kind {
        /** Retention is about to remove unacked messages. */
        RETENTION,
        /** Many messages are redelivered because their leases lapse. */
        OVERLOAD,
        /** Many messages are redelivered because the application fails them. */
        FAILURES,
        /** A few messages are redelivered over and over. */
        POISON,
        /** Acks wait for an earlier message of their key. */
        ACKS_WAITING,
        HOT_KEY,
        /** The group has more members than partitions. */
        IDLE_MEMBERS,
        OCCASIONAL_REPEAT,
        /** Subscribers keep crashing soon after they start, and Sluice is looking for the message that causes it. */
        CRASH_LOOP,
        /** So many keys have failed in a row that a dependency is taken to be down. */
        OUTAGE,
        /** A running member's own {@link Status} has a problem. */
        UNHEALTHY,
        /** Many messages wait behind one that has failed. */
        STUCK_KEY,
        /** Messages wait, and no subscriber is running. */
        NO_SUBSCRIBER,
        /** A message has been out for over 10 s, within its lease. */
        LONG_CALL,
        /** {@link SluiceAdmin#pause} is in force. */
        PAUSED,
        /** The members cannot be commanded while they run. */
        NO_COMMANDS;

        public boolean needsAction() {
            return switch (this) {
                case OCCASIONAL_REPEAT, LONG_CALL, PAUSED, NO_COMMANDS -> false;
                default -> true;
            };
        }
    }
}
