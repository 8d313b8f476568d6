package dev.sluice.internal.dispatch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Delivery;
import dev.sluice.Poller;
import dev.sluice.Receipt;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.CheckpointScope;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.engine.EngineConfig;
import dev.sluice.internal.engine.FetchedRange;
import dev.sluice.internal.engine.FlowControl;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.internal.runtime.TestLocks;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.WakeupException;
import org.junit.jupiter.api.Test;

/** Polls and extends leases on a clock that only the test moves. Commits happen only when the test makes them. */
class PollersTest {
    private static final TopicPartition ID = new TopicPartition("orders", 0);
    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

    private long now = 1;
    private long nextOffset;
    private EngineLock lock;
    private PollDispatcher<byte[], byte[]> dispatcher;

    @Test
    void aSilentPollerIsProbedEvenThoughAnotherAlwaysHasRoom() {
        start(false);
        var silent = poller(SECOND);
        var working = poller(60 * SECOND);
        fetch(1);
        assertThat(silent.pollAsync(10, 1000).getNow(List.of())).hasSize(1);
        for (int i = 0; i < 2; i++) {
            now += 2 * SECOND;
            lock.run(engine -> engine.tick(0));
        }
        working.pollAsync(10, 1000).getNow(null).forEach(Delivery::ack);
        var probe = silent.pollAsync(10, 1000);
        var rest = working.pollAsync(10, 1000);

        now += 10 * SECOND;
        fetch(5);

        assertThat(probe.getNow(List.of())).hasSize(1);
        assertThat(rest.getNow(List.of())).hasSize(4);
    }

    @Test
    void aSilentPollerThatExtendsALeaseIsProbedAtOnceButOnlyOnce() {
        start(false);
        var silent = poller(SECOND);
        var working = poller(60 * SECOND);
        fetch(2);
        Delivery<byte[], byte[]> kept = silent.pollAsync(10, 1000).getNow(null).get(0);
        ReceiptHandler receipts = new ReceiptHandler(lock, false);
        assertThat(receipts.extend(List.of(kept.receipt()), 60 * SECOND)).isCompleted();
        for (int i = 0; i < 2; i++) {
            now += 2 * SECOND;
            lock.run(engine -> engine.tick(0));
        }
        working.pollAsync(10, 1000).getNow(null).forEach(Delivery::ack);

        for (int expected : new int[] {1, 0}) {
            var probe = silent.pollAsync(10, 1000);
            var rest = working.pollAsync(10, 1000);
            assertThat(receipts.extend(List.of(kept.receipt()), 60 * SECOND)).isCompleted();
            fetch(3);

            assertThat(probe.getNow(List.of())).hasSize(expected);
            assertThat(rest.getNow(List.of())).hasSize(3 - expected);
        }
    }

    @Test
    void underExactlyOnceNoExtensionIsConfirmedBeforeAnEarlierOne() {
        start(true);
        fetch(2);
        var polled = poller(10 * SECOND).pollAsync(10, 1000);
        commit();
        commit();
        List<Receipt> leases =
                polled.getNow(null).stream().map(Delivery::receipt).toList();
        ReceiptHandler receipts = new ReceiptHandler(lock, true);
        assertThat(receipts.extend(leases, SECOND)).isCompleted();

        CompletableFuture<?> needsCommit = receipts.extend(leases.subList(0, 1), 600 * SECOND);
        CompletableFuture<?> needsNone = receipts.extend(leases.subList(1, 2), SECOND);

        assertThat(List.of(needsCommit, needsNone)).noneMatch(CompletableFuture::isDone);
        commit();
        assertThat(needsNone).isCompleted();
    }

    private void start(boolean exactlyOnce) {
        var config = new EngineConfig(
                1, 1, 5, false, exactlyOnce, false, EngineConfig.Policy.NONE, EngineConfig.Sizes.DEFAULT);
        lock = TestLocks.newLock(() -> now, new TestLocks.NoThreads(() -> {}), config);
        Settings settings = new Settings("test");
        settings.kafka.put("bootstrap.servers", "localhost:1");
        dispatcher = new PollDispatcher<>(
                new DispatchContext(lock, settings, new ClientConfig(settings)), WakeupException::new);
        TestLocks.start(
                lock,
                dispatcher,
                engine -> {},
                engine -> engine.assign(ID, Checkpoint.at(new CheckpointScope(Uuid.ZERO_UUID, 0, 0), 0, -1)));
        commit();
    }

    private Poller<byte[], byte[]> poller(long lease) {
        return new FlowControlledPoller<>(dispatcher, new FlowControl(10, 1000, lease, 1, false), 10);
    }

    private void commit() {
        lock.run(engine -> engine.prepareCommits(true).forEach(commit -> engine.confirm(commit, null)));
    }

    /** Each message has a key of its own. */
    private void fetch(int messages) {
        lock.run(engine -> {
            FetchedRange range =
                    new FetchedRange(engine.partition(ID), nextOffset, nextOffset + messages, -1, messages);
            for (int i = 0; i < messages; i++) {
                byte[] key = {(byte) nextOffset};
                range.add(new ConsumerRecord<>(ID.topic(), 0, nextOffset++, key, key), key, 0, false);
            }
            engine.offer(range);
        });
    }
}
