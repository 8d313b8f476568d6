package dev.sluice.server.cluster;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * One shard's commits during one term, as a step machine with no thread, client or clock. It is not thread-safe. Requests go
 * in, one {@link Step} at a time comes out, and the caller does the step and reports how it went.
 *
 * <pre>
 * UNLOADED, IN_DOUBT -> LOADING      something waits, and the lease lasts
 * LOADING            -> CONFIRMING   the last writer is fenced, and the partition is read
 * CONFIRMING         -> ACTIVE       Kafka says that this server still holds the shard
 * any                -> IN_DOUBT     a step failed, so the partition may hold more than is known here
 * any                -> CLOSED       it was draining, and nothing waits
 * any                -> FENCED       the term has ended
 * </pre>
 *
 * <p>Fencing alone is not enough, because a server that wakes from a freeze can fence its own successor. So it writes nothing
 * until Kafka has confirmed its term <em>after</em> the fence. Any later holder then fences later, and reads all that this one
 * stores. A rightful holder that is fenced by such a server just loads again.
 */
final class ShardState {
    static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** A transaction takes no further request once it has this much. */
    static final int BATCH_BYTES = 4 << 20;

    private static final int RECORD_OVERHEAD_BYTES = 200;

    enum Phase {
        UNLOADED,
        LOADING,
        CONFIRMING,
        ACTIVE,
        IN_DOUBT,
        CLOSED,
        FENCED
    }

    sealed interface Step {}

    /** Fence the last writer, and then read the partition. Report with {@link #loaded}. */
    record Load() implements Step {}

    /** Ask Kafka whether the term lasts. Report with {@link #confirmed}. */
    record Confirm() implements Step {}

    /** Store these in one transaction, in which empty stands for a removal. Report with {@link #written}. */
    record Write(Map<CommitKey, Optional<OffsetAndMetadata>> records) implements Step {}

    enum Action {
        COMMIT,
        /** Commits only for a group that has no commit. With no offsets, it just waits until the shard is loaded. */
        IMPORT,
        REMOVE
    }

    private record Request(
            Action action,
            String group,
            Map<TopicPartition, OffsetAndMetadata> offsets,
            long deadline,
            CompletableFuture<Void> done) {}

    private final Map<String, Map<TopicPartition, OffsetAndMetadata>> committed = new HashMap<>();
    private final Queue<Request> waiting = new ArrayDeque<>();
    private final Queue<Request> beingWritten = new ArrayDeque<>();
    private final CompletableFuture<Void> over = new CompletableFuture<>();
    private Map<CommitKey, OffsetAndMetadata> unconfirmed = Map.of();
    private Set<String> changed = new HashSet<>();
    private List<Runnable> answers = new ArrayList<>();
    private Phase phase = Phase.UNLOADED;
    private @Nullable Step step;
    private boolean draining;

    Phase phase() {
        return phase;
    }

    boolean isOver() {
        return phase == Phase.CLOSED || phase == Phase.FENCED;
    }

    Map<TopicPartition, OffsetAndMetadata> committed(String group) {
        return Map.copyOf(committed.getOrDefault(group, Map.of()));
    }

    Map<CommitKey, OffsetAndMetadata> all() {
        Map<CommitKey, OffsetAndMetadata> all = new HashMap<>();
        committed.forEach((group, commits) ->
                commits.forEach((partition, commit) -> all.put(new CommitKey(group, partition), commit)));
        return all;
    }

    Set<String> groups() {
        return Set.copyOf(committed.keySet());
    }

    /** Requests take effect in the order in which they are made. */
    CompletableFuture<Void> request(
            Action action, String group, Map<TopicPartition, OffsetAndMetadata> offsets, long now) {
        if (draining || isOver()) {
            return CompletableFuture.failedFuture(gone());
        }
        Request request = new Request(action, group, offsets, now + TIMEOUT.toNanos(), new CompletableFuture<>());
        waiting.add(request);
        return request.done();
    }

    /** Takes no more requests. The future completes once the earlier ones have been answered. */
    CompletableFuture<Void> drain() {
        draining = true;
        return over;
    }

    /** The term has ended. The step under way may still be reported, and is then ignored. */
    void fence() {
        if (!isOver()) {
            fail(beingWritten, gone());
            fail(waiting, gone());
            end(Phase.FENCED);
        }
    }

    /** Fails the requests that have waited too long. Those that are being written may still be stored. */
    void expire(long now) {
        for (Queue<Request> requests : List.of(beingWritten, waiting)) {
            while (!requests.isEmpty() && now - requests.element().deadline() > 0) {
                fail(
                        requests.remove(),
                        new TimeoutException("Kafka did not confirm the commit within " + TIMEOUT.toSeconds() + " s"));
            }
        }
    }

    /** Whether {@link #next} may have something to do. */
    boolean hasWork() {
        return !isOver() && (draining || !waiting.isEmpty());
    }

