package dev.sluice;

import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * One subscription's dead letters, in a topic that other subscriptions may share. Each call connects to Kafka and reads
 * the whole topic, and throws {@link SluiceException} if that fails.
 */
public interface DeadLetterQueue {
    /** Passes each dead letter to the action, partition by partition and oldest first. */
    void forEach(Consumer<DeadLetter> action);

    /**
     * Marks the original messages of the chosen dead letters as unacked again, with no attempts used. Nothing is
     * published, so other readers of the topic do not see them twice. Only dead letters that are {@linkplain
     * DeadLetter.State#WAITING waiting} are redriven.
     *
     * <p>Members may be running: this is a command, like those of {@link SluiceAdmin}. If it is cut short, run it again.
     */
    Outcome redrive(Predicate<DeadLetter> chosen);

    /** As {@link #redrive}, but it includes dead letters that were redriven before, or may have been. */
    Outcome redriveAgain(Predicate<DeadLetter> chosen);

    /**
     * What happened to the chosen dead letters, by {@linkplain DeadLetter#id id}.
     *
     * @param skipped not redriven, because they were redriven before or may have been
     * @param gone not redriven, because retention or compaction has removed the original. The dead letter still has its
     *     content.
     */
    record Outcome(List<String> sent, List<String> skipped, List<String> gone) {}
}
