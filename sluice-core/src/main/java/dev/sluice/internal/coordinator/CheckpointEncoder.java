package dev.sluice.internal.coordinator;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.CheckpointFormat;
import dev.sluice.internal.checkpoint.CommitMetadata;
import dev.sluice.internal.checkpoint.CommitMetadata.Spill;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.port.SpillStore;
import dev.sluice.internal.port.Ticker;
import dev.sluice.internal.runtime.Problems;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.KafkaErrors;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;

/** Fits each checkpoint into its commit: in the metadata, or else in a spill, or else with its newest acks left out. */
public final class CheckpointEncoder {
    private static final String SUBJECT = "spills";
    /** A report is left out if it would leave less room than this, which a pointer to a spill needs. */
    private static final int POINTER_LENGTH = 70;

    private static final long REWRITE = TimeUnit.DAYS.toNanos(1);
    private static final long RETRY = TimeUnit.SECONDS.toNanos(10);

    /** A spill that a commit may point at, and what is in it if that is known. */
    private record Written(Spill spill, @Nullable Checkpoint content, long at) {}

    private final SpillStore spills;
    private final String spillTopic;
    private final Ticker ticker;
    private final KafkaErrors errors;
    private final Problems problems;
    private final boolean strict;
    private final Map<TopicPartition, List<Written>> written = new HashMap<>();

    /** The partitions whose newest acks the latest encoding left out. */
    private final Set<TopicPartition> shortened = new HashSet<>();

    private String whyShortened = "";

    /** The broker's offset.metadata.max.bytes, as far as its refusals have shown it. */
    private int limit;

    /** The longest metadata that the broker has taken, and whether it has refused any. */
    private int longestStored;

    private boolean wasRefused;

    private long failedAt = -RETRY;

    CheckpointEncoder(
            SpillStore spills,
            String spillTopic,
            KafkaErrors errors,
            Problems problems,
            Ticker ticker,
            boolean strict,
            int limit) {
        this.limit = limit;
        this.spillTopic = spillTopic;
        this.ticker = ticker;
        this.spills = spills;
        this.errors = errors;
        this.problems = problems;
        this.strict = strict;
    }

    /** Returns the offsets to commit. Kafka has confirmed every spill that they point at. */
    public Map<TopicPartition, OffsetAndMetadata> encode(
            Map<TopicPartition, Checkpoint> checkpoints, Function<TopicPartition, PartitionReport> reports) {
        shortened.clear();
        Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>();
        Map<TopicPartition, CompletableFuture<Written>> spilling = new HashMap<>();
        checkpoints.forEach((partition, checkpoint) -> {
            PartitionReport report = reports.apply(partition);
            byte[] bytes = CheckpointFormat.write(checkpoint);
            String text = bytes.length < limit ? CommitMetadata.text(bytes) : null;
            if (text != null && text.length() <= roomBeside(report)) {
                commits.put(partition, commit(checkpoint, text, report));
            } else {
                spilling.put(partition, spill(partition, checkpoint, bytes));
            }
        });
        checkpoints.forEach((partition, checkpoint) -> {
            CompletableFuture<Written> spill = spilling.get(partition);
            if (spill != null) {
                PartitionReport report = reports.apply(partition);
                commits.put(
                        partition,
                        commit(checkpoint, pointerOrPart(partition, checkpoint, spill, roomBeside(report)), report));
            }
        });
        return commits;
    }

    /** Returns the commit with another report and the same checkpoint. It is empty unless there is a commit of Sluice's. */
    public Optional<OffsetAndMetadata> withReport(@Nullable OffsetAndMetadata commit, PartitionReport report) {
        return Optional.ofNullable(commit)
                .filter(found -> found.metadata().startsWith(CommitMetadata.PREFIX))
                .map(found -> new OffsetAndMetadata(
                        found.offset(),
                        found.leaderEpoch(),
                        append(CommitMetadata.withoutReport(found.metadata()), report)))
                // An older report is better than none, which would make the partition skip the commands that it has not
                // had.
                .filter(next -> next.metadata().indexOf(CommitMetadata.SEPARATOR) >= 0);
    }

    private int roomBeside(PartitionReport report) {
        int room = limit - CommitMetadata.suffix(report.shortest()).length();
        return room < POINTER_LENGTH ? limit : room;
    }

