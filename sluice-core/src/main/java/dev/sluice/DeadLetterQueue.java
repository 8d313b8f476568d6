package dev.sluice;

import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * One subscription's letters in a dead-letter topic, which it may share with others. Each call connects, reads the topic
 * through, and throws {@link SluiceException} if Kafka does not let it finish.
 */
public interface DeadLetterQueue {
    /** Gives each letter, partition by partition and oldest first. */
    void forEach(Consumer<DeadLetter> action);

    /**
     * Makes the originals of the chosen letters unacked again, with no attempts used. Nothing is published, so no other
     * reader of the topic sees them. Only letters that are {@linkplain DeadLetter.State#WAITING waiting} are sent.
     *
     * <p>No subscriber may be running, nor another redrive or seek of this subscription.
     *
     * @throws SluiceException if the group has members; nothing has then changed
     */
    Outcome redrive(Predicate<DeadLetter> chosen);

    /** As {@link #redrive}, but also for letters that have been sent before, or may have been. */
    Outcome redriveAgain(Predicate<DeadLetter> chosen);

    /**
     * What became of the chosen letters, by {@linkplain DeadLetter#id id}.
     *
     * @param skipped sent before, or in doubt
     * @param gone not sent, because retention or compaction has removed the original. The letter still has its content.
     */
    record Outcome(List<String> sent, List<String> skipped, List<String> gone) {}
}
