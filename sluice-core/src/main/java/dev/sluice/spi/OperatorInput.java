package dev.sluice.spi;

import dev.sluice.Description;
import dev.sluice.Position;
import java.time.Instant;
import java.util.List;

/** Checks and completes what an operator gives for a command, the same way for the command line and for Actuator. */
public final class OperatorInput {
    private OperatorInput() {}

    /** A time in the future is most often a wrong zone, and a seek to it would discard the whole backlog. */
    public static Position notInFuture(Position target) {
        if (target instanceof Position.Time time && time.time().isAfter(Instant.now())) {
            throw new IllegalArgumentException(
                    time.time() + " is in the future. To discard the whole backlog, seek to the end");
        }
        return target;
    }

    /** Returns the topic of a subscription that has one, so that the operator need not name it. */
    public static String onlyTopic(Description description) {
        List<String> topics = description.partitions().stream()
                .map(partition -> partition.id().topic())
                .distinct()
                .toList();
        if (topics.size() != 1) {
            throw new IllegalArgumentException("The subscription reads " + topics + ", so name the message's topic");
        }
        return topics.get(0);
    }

    public static String deadLetterTopic(Description description) {
        return description
                .deadLetterTopic()
                .orElseThrow(
                        () -> new IllegalArgumentException(
                                "The subscription's last members reported no dead-letter topic. If it has had one, name that topic"));
    }
}
