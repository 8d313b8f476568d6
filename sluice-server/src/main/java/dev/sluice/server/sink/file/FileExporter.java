package dev.sluice.server.sink.file;

import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.pubsub.v1.CloudStorageConfig;
import com.google.pubsub.v1.Subscription;
import dev.sluice.Delivery;
import dev.sluice.server.api.Fields;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.sink.export.ConversionLimiter;
import dev.sluice.server.sink.export.DestinationException;
import dev.sluice.server.sink.export.Exporter;
import dev.sluice.server.sink.export.Rejection;
import dev.sluice.spi.SubscriberState;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.InvalidPathException;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Writes one file while the one before is synced, and acks a file's messages once it is synced and in its bucket. */
final class FileExporter extends Exporter {
    private static final int POLL_MESSAGES = 2_000;
    private static final long POLL_BYTES = 4 << 20;
    private static final Duration BUSY = Duration.ofMillis(5);
    private static final Duration IDLE = Duration.ofMillis(500);
    /** This many messages that have to wait for a file's acks end it early. */
    private static final int CROWD = 1_000;

    private static final long WORTH_FREEING_BYTES = 1 << 20;

    private final CloudStorageConfig config;
    private final BucketFolder bucket;
    private final FileNames names;
    private final Supplier<Format> formats;
    private final Clock clock;
    private final long maxMessages;
    private final long maxBytes;
    /** Only the attributes can tell a tombstone from a message with no data, and it has no fields. */
    private final boolean showsTombstones;

    private @Nullable PartialFile partial;
    private @Nullable Storing storing;
    private boolean prepared;
    private boolean busy;
    /** After a failed write, only one that succeeds shows that the disk works. */
    private boolean writeFailed;

    /** A whole file on its way to the bucket. */
    private record Storing(PartialFile file, FutureTask<Boolean> task) {}

    FileExporter(
            Subscription settings,
            dev.sluice.Subscription<byte[], byte[]> described,
            BucketFolder bucket,
            Supplier<Format> formats,
            MemoryBudget budget,
            Clock clock) {
        super(settings, described, budget);
        this.config = settings.getCloudStorageConfig();
        this.bucket = bucket;
        this.names = new FileNames(config);
        this.formats = formats;
        this.clock = clock;
        showsTombstones = config.getAvroConfig().getWriteMetadata()
                && !config.getAvroConfig().getUseTopicSchema();
        maxMessages = config.getMaxMessages() == 0 ? Long.MAX_VALUE : config.getMaxMessages();
        maxBytes = config.getMaxBytes() == 0 ? Long.MAX_VALUE : config.getMaxBytes();
    }

    @Override
    protected void step() throws InterruptedException {
        List<Delivery<byte[], byte[]>> batch = List.of();
        try {
            prepare();
            batch = take(POLL_MESSAGES, POLL_BYTES, busy || storing != null ? BUSY : IDLE);
            if (storing != null && (batch.isEmpty() || storing.task().isDone())) {
                awaitStored();
            }
            if (batch.isEmpty() && partial != null && holdsUpOthers()) {
                // They may have been read only just now.
                batch = take(POLL_MESSAGES, POLL_BYTES, BUSY);
                if (batch.isEmpty()) {
                    publish();
                }
            }
            busy = !batch.isEmpty();
            write(batch);
            if (partial != null && (writeFailed || isOld(partial))) {
                publish();
                awaitStored();
            }
        } catch (IOException | InvalidPathException e) {
            giveUp(batch);
            throw new DestinationException(
                    e instanceof AccessDeniedException
                            ? DestinationException.Kind.PERMISSION_DENIED
                            : DestinationException.Kind.STATE_UNSPECIFIED,
                    // Without the partial file's name, so that a lasting failure reads the same each time.
                    "cannot write to bucket " + config.getBucket() + ": "
                            + e.toString().replaceAll("[0-9a-f]{64}-[0-9a-f-]{36}", "*"));
        } catch (DestinationException e) {
            giveUp(batch);
            throw e;
        }
    }

    private void prepare() throws IOException {
        if (!prepared) {
            bucket.prepare();
            var unused = formats.get();
            prepared = true;
            if (!writeFailed) {
                healed();
            }
        }
    }

