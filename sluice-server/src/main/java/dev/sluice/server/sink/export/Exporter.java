package dev.sluice.server.sink.export;

import com.google.pubsub.v1.Subscription;
import dev.sluice.Delivery;
import dev.sluice.Poller;
import dev.sluice.PollingSubscriber;
import dev.sluice.SluiceException;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.sink.Sink;
import dev.sluice.server.sink.SinkProvider;
import dev.sluice.spi.Backoff;
import dev.sluice.spi.StateSource;
import dev.sluice.spi.SubscriberState;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The thread of one export subscription. It repeats a step, and waits a growing time after one that met {@link DestinationException}.
 * Any other failure ends it, and the server starts another.
 */
public abstract class Exporter implements Sink {
    /** A write is bounded by its own timeouts. A lease that lapsed under it would only cause a repeat. */
    protected static final Duration LEASE = Duration.ofDays(365);

    private static final Logger LOG = LoggerFactory.getLogger(Exporter.class);
    private static final Backoff AFTER_TROUBLE = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(5));
    private static final Duration CLOSING = Duration.ofSeconds(4);

    protected final MemoryBudget budget;
    private final PollingSubscriber<byte[], byte[]> subscriber;
    private final Poller<byte[], byte[]> poller;
    private final String name;
    private final Thread thread = new Thread(this::run);
    private final CountDownLatch closing = new CountDownLatch(1);
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    private volatile Optional<String> trouble = Optional.empty();
    private volatile CompletableFuture<List<Delivery<byte[], byte[]>>> lastPoll = new CompletableFuture<>();
    private volatile boolean stopped;
    private boolean metTombstone;

    protected Exporter(Subscription settings, dev.sluice.Subscription<byte[], byte[]> described, MemoryBudget budget) {
        this.budget = budget;
        Backoff backoff = SinkProvider.backoff(settings);
        name = settings.getName();
        subscriber = described.retry(backoff.first(), backoff.longest()).startPolling();
        poller = subscriber.newSequentialPoller(LEASE);
    }

    /** Does a bounded amount of work. Before it throws {@link DestinationException}, it gives back the messages that it holds. */
    protected abstract void step() throws InterruptedException;

    /** The last step of an orderly end. */
    protected abstract void finish() throws InterruptedException;

    /** Whether the next step has work to do besides messages. Call {@link #wake} after this becomes true. */
    protected boolean hasOtherWork() {
        return false;
    }

    /** Ends the wait for messages. Thread-safe. */
    protected final void wake() {
        lastPoll.complete(List.of());
    }

    /** Lets go of the destination, however the thread ends. */
    protected abstract void leave();

    public final Exporter start() {
        thread.setName("sluice-export-" + name);
        thread.setDaemon(true);
        thread.start();
        return this;
    }

    /** What is ready, or comes first within the time. */
    protected final List<Delivery<byte[], byte[]>> take(int messages, long bytes, Duration wait)
            throws InterruptedException {
        CompletableFuture<List<Delivery<byte[], byte[]>>> poll = poller.pollAsync(messages, bytes);
        lastPoll = poll;
        if (hasOtherWork()) {
            wake();
        }
        try {
            try {
                return poll.get(wait.toNanos(), TimeUnit.NANOSECONDS);
            } catch (TimeoutException e) {
                poll.complete(List.of());
                return poll.get();
            }
        } catch (ExecutionException e) {
            if (isClosing()) {
                return List.of();
            }
            throw new SluiceException("its subscriber stopped: " + e.getCause(), e);
        }
    }

    /** Says that a tombstone is acked with nothing written for it. */
    protected final void noteTombstone() {
        if (!metTombstone) {
            metTombstone = true;
            LOG.warn("{} acks tombstones and writes nothing for them, since its layout cannot show one", name);
        }
    }

    /** Says that the destination has shown itself to work. */
    protected final void healed() {
        trouble = Optional.empty();
    }

    protected final SubscriberState subscriberState() {
        return ((StateSource) subscriber).state();
    }

    protected final boolean isTroubled() {
        return trouble.isPresent();
    }

    protected final boolean isClosing() {
        return closing.getCount() == 0;
    }

    private void run() {
        try {
            Duration wait = AFTER_TROUBLE.first();
            while (!isClosing()) {
                try {
                    step();
                    wait = isTroubled() ? wait : AFTER_TROUBLE.first();
                } catch (DestinationException e) {
                    trouble = Optional.ofNullable(e.getMessage());
                    var unused = closing.await(wait.toNanos(), TimeUnit.NANOSECONDS);
                    wait = AFTER_TROUBLE.next(wait);
                }
            }
            finish();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (RuntimeException e) {
            trouble = Optional.of(Objects.requireNonNullElse(e.getMessage(), e.toString()));
            LOG.debug("The export of {} ended", name, e);
        } finally {
            stopped = true;
            try {
                leave();
            } finally {
                ended.complete(null);
            }
        }
    }

    @Override
    public final PollingSubscriber<byte[], byte[]> subscriber() {
        return subscriber;
    }

    @Override
    public final Optional<String> trouble() {
        return trouble;
    }

    @Override
    public final boolean hasStopped() {
        return stopped;
    }

    /** A write that outlasts this is safe: its messages are not acked, and a table's ledger is written with its rows. */
    @Override
    public final CompletableFuture<Void> close() {
        closing.countDown();
        poller.close();
        return ended.completeOnTimeout(null, CLOSING.toMillis(), TimeUnit.MILLISECONDS)
                .thenRun(() -> {
                    if (!Thread.currentThread().equals(thread)) {
                        thread.interrupt();
                    }
                });
    }
}
