package dev.sluice.server.catalog;

import com.google.common.base.Preconditions;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.ByteString;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.kafka.Failures;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.proto.CatalogChange;
import dev.sluice.server.proto.WriteRequest;
import dev.sluice.server.proto.WriteResponse;
import java.util.HashSet;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;

/**
 * Decides and stores changes, one at a time on each server. Thread-safe, and blocks.
 *
 * <p>The writer decides on entries that nobody else can change, since it holds the lock and Kafka fences every other producer.
 * Another server decides on its own copy, and sends the writer the change with the keys that it read. The writer refuses the
 * change if one of those has been written since, and the server then decides again. No server holds a lock on another.
 */
final class Changes implements AutoCloseable {
    /** Stands for a term as the writer that the group has not given. */
    private static final long BEFORE_THE_GROUP = -1;

    private final KafkaSettings settings;
    private final Entries entries;
    private final Replica replica;
    private final Supplier<OtherServers> others;
    private final ReentrantLock lock = new ReentrantLock(true);
    private volatile @Nullable Writing writing;
    private volatile boolean closed;

    /** The offset after the latest change that this server stored, or found as it began to write. */
    private volatile long storedUpTo;

    /** What lies before this offset shows on every server that answers calls. */
    private final AtomicLong announcedUpTo = new AtomicLong();

    /** The keys of subscriptions whose seek has failed, and may still be stored. It changes only under the lock. */
    private final Set<String> inDoubt = ConcurrentHashMap.newKeySet();

    /** Guarded by the lock. */
    private Attempt attempt = new Attempt(false, 0);

    private record Writing(CatalogLog log, long term) {}

    /** One run of a piece of work. */
    private static final class Attempt {
        final boolean isWriter;
        final Set<String> reads = new HashSet<>();
        long readAt;
        boolean hasCommitted;

        Attempt(boolean isWriter, long readAt) {
            this.isWriter = isWriter;
            this.readAt = readAt;
        }
    }

    Changes(KafkaSettings settings, Entries entries, Replica replica, Supplier<OtherServers> others) {
        this.settings = settings;
        this.entries = entries;
        this.replica = replica;
        this.others = others;
    }

    /** Whether this server holds the transactional id and Kafka still names it as the writer. Never blocks. */
    boolean isWriter() {
        Writing now = writing;
        return now != null && others.get().writerTerm().equals(OptionalLong.of(now.term()));
    }

    /** Never blocks. An empty name stands for all entries of the kind. */
    void noteRead(Kind<?> kind, String name) {
        if (lock.isHeldByCurrentThread() && !attempt.isWriter) {
            attempt.reads.add(kind.key(name));
        }
    }

    <T> T exclusively(Supplier<T> work) {
        return lock.isHeldByCurrentThread() ? work.get() : locked(() -> untilStored(others.get()::writerTerm, work));
    }

    /**
     * Runs the work as the writer, whatever the group says. A writer that this fences takes the id back. It is tried once, because
     * another try would fence the others again even if one of them has done the work.
     */
    void asFirstWriter(Runnable work) {
        locked(() -> {
            try {
                return once(OptionalLong.of(BEFORE_THE_GROUP), () -> {
                    work.run();
                    return true;
                });
            } catch (WriteRefused refused) {
                throw unavailable(refused);
            } finally {
                endTerm();
            }
        });
    }

    /** Takes or gives up the transactional id, as the group says. Taking it settles a transaction that holds up all readers. */
    void followGroup() {
        if (others.get().writerTerm().isPresent() ? !isWriter() : writing != null) {
            try {
                locked(() -> begin(others.get().writerTerm()));
            } catch (WriteRefused refused) {
                throw unavailable(refused);
            }
        }
    }

    void commit(Change change) {
        Preconditions.checkState(lock.isHeldByCurrentThread(), "not inside exclusively");
        CatalogChange.Builder request = CatalogChange.newBuilder();
        change.writes().forEach((key, entry) -> {
            Entries.Row before = entries.row(key);
            byte[] replaced = before == null ? null : before.value();
            request.putWrites(
                    key, entry.map(put -> EntryFormat.write(put, replaced)).orElse(ByteString.EMPTY));
        });
        change.fence().map(Fence::generation).ifPresent(request::setFence);
        try {
            storeOrForward(request);
        } catch (RuntimeException e) {
            if (change.fence().isPresent() && !(e instanceof WriteRefused)) {
                change.writes().keySet().stream()
                        .filter(key -> key.startsWith(Kind.SUBSCRIPTION.key("")))
                        .forEach(inDoubt::add);
            }
            throw e;
        }
        // An earlier write of these keys has now been read, or else the writer will refuse it if it comes late.
        change.writes().keySet().forEach(inDoubt::remove);
        attempt.hasCommitted = true;
    }

    /** Whether a fenced change of the subscription has failed in a way that may yet let it be stored. Never blocks. */
    boolean isInDoubt(String subscription) {
        return inDoubt.contains(Kind.SUBSCRIPTION.key(subscription));
    }

    private void storeOrForward(CatalogChange.Builder request) {
        if (attempt.isWriter) {
            store(request.build());
        } else {
            request.setReadAt(attempt.readAt)
                    .addAllReads(
                            Sets.union(attempt.reads, request.getWritesMap().keySet()));
            long after = forward(WriteRequest.newBuilder().setChange(request).build());
            replica.readTo(after);
            attempt.readAt = after;
            storedUpTo = after;
        }
    }

    /** Returns once every server shows all that this one has stored, or else has stopped trusting its copy. */
    void announce() {
        announce(storedUpTo);
    }

