package dev.sluice.server.cluster;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.api.Requests;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The consumer that is this server in the servers' group, and its thread. It reads no record.
 *
 * <p>The consumer does not say when a heartbeat was answered, so the thread commits an offset twice a second. Kafka takes a
 * commit only from a member of the current generation, and starts that member's session anew. So for nearly a session from the
 * sending of a commit that succeeded, no other server gets this one's shards.
 */
final class GroupMember implements AutoCloseable {
    static final String GROUP = "sluice.servers";

    private static final Logger LOG = LoggerFactory.getLogger(GroupMember.class);

    /** The shortest that a stock broker allows. */
    private static final Duration SESSION = Duration.ofSeconds(6);

    private static final Duration CONFIRM_INTERVAL = Duration.ofMillis(500);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(100);
    private static final Duration VACANCY_INTERVAL = Duration.ofSeconds(1);

    private final Membership membership;
    private final LongSupplier catalogPosition;
    private final KafkaAdmin admin;
    private final String instanceId;
    private final Map<String, Object> settings;
    private final Duration session;
    private final Thread thread = new Thread(this::run, "sluice-group");
    private volatile Consumer<byte[], byte[]> consumer;
    private volatile Optional<Throwable> failure = Optional.empty();
    private volatile Duration leaveTimeout = Duration.ZERO;
    private volatile boolean closed;
    private long confirmedAt = System.nanoTime();

    /**
     * @param instanceId a server that starts with the same takes this one's place at once, without waiting out its session
     * @param catalogPosition is the offset that is committed, so that Kafka's tools show no lag that is not there
     */
    GroupMember(
            KafkaSettings kafka,
            KafkaAdmin admin,
            Membership membership,
            String instanceId,
            LongSupplier catalogPosition) {
        this.admin = admin;
        this.instanceId = instanceId;
        this.membership = membership;
        this.catalogPosition = catalogPosition;
        settings = kafka.forConsumer(
                // The heartbeat thread wakes once each retry backoff.
                Map.of("session.timeout.ms", (int) SESSION.toMillis(), "retry.backoff.ms", 50),
                Map.of(
                        "group.id",
                        GROUP,
                        "group.instance.id",
                        instanceId,
                        "group.protocol",
                        "classic",
                        "partition.assignment.strategy",
                        ShardAssignor.class.getName(),
                        "heartbeat.interval.ms",
                        200,
                        "enable.auto.commit",
                        false,
                        "allow.auto.create.topics",
                        false,
                        ShardAssignor.MEMBERSHIP,
                        membership));
        session = Duration.ofMillis(Long.parseLong(
                String.valueOf(settings.get("session.timeout.ms")).strip()));
        // This is also how long a rebalance waits for a member, which must not be less than its session.
        settings.put("max.poll.interval.ms", (int) session.plusSeconds(30).toMillis());
        consumer = newConsumer(settings);
        thread.setDaemon(true);
        thread.start();
    }

    Duration session() {
        return session;
    }

    /** What keeps the server out of the group, other than that Kafka does not answer. */
    Optional<Throwable> failure() {
        return failure;
    }

    /** Leaves the group, and waits this long for Kafka to hear of it. */
    void leave(Duration timeout) {
        if (!closed) {
            leaveTimeout = timeout;
            closed = true;
            consumer.wakeup();
            membership.confirmations().close(ApiException.stopping());
            Uninterruptibles.joinUninterruptibly(thread, timeout.plusSeconds(1));
        }
    }

    @Override
    public void close() {
        leave(Duration.ZERO);
    }

