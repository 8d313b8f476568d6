package dev.sluice.internal.kafka;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.CheckpointFormat;
import dev.sluice.internal.checkpoint.Metadata;
import dev.sluice.internal.checkpoint.Metadata.Spill;
import dev.sluice.internal.hub.Problems;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.KafkaErrors;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;

/** Fits checkpoints into commits: in the metadata, or else in a spill, or else with their newest acks left out. */
final class CheckpointStore {
    private static final String SUBJECT = "spills";
    private static final long REWRITE = TimeUnit.DAYS.toNanos(1);
    private static final long RETRY = TimeUnit.SECONDS.toNanos(10);

    /** A spill that a commit may point at, and what is in it if that is known. */
    private record Written(Spill spill, @Nullable Checkpoint content, long at) {}

    private final Spills spills;
    private final KafkaErrors errors;
    private final Problems problems;
    private final boolean strict;
    private final Map<TopicPartition, List<Written>> written = new HashMap<>();

    /** The partitions whose newest acks the latest encoding left out. */
    private final Set<TopicPartition> shortened = new HashSet<>();

    private String whyShortened = "";

    /** The broker's offset.metadata.max.bytes, as far as its refusals have shown it. */
    private int limit = 4096;

    private long failedAt = System.nanoTime() - RETRY;

    CheckpointStore(Spills spills, KafkaErrors errors, Problems problems, boolean strict) {
        this.spills = spills;
        this.errors = errors;
        this.problems = problems;
        this.strict = strict;
    }

    /** Any spill that the result points at is confirmed. */
    Map<TopicPartition, OffsetAndMetadata> encode(Map<TopicPartition, Checkpoint> checkpoints) {
        shortened.clear();
        Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>();
        Map<TopicPartition, CompletableFuture<Written>> spilling = new HashMap<>();
        checkpoints.forEach((partition, checkpoint) -> {
            byte[] bytes = CheckpointFormat.write(checkpoint);
            String text = bytes.length < limit ? Metadata.text(bytes) : null;
            if (text != null && text.length() <= limit) {
                commits.put(partition, commit(checkpoint, text));
            } else {
                spilling.put(partition, spill(partition, checkpoint, bytes));
            }
        });
        checkpoints.forEach((partition, checkpoint) -> {
            CompletableFuture<Written> spill = spilling.get(partition);
            if (spill != null) {
                commits.put(partition, commit(checkpoint, pointerOrPart(partition, checkpoint, spill)));
            }
        });
        return commits;
    }

    private static OffsetAndMetadata commit(Checkpoint checkpoint, String text) {
        Optional<Integer> epoch = Optional.of(checkpoint.leaderEpoch()).filter(known -> known >= 0);
        return new OffsetAndMetadata(checkpoint.ledger().floor(), epoch, text);
    }

    private CompletableFuture<Written> spill(TopicPartition partition, Checkpoint checkpoint, byte[] bytes) {
        for (Written earlier : written.getOrDefault(partition, List.of())) {
            if (checkpoint.equals(earlier.content()) && System.nanoTime() - earlier.at() < REWRITE) {
                return CompletableFuture.completedFuture(earlier);
            }
        }
        if (!strict && System.nanoTime() - failedAt < RETRY) {
            return CompletableFuture.failedFuture(new Paused());
        }
        try {
            return spills.write(checkpoint.ledger().floor(), bytes)
                    .thenApply(spill -> new Written(spill, checkpoint, System.nanoTime()));
        } catch (KafkaException | SluiceException e) {
            failedAt = System.nanoTime();
            return CompletableFuture.failedFuture(e);
        }
    }

    private String pointerOrPart(TopicPartition partition, Checkpoint checkpoint, CompletableFuture<Written> spilling) {
        String why = null;
        try {
            Written spill = KafkaAdmin.await(spilling);
            List<Written> known = written.computeIfAbsent(partition, unused -> new ArrayList<>());
            if (!known.contains(spill)) {
                // Only the newest is worth comparing with, and a ledger may be large.
                known.replaceAll(old -> new Written(old.spill(), null, old.at()));
                known.add(spill);
            }
            String pointer = spill.spill().text();
            if (pointer.length() <= limit) {
                problems.clear(SUBJECT);
                return pointer;
            }
            why = "the broker's offset.metadata.max.bytes leaves no room even for a pointer";
        } catch (InterruptException e) {
            throw e;
        } catch (Paused stillFailing) {
            // The problem is on record already.
        } catch (KafkaException e) {
            failedAt = System.nanoTime();
            why = "the spill topic, " + spills.topic() + ", cannot be written: "
                    + errors.explain(e.getCause() instanceof SluiceException plain ? plain : e);
        }
        if (strict) {
            throw new SluiceException("the ack state of " + partition + " is too big for a commit, and " + why);
        }
        if (why != null) {
            whyShortened = "the newest acks are left out of commits, and would repeat after a restart, because " + why;
            problems.advise(SUBJECT, whyShortened);
        }
        shortened.add(partition);
        return Metadata.shortened(checkpoint, limit);
    }

    /** Why the latest encoding does not hold all of this partition's acks, or null if it does. */
    @Nullable
    String whyPartial(TopicPartition partition) {
        return shortened.contains(partition) ? whyShortened : null;
    }

    /** The broker found these too long. Returns false if there is nothing shorter to try. */
    boolean shrink(Collection<OffsetAndMetadata> refused) {
        int longest = refused.stream()
                .mapToInt(commit -> commit.metadata().length())
                .max()
                .orElse(0);
        limit = Math.min(limit, longest > 128 ? Math.max(100, longest / 2) : longest - 1);
        return longest > 0;
    }

    /** These commits are stored, so no other spill of their partitions is needed. */
    void stored(Map<TopicPartition, OffsetAndMetadata> commits) {
        commits.forEach((partition, commit) -> written.computeIfPresent(partition, (unused, known) -> {
            known.removeIf(old -> {
                boolean garbage = !old.spill().text().equals(commit.metadata());
                if (garbage) {
                    spills.delete(old.spill());
                }
                return garbage;
            });
            return known.isEmpty() ? null : known;
        }));
        if (System.nanoTime() - failedAt > 2 * RETRY && written.isEmpty()) {
            problems.clear(SUBJECT);
        }
    }

    /** The partition's next commit replaces this one, and must then delete its spill. */
    void loaded(TopicPartition partition, OffsetAndMetadata commit) {
        written.remove(partition);
        if (Metadata.read(commit.metadata(), commit.offset()) instanceof Spill spill) {
            written.put(partition, new ArrayList<>(List.of(new Written(spill, null, 0))));
        }
    }

    private static final class Paused extends KafkaException {
        private static final long serialVersionUID = 1L;
    }
}
