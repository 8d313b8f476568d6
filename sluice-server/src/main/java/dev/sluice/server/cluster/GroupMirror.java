package dev.sluice.server.cluster;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.kafka.Failures;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.OffsetMetadataTooLarge;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Copies commits to the subscriptions' consumer groups, so that Kafka's tools show their lag. Nothing else depends on the copies.
 * Thread-safe, and only {@link #flush} blocks.
 */
final class GroupMirror {
    private static final Logger LOG = LoggerFactory.getLogger(GroupMirror.class);

    /** Changes within this time share one copy. */
    private static final Duration DELAY = Duration.ofSeconds(3);

    /** At each {@link CommitStores#INTERVAL} that is 200 requests a second, so 10,000 busy subscriptions take 50 s. */
    private static final int MOST_IN_FLIGHT = 50;

    /** Kafka expires a group's offsets after a week by default. */
    private static final Duration REFRESH = Duration.ofHours(6);

    private static final Duration FLUSH_TIMEOUT = Duration.ofSeconds(3);

    /** A commit is one batch in Kafka's own topic, which takes a megabyte. */
    private static final int MAX_TOTAL_METADATA = 256 << 10;

    private final KafkaAdmin admin;
    private final Map<String, Due> due = new LinkedHashMap<>();
    private final Set<String> inFlight = new HashSet<>();

    private final Set<String> failed = new HashSet<>();
    private long refreshedAt = System.nanoTime();

    /** Halved whenever the brokers refuse metadata that is within it, so it finds their limit without a right to ask for that. */
    private volatile int longestMetadata = 64 << 10;

    /** Gives what a group is to show, at the moment of the copy. If that is nothing, the group stays as it is. */
    interface Source {
        Map<TopicPartition, OffsetAndMetadata> toShow(String group);
    }

    /** @param source is empty for a group that is to be deleted */
    private record Due(Optional<Source> source, long at) {}

    GroupMirror(KafkaAdmin admin) {
        this.admin = admin;
    }

    synchronized void note(Source source, Collection<String> changed) {
        Due soon = new Due(Optional.of(source), System.nanoTime() + DELAY.toNanos());
        changed.forEach(group -> due.merge(group, soon, GroupMirror::both));
    }

    /** Deletes the group after any copy that is under way. One that stays behind does no harm, and Kafka expires it. */
    synchronized void delete(String group) {
        due.merge(group, new Due(Optional.empty(), System.nanoTime() + DELAY.toNanos()), GroupMirror::both);
    }

    /** Copies again those that failed, and all of them before Kafka would expire their offsets. To run every minute. */
    synchronized void refresh(Map<Source, Set<String>> groups) {
        boolean all = System.nanoTime() - refreshedAt > REFRESH.toNanos();
        groups.forEach((source, own) -> note(source, all ? own : Sets.intersection(failed, own)));
        failed.clear();
        refreshedAt = all ? System.nanoTime() : refreshedAt;
    }

    void tend() {
        copyDueBy(System.nanoTime());
    }

    /** Copies all that has changed, as fast as Kafka takes it. */
    void flush() {
        long deadline = System.nanoTime() + FLUSH_TIMEOUT.toNanos();
        while (!isDone() && System.nanoTime() - deadline < 0) {
            copyDueBy(System.nanoTime() + DELAY.toNanos());
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(2));
        }
    }

    private synchronized boolean isDone() {
        return due.isEmpty() && inFlight.isEmpty();
    }

    private void copyDueBy(long time) {
        takeDueBy(time).forEach((group, source) -> {
            var unused = CompletableFuture.completedFuture(source)
                    // Whatever the call throws must reach the callback, or the group would stay in flight.
                    .thenCompose(from -> from.isPresent()
                            ? copy(group, from.get().toShow(group))
                            : admin.send(client ->
                                    client.deleteConsumerGroups(List.of(group)).all()))
                    .whenComplete((done, failure) -> finish(group, failure));
        });
    }

    private synchronized Map<String, Optional<Source>> takeDueBy(long time) {
        Map<String, Optional<Source>> taken = new LinkedHashMap<>();
        for (var groups = due.entrySet().iterator(); groups.hasNext() && inFlight.size() < MOST_IN_FLIGHT; ) {
            Map.Entry<String, Due> group = groups.next();
            if (group.getValue().at() - time > 0) {
                break;
            }
            // One request at a time for each group, so that an older copy cannot land after a newer.
            if (inFlight.add(group.getKey())) {
                taken.put(group.getKey(), group.getValue().source());
                groups.remove();
            }
        }
        return taken;
    }

    private CompletableFuture<Void> copy(String group, Map<TopicPartition, OffsetAndMetadata> commits) {
        if (commits.isEmpty()) {
            return CompletableFuture.completedFuture(null);
        }
        int limit = Math.min(longestMetadata, MAX_TOTAL_METADATA / commits.size());
        Map<TopicPartition, OffsetAndMetadata> fitting = Map.copyOf(Maps.transformValues(
                commits,
                commit -> commit.metadata().length() <= limit ? commit : new OffsetAndMetadata(commit.offset())));
        int longest = fitting.values().stream()
                .mapToInt(commit -> commit.metadata().length())
                .max()
                .orElse(0);
        return admin.send(client ->
                        client.alterConsumerGroupOffsets(group, fitting).all())
                .exceptionallyCompose(failure -> {
                    if (longest > 0 && Failures.unwrap(failure) instanceof OffsetMetadataTooLarge) {
                        longestMetadata = Math.min(longestMetadata, Integer.highestOneBit(longest - 1));
                        return copy(group, commits);
                    }
                    return CompletableFuture.failedFuture(failure);
                });
    }

    private synchronized void finish(String group, @Nullable Throwable failure) {
        inFlight.remove(group);
        if (failure != null) {
            LOG.debug("Group {} is not up to date", group, failure);
            failed.add(group);
        }
    }

    private static Due both(Due earlier, Due later) {
        return new Due(earlier.source().isEmpty() ? earlier.source() : later.source(), earlier.at());
    }
}
