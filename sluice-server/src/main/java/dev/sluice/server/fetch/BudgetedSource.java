package dev.sluice.server.fetch;

import com.google.common.collect.Maps;
import dev.sluice.spi.LogSource;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.internals.Fetch;
import org.apache.kafka.clients.consumer.internals.SubscriptionState.FetchPosition;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Timer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A Kafka consumer with no group that receives and decodes only what the memory budget has granted. */
final class BudgetedSource implements LogSource {
    private static final Logger LOG = LoggerFactory.getLogger(BudgetedSource.class);

    /** A source that holds memory looks this often whether others need it. */
    private static final long LONGEST_WAIT_MILLIS = 1000;

    /** The library shows a failure to read for 5 s after its latest report. */
    private static final long REPORT_INTERVAL = Duration.ofSeconds(3).toNanos();

    /** What was fetched for paused partitions is kept only up to this. */
    private static final long MOST_PAUSED_BYTES = 8 << 20;

    /** Some partitions cannot be read on. The others can. */
    static final class Unreadable extends KafkaException {
        private static final long serialVersionUID = 1L;

        final transient Map<TopicPartition, String> reasons;

        Unreadable(Map<TopicPartition, String> reasons) {
            super(reasons.values().iterator().next());
            this.reasons = Map.copyOf(reasons);
        }
    }

    private final FetchMemory memory;
    private final ConsumerParts parts;
    private final TrimmingFetcher fetcher;
    private final Runnable onClose;
    private final AtomicBoolean woken = new AtomicBoolean();
    private long reportedAt = System.nanoTime() - REPORT_INTERVAL;

    BudgetedSource(Map<String, Object> properties, FetchMemory memory, Runnable onMetadata, Runnable onClose) {
        this.memory = memory;
        this.onClose = onClose;
        parts = new ConsumerParts(properties, memory, onMetadata);
        fetcher = new TrimmingFetcher(parts, memory);
        memory.onGrant(parts::wakeNetwork);
    }

    @Override
    public void assign(Collection<TopicPartition> partitions) {
        Set<TopicPartition> assigned = new HashSet<>(partitions);
        fetcher.retain(assigned);
        fetcher.unreadable.keySet().retainAll(assigned);
        if (parts.positions.assignFromUser(assigned)) {
            parts.metadata.requestUpdateForNewTopics();
        }
    }

    @Override
    public void seek(TopicPartition partition, OffsetAndMetadata position) {
        FetchPosition before = parts.positions.position(partition);
        if (before != null && before.offset != position.offset() && fetcher.unreadable.remove(partition) != null) {
            parts.positions.resume(partition);
        }
        FetchPosition after =
                new FetchPosition(position.offset(), position.leaderEpoch(), parts.metadata.currentLeader(partition));
        position.leaderEpoch().ifPresent(epoch -> parts.metadata.updateLastSeenEpochIfNewer(partition, epoch));
        parts.positions.seekUnvalidated(partition, after);
    }

    @Override
    public void pause(TopicPartition partition) {
        parts.positions.pause(partition);
    }

    @Override
    public void resume(TopicPartition partition) {
        fetcher.unreadable.remove(partition);
        parts.positions.resume(partition);
    }