    /** Leased messages take memory, and a key that has failed gives no more until its last ones are acked. */
    private boolean holdsUpOthers() {
        SubscriberState state = subscriberState();
        return state.intakeBlocked()
                || (budget.isShort() && state.outstandingBytes() >= WORTH_FREEING_BYTES)
                || (state.bufferedBytes() > 0 && state.waiting() >= CROWD);
    }

    private boolean isOld(PartialFile open) {
        return Duration.between(open.begun, clock.instant()).abs().compareTo(Fields.toJava(config.getMaxDuration()))
                >= 0;
    }

    private void write(List<Delivery<byte[], byte[]>> batch) throws IOException, InterruptedException {
        boolean anyRejected = false;
        for (Delivery<byte[], byte[]> message : batch) {
            try {
                // A nack recalls the later messages of its key.
                if (!anyRejected || !message.isStale()) {
                    write(message);
                }
            } catch (Rejection e) {
                message.nack(e);
                anyRejected = true;
            } catch (DestinationException e) {
                // The file is sound, and acking its messages frees memory that the next one may be waiting for.
                publish();
                awaitStored();
                throw e;
            }
        }
    }

    private void write(Delivery<byte[], byte[]> message) throws IOException, InterruptedException {
        if (message.record().value() == null && !showsTombstones) {
            skipTombstone(message);
            return;
        }
        Format current = partial == null ? formats.get() : partial.format;
        Format format = convert(message, current::fitting);
        if (partial != null && !format.equals(partial.format)) {
            publish();
        }
        PartialFile open = partial;
        if (open == null) {
            open = new PartialFile(bucket.newDraft(), format, clock.instant());
            partial = open;
            open.begin();
        }
        byte[] encoded = convert(message, open.format::encode);
        if (!open.messages.isEmpty() && open.format.sizeWith(encoded.length) > maxBytes) {
            publish();
            write(message);
            return;
        }
        open.append(message, encoded);
        if (open.written() >= maxMessages || open.format.sizeWith(0) > maxBytes) {
            publish();
        }
    }

    /** It is acked in its turn. An ack that came before an earlier message's would stop its key until that one's file has ended. */
    private void skipTombstone(Delivery<byte[], byte[]> message) throws IOException {
        noteTombstone();
        if (partial != null && partial.written() > 0) {
            partial.skip(message);
        } else {
            awaitStored();
            message.ack();
        }
    }

    /** Text is written as it is, with no copy. */
    private <T> T convert(Delivery<byte[], byte[]> message, Function<ConsumerRecord<byte[], byte[]>, T> work)
            throws InterruptedException {
        ConsumerRecord<byte[], byte[]> record = message.record();
        return config.hasAvroConfig()
                ? ConversionLimiter.convert(record, budget, () -> work.apply(record))
                : work.apply(record);
    }

    private void publish() throws IOException {
        PartialFile open = partial;
        if (open == null || open.messages.isEmpty()) {
            leave();
            return;
        }
        awaitStored();
        String name = names.next(open.begun);
        FutureTask<Boolean> task = new FutureTask<>(() -> store(open, name));
        Thread thread = new Thread(task, Thread.currentThread().getName() + "-sync");
        thread.setDaemon(true);
        thread.start();
        storing = new Storing(open, task);
        partial = null;
    }

    private boolean store(PartialFile file, String name) throws IOException {
        file.sync();
        bucket.publish(file.path, name);
        var unused = subscriber().ack(Lists.transform(file.messages, Delivery::receipt));
        return true;
    }

    /** If the file could not be stored, its messages come again. */
    private void awaitStored() throws IOException {
        Storing last = storing;
        if (last == null) {
            return;
        }
        storing = null;
        try {
            Uninterruptibles.getUninterruptibly(last.task());
        } catch (ExecutionException e) {
            last.file().messages.forEach(Delivery::release);
            last.file().discard();
            writeFailed = true;
            Throwable cause = Objects.requireNonNull(e.getCause());
            Throwables.throwIfUnchecked(cause);
            throw (IOException) cause;
        }
        writeFailed = false;
        healed();
    }

    private void giveUp(List<Delivery<byte[], byte[]>> batch) {
        if (partial != null) {
            partial.messages.forEach(Delivery::release);
        }
        batch.forEach(Delivery::release);
        writeFailed |= partial != null || !batch.isEmpty();
        prepared = false;
        leave();
    }

    @Override
    protected void finish() {
        try {
            publish();
            awaitStored();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    protected void leave() {
        if (partial != null) {
            partial.discard();
            partial = null;
        }
    }
}
