package dev.sluice.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.CommitStore;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.RetriableCommitFailedException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.OffsetMetadataTooLarge;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Does the steps of one {@link ShardState} against Kafka. Thread-safe, and its callers never wait for Kafka. It takes a thread
 * only while it has work, and begins each transaction as soon as the last has ended. Futures complete on that thread.
 */
final class ShardStore {
    /** Below Kafka's default limit for a record. One that the broker refused would fail the commits of the whole shard. */
    private static final int MAX_METADATA_BYTES = 1_000_000;

    private static final Logger LOG = LoggerFactory.getLogger(ShardStore.class);

    private final KafkaSettings kafka;
    private final Membership membership;
    private final ShardTerm term;
    private final Executor executor;
    private final AtomicReference<@Nullable ShardLog> log = new AtomicReference<>();

    /** Guards itself and {@link #working}. */
    private final ShardState state = new ShardState();

    private boolean working;
    private volatile boolean failing;

    ShardStore(KafkaSettings kafka, Membership membership, ShardTerm term, Executor executor) {
        this.kafka = kafka;
        this.membership = membership;
        this.term = term;
        this.executor = executor;
    }

    /** One subscription's view. The shard must have loaded. */
    CommitStore of(String group) {
        return new CommitStore() {
            @Override
            public Map<TopicPartition, OffsetAndMetadata> committed() {
                return ShardStore.this.committed(group);
            }

            @Override
            public CompletableFuture<Void> commit(Map<TopicPartition, OffsetAndMetadata> offsets) {
                if (offsets.values().stream().anyMatch(ShardStore::isTooLarge)) {
                    return CompletableFuture.failedFuture(new OffsetMetadataTooLarge(
                            "A partition's metadata is over " + MAX_METADATA_BYTES + " bytes"));
                }
                return request(ShardState.Action.COMMIT, group, offsets);
            }

            @Override
            public long ownedUntil() {
                return membership.ownedUntil(term);
            }
        };
    }

    /** Completes once the shard has loaded, and all earlier requests are stored. */
    CompletableFuture<Void> load() {
        return request(ShardState.Action.IMPORT, "", Map.of());
    }

    CompletableFuture<Void> request(
            ShardState.Action action, String group, Map<TopicPartition, OffsetAndMetadata> offsets) {
        Map<TopicPartition, OffsetAndMetadata> copy = Map.copyOf(offsets);
        return thenWork(() -> state.request(action, group, copy, System.nanoTime()));
    }

    CompletableFuture<Void> drain() {
        return thenWork(state::drain);
    }

    Map<TopicPartition, OffsetAndMetadata> committed(String group) {
        return read(() -> state.committed(group));
    }

    Set<String> groups() {
        return read(state::groups);
    }

    Set<String> takeChanged() {
        return read(state::takeChanged);
    }

    /** Whether the term ended before the last commits were stored. */
    boolean isFenced() {
        return read(state::phase) == ShardState.Phase.FENCED;
    }

    /** Notices time passing and the end of the term, also while a step waits for Kafka. */
    void tend() {
        update(machine -> machine.expire(System.nanoTime()));
        if (read(state::isOver)) {
            closeLog();
        } else {
            // A load may have waited for the lease.
            thenWork(() -> true);
        }
    }

    private <T> T read(Supplier<T> query) {
        synchronized (state) {
            return query.get();
        }
    }

    /** Completes nobody else's future, because the caller may hold a lock of its own. */
    private <T> T thenWork(Supplier<T> change) {
        synchronized (state) {
            T result = change.get();
            if (!working && state.hasWork()) {
                executor.execute(this::work);
                working = true;
            }
            return result;
        }
    }

    private void update(Consumer<ShardState> change) {
        List<Runnable> answers;
        synchronized (state) {
            if (term.is(ShardTerm.Phase.ENDED)) {
                state.fence();
            }
            change.accept(state);
            answers = state.takeAnswers();
        }
        answers.forEach(Runnable::run);
    }

    private void work() {
        for (Optional<ShardState.Step> step = next(); step.isPresent(); step = next()) {
            try {
                perform(step.get());
            } catch (RuntimeException | Error e) {
                closeLog();
                noteFailure(e);
                // A refusal for want of an ACL will not pass, and the caller should say so.
                RuntimeException cause = Throwables.getRootCause(e) instanceof AuthorizationException denied
                        ? denied
                        : new RetriableCommitFailedException(String.valueOf(e.getMessage()), e);
                update(machine -> machine.failed(cause));
            }
        }
        if (read(state::isOver)) {
            closeLog();
        }
    }

    private Optional<ShardState.Step> next() {
        List<ShardState.Step> next = new ArrayList<>(1);
        update(machine -> {
            machine.next(System.nanoTime(), membership.ownedUntil(term)).ifPresent(next::add);
            working = !next.isEmpty();
        });
        return next.stream().findFirst();
    }

    private void perform(ShardState.Step step) {
        if (step instanceof ShardState.Write write) {
            Objects.requireNonNull(log.get(), "the shard has closed").write(write.records(), () -> read(state::all));
            failing = false;
            update(ShardState::written);
        } else if (step instanceof ShardState.Confirm) {
            Failures.await(membership.confirm(term), KafkaSettings.PATIENCE);
            update(ShardState::confirmed);
        } else {
            ShardLog opened = new ShardLog(kafka, term.shard());
            log.set(opened);
            Map<CommitKey, OffsetAndMetadata> records = opened.takeOver();
            update(machine -> machine.loaded(records));
        }
    }

    private void noteFailure(Throwable failure) {
        if (!failing && !term.is(ShardTerm.Phase.ENDED)) {
            LOG.warn(
                    "Cannot store the commits of shard {}, and will try again: {}",
                    term.shard(),
                    Throwables.getRootCause(failure).toString());
        }
        failing = true;
    }

    private void closeLog() {
        ShardLog open = log.getAndSet(null);
        if (open != null) {
            open.close();
        }
    }

    /** A character takes at most three bytes, so most texts need no count. */
    private static boolean isTooLarge(OffsetAndMetadata commit) {
        String text = commit.metadata();
        return text.length() > MAX_METADATA_BYTES / 3 && text.getBytes(UTF_8).length > MAX_METADATA_BYTES;
    }
}