    @Override
    public ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
        Timer timer = Time.SYSTEM.timer(timeout);
        do {
            if (woken.getAndSet(false)) {
                throw new WakeupException();
            }
            if (memory.shouldYield()) {
                fetcher.retain(Set.of());
            }
            reportTrouble();
            parts.offsets.validatePositionsIfNeeded();
            parts.offsets.resetPositionsIfNeeded();
            Fetch<byte[], byte[]> fetch = decode();
            if (!fetch.isEmpty()) {
                // The next response travels while the caller works on this one. Nothing here may throw, as a poll of
                // the network does for another topic's error, because the positions are past these records already.
                if (sendFetches()) {
                    parts.network.transmitSends();
                }
                return parts.interceptors.onConsume(new ConsumerRecords<>(fetch.records(), fetch.nextOffsets()));
            }
            memory.settle();
            sendFetches();
            boolean validating = !parts.positions.hasAllFetchPositions();
            exchange(Time.SYSTEM.timer(
                    Math.min(timer.remainingMs(), validating ? parts.retryBackoffMillis : LONGEST_WAIT_MILLIS)));
            timer.update();
        } while (timer.notExpired() || canDecode());
        return ConsumerRecords.empty();
    }

    private Fetch<byte[], byte[]> decode() {
        if (!memory.reserveToDecode()) {
            return Fetch.empty();
        }
        Fetch<byte[], byte[]> fetch = fetcher.collectFetch();
        if (fetch.numRecords() > 0) {
            memory.delivered();
        }
        if (fetch.numRecords() < fetcher.maxPollRecords && !fetcher.hasAvailableFetches()) {
            // The fetcher has run out, and would keep its last response until another comes.
            Set<TopicPartition> paused = memory.partitions();
            paused.retainAll(parts.positions.pausedPartitions());
            fetcher.retain(memory.bufferedBytes() > MOST_PAUSED_BYTES ? Set.of() : paused);
        }
        return fetch;
    }

    private boolean canDecode() {
        return !memory.isOutOfMemory() && fetcher.hasAvailableFetches();
    }

    private boolean sendFetches() {
        parts.offsets.validatePositionsOnMetadataChange();
        return !memory.isOutOfMemory() && fetcher.sendFetches() > 0;
    }

    private void exchange(Timer timer) {
        parts.network.poll(timer, () -> !canDecode());
        memory.arriving(parts.arrivingBytes());
    }

    /** The reader answers an exception by reporting it and reading on from where it was. */
    private void reportTrouble() {
        if (!fetcher.unreadable.isEmpty()) {
            throw new Unreadable(fetcher.unreadable);
        }
        Optional<String> trouble = memory.trouble();
        if (trouble.isPresent() && System.nanoTime() - reportedAt >= REPORT_INTERVAL) {
            reportedAt = System.nanoTime();
            if (memory.forgetOversizeResponse()) {
                // The next fetch asks again, which is how it learns that retention or a seek has passed the batch.
                parts.disconnect();
                throw new KafkaException(trouble.get() + ". The offsets are " + offsets());
            }
            throw new KafkaException(trouble.get());
        }
    }

    private Map<TopicPartition, Long> offsets() {
        return Maps.transformValues(parts.positions.allConsumed(), OffsetAndMetadata::offset);
    }

    /** Returns the id that the source fetches this topic by, or zero if it knows none. */
    Uuid topicId(String topic) {
        return parts.metadata.topicIds().getOrDefault(topic, Uuid.ZERO_UUID);
    }

    void refreshMetadata() {
        parts.metadata.requestUpdate(true);
    }

    @Override
    public long position(TopicPartition partition, Duration timeout) {
        Timer timer = Time.SYSTEM.timer(timeout);
        FetchPosition position = parts.positions.validPosition(partition);
        while (position == null && timer.notExpired()) {
            parts.offsets.validatePositionsIfNeeded();
            parts.offsets.resetPositionsIfNeeded();
            exchange(Time.SYSTEM.timer(Math.min(timer.remainingMs(), parts.retryBackoffMillis)));
            timer.update();
            position = parts.positions.validPosition(partition);
        }
        if (position == null) {
            throw new TimeoutException("finding the position in " + partition);
        }
        return position.offset;
    }

    @Override
    public long endOffset(TopicPartition partition, Duration timeout) {
        return parts.offsets
                .endOffsets(List.of(partition), Time.SYSTEM.timer(timeout))
                .getOrDefault(partition, 0L);
    }

    @Override
    public void idle() {
        if (memory.shouldYield()) {
            if (memory.isReceiving()) {
                parts.disconnect();
                memory.arriving(0);
            }
            fetcher.retain(Set.of());
            memory.giveUpGrant();
        }
        memory.settle();
    }

    @Override
    public void wakeup() {
        woken.set(true);
        parts.wakeNetwork();
    }

    @Override
    public Map<MetricName, ? extends Metric> metrics() {
        return Map.copyOf(parts.metrics.metrics());
    }

    @Override
    public void close() {
        try (parts) {
            // This tells the brokers to forget the fetch sessions.
            fetcher.close(Time.SYSTEM.timer(Duration.ofMillis(200)));
        } catch (KafkaException e) {
            LOG.debug("A source released its resources, but not gracefully", e);
        } finally {
            memory.close();
            onClose.run();
        }
    }
}