    /**
     * A report's details never cause a spill, and are left out if they do not fit. After one refusal they cause no other, since a refusal
     * aborts a transaction.
     */
    private String append(String checkpoint, PartitionReport report) {
        return report.forms().stream()
                .filter(form -> !form.equals(PartitionReport.NONE))
                .filter(form -> !wasRefused
                        || form.equals(report.shortest())
                        || checkpoint.length() + CommitMetadata.suffix(form).length() <= longestStored)
                .map(form -> checkpoint + CommitMetadata.suffix(form))
                .filter(text -> text.length() <= limit && !checkpoint.isEmpty())
                .findFirst()
                .orElse(checkpoint);
    }

    private OffsetAndMetadata commit(Checkpoint checkpoint, String text, PartitionReport report) {
        Optional<Integer> epoch = Optional.of(checkpoint.leaderEpoch()).filter(known -> known >= 0);
        return new OffsetAndMetadata(checkpoint.ledger().floor(), epoch, append(text, report));
    }

    private CompletableFuture<Written> spill(TopicPartition partition, Checkpoint checkpoint, byte[] bytes) {
        for (Written earlier : written.getOrDefault(partition, List.of())) {
            if (checkpoint.equals(earlier.content()) && ticker.nanos() - earlier.at() < REWRITE) {
                return CompletableFuture.completedFuture(earlier);
            }
        }
        if (!strict && ticker.nanos() - failedAt < RETRY) {
            return CompletableFuture.failedFuture(new SpillsPaused());
        }
        try {
            return spills.write(checkpoint.ledger().floor(), bytes)
                    .thenApply(spill -> new Written(spill, checkpoint, ticker.nanos()));
        } catch (KafkaException | SluiceException e) {
            failedAt = ticker.nanos();
            return CompletableFuture.failedFuture(e);
        }
    }

    private String pointerOrPart(
            TopicPartition partition, Checkpoint checkpoint, CompletableFuture<Written> spilling, int room) {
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
        } catch (SpillsPaused stillFailing) {
            // The problem is on record already.
        } catch (KafkaException e) {
            failedAt = ticker.nanos();
            why = "the spill topic, " + spillTopic + ", cannot be written: "
                    + errors.explain(e.getCause() instanceof SluiceException plain ? plain : e);
        }
        if (strict) {
            throw new SluiceException("the ack state of " + partition + " is too big for a commit, and " + why);
        }
        if (why != null) {
            whyShortened =
                    "the newest acks are left out of commits, and would repeat after a restart, as would the newest deferred messages before their time, because "
                            + why;
            problems.advise(SUBJECT, whyShortened);
        }
        shortened.add(partition);
        return CommitMetadata.shortened(checkpoint, room);
    }

    /** Returns why the latest encoding does not hold all of this partition's acks, or null if it does. */
    public @Nullable String whyPartial(TopicPartition partition) {
        return shortened.contains(partition) ? whyShortened : null;
    }

    /** The broker found these too long. Returns false if there is nothing shorter to try. */
    boolean shrink(Collection<OffsetAndMetadata> refused) {
        int longest = refused.stream()
                .mapToInt(commit -> commit.metadata().length())
                .max()
                .orElse(0);
        wasRefused = true;
        limit = Math.min(limit, longest > 128 ? Math.max(100, longest / 2) : longest - 1);
        return longest > 0;
    }

    /** These commits are stored, so no other spill of their partitions is needed. */
    public void stored(Map<TopicPartition, OffsetAndMetadata> commits) {
        commits.values()
                .forEach(commit -> longestStored =
                        Math.max(longestStored, commit.metadata().length()));
        commits.forEach((partition, commit) -> written.computeIfPresent(partition, (unused, known) -> {
            known.removeIf(old -> {
                boolean garbage = !old.spill().text().equals(CommitMetadata.withoutReport(commit.metadata()));
                if (garbage) {
                    spills.delete(old.spill());
                }
                return garbage;
            });
            return known.isEmpty() ? null : known;
        }));
        if (ticker.nanos() - failedAt > 2 * RETRY && written.isEmpty()) {
            problems.clear(SUBJECT);
        }
    }

    /** The partition's next commit replaces this one. It must then delete this one's spill, and any that no commit came to use. */
    public void loaded(TopicPartition partition, OffsetAndMetadata commit) {
        Set<Spill> garbage = new LinkedHashSet<>();
        written.getOrDefault(partition, List.of()).forEach(old -> garbage.add(old.spill()));
        if (CommitMetadata.read(commit.metadata(), commit.offset()) instanceof Spill spill) {
            garbage.add(spill);
        }
        if (!garbage.isEmpty()) {
            written.put(
                    partition,
                    garbage.stream()
                            .map(spill -> new Written(spill, null, 0))
                            .collect(Collectors.toCollection(ArrayList::new)));
        }
    }

    private static final class SpillsPaused extends KafkaException {
        private static final long serialVersionUID = 1L;
    }
}
