package dev.sluice.internal.kafka;

import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.runtime.Signal;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.KafkaClients;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;

/** Takes part in the group with a consumer whose partitions are all paused, so that it fetches nothing. */
final class KafkaGroupClient implements GroupClient {
    final KafkaConsumer<byte[], byte[]> consumer;

    /** The group's id for this member. Any thread may read it. */
    volatile String memberId = "";

    private final Settings settings;
    private final ClientConfig config;
    private final KafkaAdmin admin;
    private final Signal signal;
    private boolean subscribed;

    /** The signal wakes this thread while it waits for revoked partitions to drain. */
    KafkaGroupClient(Settings settings, ClientConfig config, KafkaAdmin admin, Signal signal) {
        this.settings = settings;
        this.config = config;
        this.admin = admin;
        this.signal = signal;
        consumer = KafkaClients.open(() -> new KafkaConsumer<>(config.member()));
    }

    @Override
    public void poll(Listener listener) {
        if (!subscribed && config.pattern != null) {
            consumer.subscribe(config.pattern, new RebalanceAdapter(listener));
        } else if (!subscribed) {
            consumer.subscribe(settings.topics, new RebalanceAdapter(listener));
        }
        subscribed = true;
        consumer.poll(Duration.ZERO);
    }

    private final class RebalanceAdapter implements ConsumerRebalanceListener {
        private final Listener listener;

        RebalanceAdapter(Listener listener) {
            this.listener = listener;
        }

        @Override
        public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
            try {
                pause(partitions);
            } catch (WakeupException meantForACommit) {
                pause(partitions);
            }
            memberId = consumer.groupMetadata().memberId();
            listener.onAssigned(partitions);
        }

        private void pause(Collection<TopicPartition> partitions) {
            consumer.pause(partitions);
            // With a position, the consumer has no reason to look one up.
            partitions.forEach(partition -> consumer.seek(partition, 0));
        }

        @Override
        public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
            signal.runToEnd(listener.onRevoked(Set.copyOf(partitions)));
        }

        @Override
        public void onPartitionsLost(Collection<TopicPartition> partitions) {
            listener.onLost(Set.copyOf(partitions));
        }
    }

    @Override
    public Set<TopicPartition> assignment() {
        return consumer.assignment();
    }

    @Override
    public Set<TopicPartition> confirmedAssignment() {
        String self = consumer.groupMetadata().memberId();
        return admin.members(String.valueOf(settings.name)).stream()
                .filter(member -> member.consumerId().equals(self))
                .flatMap(member -> member.assignment().topicPartitions().stream())
                .collect(Collectors.toSet());
    }

    @Override
    public Map<TopicPartition, OffsetAndMetadata> committed(Set<TopicPartition> partitions, Duration timeout) {
        return consumer.committed(partitions, timeout);
    }

    @Override
    public CompletableFuture<Void> commit(Map<TopicPartition, OffsetAndMetadata> offsets, Duration timeout) {
        CommitErrors.translate(() -> consumer.commitSync(offsets, timeout));
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public void wakeup() {
        consumer.wakeup();
    }
}
