package dev.sluice.internal.checkpoint;

import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/** Something that an operator asks of a whole subscription. Each partition's owner carries out its own part. */
public sealed interface Command {
    /** Returns the partitions whose acks it changes. A pause changes none, and holds for all. */
    default Set<TopicPartition> partitions() {
        return Set.of();
    }

    /** Names the command for a log line. */
    default String label() {
        return this instanceof Pause pause
                ? (pause.paused() ? "a pause" : "a resume")
                : this instanceof Seek ? "a seek" : this instanceof Redrive ? "a redrive" : "a dead letter";
    }

    /** The caller has looked up the targets, so that a time or an end means the same whenever a partition gets to it. */
    record Seek(Map<TopicPartition, Checkpoint> targets) implements Command {
        @Override
        public Set<TopicPartition> partitions() {
            return targets.keySet();
        }
    }

    /** Pauses or resumes. */
    record Pause(boolean paused) implements Command {}

    record DeadLetter(TopicPartition partition, long offset) implements Command {
        @Override
        public Set<TopicPartition> partitions() {
            return Set.of(partition);
        }
    }

    /**
     * Makes the original messages of some dead letters unacked again. Since it names the letters too, the one write that stores it also
     * marks them as sent.
     *
     * @param letters the letters' offsets in the dead-letter topic, by partition
     */
    record Redrive(Map<TopicPartition, Ranges> originals, Uuid letterTopic, Map<Integer, Ranges> letters)
            implements Command {
        @Override
        public Set<TopicPartition> partitions() {
            return originals.keySet();
        }
    }

    /** A record that is damaged, or that a later release wrote. Every partition refuses it. */
    record Unreadable(String why) implements Command {}
}