    /** Runs the job here if this server is the writer, and otherwise has the writer run it. */
    void atWriter(WriteRequest request, Runnable job) {
        exclusively(() -> {
            if (attempt.isWriter) {
                job.run();
            } else {
                replica.readTo(forward(request));
            }
            return true;
        });
    }

    /** Serves another server's request. It is tried once, because the other server tries again. */
    WriteResponse serve(WriteRequest request, Consumer<WriteRequest> jobs) {
        try {
            // This is checked before the lock is taken too, because whoever holds that may be waiting for the caller.
            requireWriterTerm();
            long position = locked(() -> once(requireWriterTerm(), () -> {
                if (request.hasChange()) {
                    return storeUnlessOutdated(request.getChange());
                }
                jobs.accept(request);
                return replica.position();
            }));
            return WriteResponse.newBuilder().setPosition(position).build();
        } catch (WriteRefused refused) {
            return WriteResponse.newBuilder()
                    .setRefusal(String.valueOf(refused.getMessage()))
                    .build();
        }
    }

    @Override
    public void close() {
        closed = true;
        endTerm();
    }

    private OptionalLong requireWriterTerm() {
        OptionalLong term = others.get().writerTerm();
        if (term.isEmpty()) {
            throw writerChanging();
        }
        return term;
    }

    /** The work's commits are announced after the lock is given up, so that a silent server delays each change only once. */
    private <T> T locked(Supplier<T> work) {
        if (!Uninterruptibles.tryLockUninterruptibly(lock, KafkaSettings.PATIENCE)) {
            throw ApiException.unavailable("Earlier changes are still waiting for Kafka. Try again.");
        }
        T result;
        long toAnnounce;
        try {
            attempt = new Attempt(false, 0);
            result = work.get();
            toAnnounce = attempt.hasCommitted ? storedUpTo : 0;
        } finally {
            lock.unlock();
        }
        announce(toAnnounce);
        return result;
    }

    private void announce(long offset) {
        if (offset > announcedUpTo.get() && !others.get().isAlone()) {
            // Kafka shows a transaction only once it has written the marker that follows it.
            replica.readTo(offset + 1);
            others.get().announce(offset);
            announcedUpTo.accumulateAndGet(offset, Math::max);
        }
    }

    private <T> T untilStored(Supplier<OptionalLong> term, Supplier<T> work) {
        long deadline = System.nanoTime() + KafkaSettings.PATIENCE.toNanos();
        for (int tries = 1; ; tries++) {
            try {
                return once(term.get(), work);
            } catch (WriteRefused refused) {
                if (System.nanoTime() - deadline > 0) {
                    throw unavailable(refused);
                }
            }
            try {
                Thread.sleep(ThreadLocalRandom.current().nextInt(Math.min(tries * tries, 100)));
            } catch (InterruptedException e) {
                throw new InterruptException(e);
            }
            Failures.await(replica.readToEnd());
        }
    }

    private <T> T once(OptionalLong term, Supplier<T> work) {
        boolean isWriter = begin(term);
        attempt = new Attempt(isWriter, replica.position());
        try {
            return work.get();
        } catch (WriteRefused refused) {
            throw attempt.hasCommitted ? unavailable(refused) : refused;
        }
    }

    /** Returns whether this server is now the writer. */
    private boolean begin(OptionalLong term) {
        if (closed) {
            throw ApiException.stopping();
        }
        Writing now = writing;
        if (now == null || !term.equals(OptionalLong.of(now.term()))) {
            endTerm();
            term.ifPresent(this::beginTerm);
        }
        return term.isPresent();
    }

    private void beginTerm(long term) {
        CatalogLog log = new CatalogLog(settings);
        try {
            long end = log.takeOver();
            // A server that froze before the takeover has just fenced its successor, which trusts its copy without
            // reading.
            if (term != BEFORE_THE_GROUP && !others.get().writerTerm().equals(OptionalLong.of(term))) {
                throw writerChanging();
            }
            replica.readTo(end);
            storedUpTo = end;
            writing = new Writing(log, term);
        } catch (RuntimeException e) {
            log.close();
            throw e;
        }
        if (closed) {
            endTerm();
        }
    }

    private void endTerm() {
        Writing ended = writing;
        writing = null;
        if (ended != null) {
            ended.log().close();
        }
    }

    private long storeUnlessOutdated(CatalogChange change) {
        if (change.getReadsList().stream().anyMatch(key -> entries.mayBeWrittenSince(key, change.getReadAt()))) {
            throw new WriteRefused("Other servers keep changing the same resources.");
        }
        return store(change);
    }

    private long store(CatalogChange change) {
        Writing now = writing;
        if (now == null) {
            throw ApiException.unavailable("An earlier write to the catalogue failed. Try again.");
        }
        try {
            long after = replica.write(now.log(), change);
            storedUpTo = after;
            return after;
        } catch (RuntimeException e) {
            // The next term settles the transaction, and reads whether it was stored.
            endTerm();
            throw e instanceof WriteRefused
                    ? e
                    : ApiException.unavailable("Kafka did not confirm the change: " + e.getMessage());
        }
    }

    private long forward(WriteRequest request) {
        WriteResponse response = others.get().forward(request);
        if (!response.getRefusal().isEmpty()) {
            throw new WriteRefused(response.getRefusal());
        }
        return response.getPosition();
    }

    private static WriteRefused writerChanging() {
        return new WriteRefused("The catalogue's writer is changing.");
    }

    private static ApiException unavailable(WriteRefused refused) {
        return ApiException.unavailable(refused.getMessage() + " Try again.");
    }
}
