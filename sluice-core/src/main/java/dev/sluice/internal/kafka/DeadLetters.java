package dev.sluice.internal.kafka;

import dev.sluice.DeadLetterSink;
import dev.sluice.SluiceException;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.engine.Burials.Burial;
import dev.sluice.internal.hub.Bell;
import dev.sluice.internal.hub.Hub;
import dev.sluice.spi.LetterContent;
import dev.sluice.spi.LetterParts;
import dev.sluice.spi.TopicSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** A thread that writes dead letters. It has its own, because a write can block on a topic that is not there. */
final class DeadLetters {
    private static final String SUBJECT = "dead letters";
    private static final long FORGET = TimeUnit.SECONDS.toNanos(30);

    final Bell bell = new Bell();
    private final Hub hub;
    private final Connection kafka;
    private final @Nullable Transactions transactions;

    /** Parts of letters that are due. They are sent from this thread, since the producer's own must not block. */
    private final Queue<Runnable> dueParts = new ConcurrentLinkedQueue<>();

    private volatile boolean topicExists;
    private volatile long failedAt;
    private volatile boolean stopped;

    DeadLetters(Hub hub, Connection kafka, @Nullable Transactions transactions) {
        this.hub = hub;
        this.kafka = kafka;
        this.transactions = transactions;
    }

    void run() {
        while (!stopped) {
            write(hub.get(hub.engine.burials::take));
            for (Runnable part = dueParts.poll(); part != null; part = dueParts.poll()) {
                part.run();
            }
            Thread.interrupted();
            bell.await(FORGET);
            // The message may have left with its partition, and then no write will ever succeed.
            if (hub.now() - failedAt > FORGET) {
                hub.problems.clear(SUBJECT);
            }
        }
    }

    void stop() {
        stopped = true;
        bell.ring();
    }

    private void write(List<Burial> burials) {
        try {
            ensureTopic(burials);
        } catch (RuntimeException e) {
            burials.forEach(burial -> end(burial, e));
            return;
        }
        for (Burial burial : burials) {
            try {
                write(burial);
            } catch (Throwable e) {
                end(burial, e);
            }
        }
    }

    private void ensureTopic(List<Burial> burials) {
        String topic = kafka.settings.deadLetterTopic;
        if (topic != null && !topicExists && !burials.isEmpty()) {
            // Whatever the source topics could hold should fit, and compaction would keep only a key's last letter.
            kafka.admin.ensure(
                    new TopicSpec(
                            topic,
                            Optional.empty(),
                            List.of(Map.of()),
                            Map.of("cleanup.policy", "delete"),
                            ClientConfig.MAX_RECORD_BYTES),
                    kafka.positions::topics);
            topicExists = true;
        }
    }

    private void write(Burial burial) throws Exception {
        DeadLetterSink sink = kafka.settings.deadLetterSink;
        if (sink != null) {
            endAfter(burial, sink.write(burial.entry().record, burial.attempts(), burial.error()));
        } else if (transactions == null) {
            endAfter(
                    burial,
                    parts(burial)
                            .write(
                                    (key, value, headers) -> kafka.writer.send(letter(key, value, headers)),
                                    this::soon));
        } else {
            emit(burial, transactions);
        }
    }

    private void soon(Runnable part) {
        dueParts.add(part);
        bell.ring();
    }

    private void emit(Burial burial, Transactions transactions) {
        List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
        LetterParts.Sender vetting = (key, value, headers) -> {
            ProducerRecord<byte[], byte[]> record = letter(key, value, headers);
            try {
                transactions.vet(burial.entry(), record);
            } catch (SluiceException e) {
                // What is remembered of an earlier refusal is its text.
                boolean tooLarge = String.valueOf(e.getMessage()).contains("TooLargeException");
                return CompletableFuture.failedFuture(tooLarge ? new RecordTooLargeException(e.getMessage()) : e);
            }
            records.add(record);
            return CompletableFuture.completedFuture(record);
        };
        parts(burial).write(vetting, Runnable::run).toCompletableFuture().join();
        hub.problems.clear(SUBJECT);
        hub.run(() -> {
            if (hub.engine.burials.end(burial, true)) {
                hub.engine.commits.emit(burial.entry(), records);
            }
        });
    }

    private void endAfter(Burial burial, CompletionStage<?> write) {
        hub.threads.whenComplete(write, failure -> end(burial, failure));
    }

    private void end(Burial burial, @Nullable Throwable failure) {
        if (failure != null) {
            topicExists = false;
            String target = Objects.requireNonNullElse(kafka.settings.deadLetterTopic, "their sink");
            hub.problems.advise(
                    SUBJECT, "dead letters cannot be written to " + target + ": " + kafka.errors.explain(failure));
            failedAt = hub.now();
        } else {
            hub.problems.clear(SUBJECT);
        }
        hub.run(() -> hub.engine.burials.end(burial, failure == null));
    }

    private LetterParts parts(Burial burial) {
        ConsumerRecord<byte[], byte[]> record = burial.entry().record;
        return new LetterParts(
                new LetterContent(
                        record.key(), record.value(), List.of(record.headers().toArray())),
                LetterFormat.headers(
                        Objects.requireNonNullElse(kafka.settings.name, ""),
                        record,
                        burial.attempts(),
                        burial.error()));
    }

    private ProducerRecord<byte[], byte[]> letter(
            byte @Nullable [] key, byte @Nullable [] value, List<Header> headers) {
        // It gets the time of now: with the original's, retention could remove it at once.
        return new ProducerRecord<>(kafka.settings.deadLetterTopic, null, key, value, headers);
    }
}