    private static Consumer<byte[], byte[]> newConsumer(Map<String, Object> settings) {
        return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    private void run() {
        do {
            takePart();
        } while (renewOnceVacant());
    }

    /**
     * Waits until the group has no member with this instance id, since joining sooner would fence a live one in turn. A member that
     * a late copy of this server's own request made has no process, so its session runs out. Returns false if this is closed first.
     */
    private boolean renewOnceVacant() {
        while (!closed) {
            try {
                if (admin.members(GROUP).stream()
                        .noneMatch(member -> member.groupInstanceId().equals(Optional.of(instanceId)))) {
                    consumer = newConsumer(settings);
                    LOG.info("This server's place in Kafka is free, so it joins again");
                    return true;
                }
            } catch (RuntimeException e) {
                LOG.warn("Cannot join group {} again, and will keep trying: {}", GROUP, e.toString());
            }
            membership.confirmations().await(VACANCY_INTERVAL);
        }
        return false;
    }

    /** Returns, with the consumer closed, once the server leaves or is fenced. */
    private void takePart() {
        try {
            consumer.subscribe(List.of(ShardLog.NAME), new Callbacks());
            while (!closed) {
                stepOrPause();
            }
        } catch (FencedInstanceIdException e) {
            LOG.error(
                    "Another member has taken this server's place in Kafka, so it takes no calls until that one has gone."
                            + " If that lasts, give each server its own address with --advertise");
            failure = Optional.of(e);
            membership.expelled();
        } finally {
            closeConsumer();
        }
    }

    private void closeConsumer() {
        try {
            consumer.close(CloseOptions.timeout(leaveTimeout)
                    .withGroupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
        } catch (RuntimeException e) {
            LOG.debug("Group {} gives this member up when its session has run out", GROUP, e);
        }
    }

    private void stepOrPause() {
        try {
            step();
        } catch (FencedInstanceIdException fenced) {
            throw fenced;
        } catch (WakeupException | RetriableException | RebalanceInProgressException | CommitFailedException passing) {
            LOG.debug("The next poll of group {} carries on", GROUP, passing);
        } catch (RuntimeException | Error e) {
            if (failure.isEmpty()) {
                LOG.warn("Cannot take part in group {}, and will keep trying: {}", GROUP, e.toString());
            }
            failure = Optional.of(e);
            Uninterruptibles.sleepUninterruptibly(CONFIRM_INTERVAL);
        }
    }

    private void step() {
        if (membership.isRebalancing()) {
            consumer.poll(Duration.ofMillis(10));
            return;
        }
        Requests confirmations = membership.confirmations();
        confirmations.await(POLL_INTERVAL);
        if (membership.needsRebalance()) {
            consumer.enforceRebalance("a server's shards or phase changed");
        }
        consumer.poll(Duration.ZERO);
        if (!membership.isRebalancing()
                && (confirmations.isAsked() || System.nanoTime() - confirmedAt > CONFIRM_INTERVAL.toNanos())) {
            confirm(confirmations);
        }
    }

    private void confirm(Requests confirmations) {
        CompletableFuture<Void> round = confirmations.take();
        long sentAt = System.nanoTime();
        // The margin is for clocks that run at different speeds, and for what the server does after it has looked at
        // the time.
        Duration lease = session.minus(session.dividedBy(6));
        try {
            consumer.commitSync(Map.of(Catalog.PARTITION, new OffsetAndMetadata(catalogPosition.getAsLong())), lease);
        } catch (RuntimeException | Error e) {
            // Those who wait are answered by the next commit that succeeds.
            Futures.whenDone(confirmations.add(), Runnable::run, round::complete, round::completeExceptionally);
            throw e;
        }
        confirmedAt = sentAt;
        failure = Optional.empty();
        membership.confirmedUntil(sentAt + lease.toNanos());
        round.complete(null);
    }

    private final class Callbacks implements ConsumerRebalanceListener {
        @Override
        public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
            consumer.pause(partitions);
            // With a position, the consumer asks Kafka for none.
            partitions.forEach(partition -> consumer.seek(partition, 0));
        }

        /** Every rebalance calls this. The shards stay held, because the server's report claims them. */
        @Override
        public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}

        @Override
        public void onPartitionsLost(Collection<TopicPartition> partitions) {
            membership.expelled();
        }
    }
}