    /** Empty while a step is under way, or there is nothing to do. */
    Optional<Step> next(long now, long ownedUntil) {
        if (step != null || isOver()) {
            return Optional.empty();
        }
        if (phase == Phase.CONFIRMING) {
            step = new Confirm();
        } else if (phase == Phase.ACTIVE) {
            step = nextWrite();
        } else if (!waiting.isEmpty() && ownedUntil - now > 0) {
            phase = Phase.LOADING;
            step = new Load();
        }
        if (step == null && draining && waiting.isEmpty()) {
            end(Phase.CLOSED);
        }
        return Optional.ofNullable(step);
    }

    void loaded(Map<CommitKey, OffsetAndMetadata> records) {
        if (finishStep()) {
            unconfirmed = records;
            phase = Phase.CONFIRMING;
        }
    }

    void confirmed() {
        if (finishStep()) {
            committed.clear();
            unconfirmed.forEach((key, commit) -> apply(key, Optional.of(commit)));
            unconfirmed = Map.of();
            phase = Phase.ACTIVE;
        }
    }

    void written() {
        if (step instanceof Write write && finishStep()) {
            write.records().forEach(this::apply);
            write.records().keySet().forEach(key -> changed.add(key.group()));
            succeed(beingWritten);
        }
    }

    /** After a write, those that wait get their turn once the shard has loaded again. After any other step they fail too. */
    void failed(RuntimeException cause) {
        boolean wasWrite = step instanceof Write;
        if (finishStep()) {
            phase = Phase.IN_DOUBT;
            unconfirmed = Map.of();
            beingWritten.forEach(request -> changed.add(request.group()));
            fail(beingWritten, cause);
            if (!wasWrite) {
                fail(waiting, cause);
            }
        }
    }

    /** The completions of futures, which the caller runs once it holds no lock. */
    List<Runnable> takeAnswers() {
        List<Runnable> taken = answers;
        answers = new ArrayList<>();
        return taken;
    }

    /** The groups whose commits were written, or may have been, since the last call. */
    Set<String> takeChanged() {
        Set<String> taken = changed;
        changed = new HashSet<>();
        return taken;
    }

    private @Nullable Write nextWrite() {
        Map<String, Map<TopicPartition, Optional<OffsetAndMetadata>>> batch = new LinkedHashMap<>();
        long bytes = 0;
        while (!waiting.isEmpty() && bytes < BATCH_BYTES) {
            Request request = waiting.remove();
            beingWritten.add(request);
            add(request, batch.computeIfAbsent(request.group(), group -> new HashMap<>()));
            for (OffsetAndMetadata commit : request.offsets().values()) {
                bytes += RECORD_OVERHEAD_BYTES + commit.metadata().length();
            }
        }
        Map<CommitKey, Optional<OffsetAndMetadata>> records = new LinkedHashMap<>();
        batch.forEach((group, commits) ->
                commits.forEach((partition, commit) -> records.put(new CommitKey(group, partition), commit)));
        if (records.isEmpty()) {
            succeed(beingWritten);
            return waiting.isEmpty() ? null : nextWrite();
        }
        return new Write(records);
    }

    /** @param writes what earlier requests of the batch do to the same group */
    private void add(Request request, Map<TopicPartition, Optional<OffsetAndMetadata>> writes) {
        Map<TopicPartition, OffsetAndMetadata> stored = committed.getOrDefault(request.group(), Map.of());
        if (request.action() == Action.REMOVE) {
            writes.clear();
            stored.keySet().forEach(partition -> writes.put(partition, Optional.empty()));
        } else if (request.action() == Action.COMMIT || (stored.isEmpty() && writes.isEmpty())) {
            request.offsets().forEach((partition, commit) -> writes.put(partition, Optional.of(commit)));
        }
    }

    private void apply(CommitKey key, Optional<OffsetAndMetadata> commit) {
        Map<TopicPartition, OffsetAndMetadata> commits =
                committed.computeIfAbsent(key.group(), group -> new HashMap<>());
        commit.ifPresentOrElse(latest -> commits.put(key.partition(), latest), () -> commits.remove(key.partition()));
        if (commits.isEmpty()) {
            committed.remove(key.group());
        }
    }

    /** Returns whether the step's outcome still matters. */
    private boolean finishStep() {
        step = null;
        return !isOver();
    }

    private void end(Phase last) {
        phase = last;
        answers.add(() -> over.complete(null));
    }

    private void succeed(Queue<Request> requests) {
        requests.forEach(request -> answers.add(() -> request.done().complete(null)));
        requests.clear();
    }

    private void fail(Queue<Request> requests, RuntimeException cause) {
        requests.forEach(request -> fail(request, cause));
        requests.clear();
    }

    private void fail(Request request, RuntimeException cause) {
        answers.add(() -> request.done().completeExceptionally(cause));
    }

    /** This is what a consumer throws once it is out of its group. */
    private static CommitFailedException gone() {
        return new CommitFailedException("The subscription has moved to another server");
    }
}
