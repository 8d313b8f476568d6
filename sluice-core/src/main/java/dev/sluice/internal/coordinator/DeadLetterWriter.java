package dev.sluice.internal.coordinator;

import dev.sluice.DeadLetterSink;
import dev.sluice.SluiceException;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.PendingDeadLetter;
import dev.sluice.internal.port.RecordSink;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.port.TransactionClient;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.spi.LetterParts;
import dev.sluice.spi.Throwables;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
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

/** Writes dead letters. It has a thread of its own, because a write can block on a topic that is not there. */
final class DeadLetterWriter implements StepMachine {
    private static final String SUBJECT = "dead letters";
    private static final long FORGET = TimeUnit.SECONDS.toNanos(30);

    private final EngineLock lock;
    private final CoordinatorContext context;
    private final RecordSink sink;
    private final @Nullable TransactionClient transactions;
    private final Scheduler.Task task;

    /** The due parts of large letters, and calls of the listener. They run here, since the producer's thread must not block. */
    private final Queue<Runnable> actions = new ConcurrentLinkedQueue<>();

    private volatile boolean topicExists;
    private volatile long failedAt;

    private volatile boolean stopped;

    DeadLetterWriter(
            EngineLock lock, CoordinatorContext context, RecordSink sink, @Nullable TransactionClient transactions) {
        this.lock = lock;
        this.context = context;
        this.sink = sink;
        this.transactions = transactions;
        task = lock.scheduler.task("dead-letters", this);
    }

    void wake() {

        task.wake();
    }

    void stop() {
        stopped = true;
        task.wakeIfStarted();
    }

    @Override
    public boolean mayBlock() {
        return true;
    }

    @Override
    public long step() {
        if (stopped) {
            runActions();
            return DONE;
        }
        // A message may have left with its partition, and then no write will ever succeed and clear the problem.
        if (lock.now() - failedAt > FORGET) {
            context.problems.clear(SUBJECT);
        }
        write(lock.call(Engine::takeDeadLetters));
        runActions();
        return FORGET;
    }

    private void runActions() {
        for (Runnable action = actions.poll(); action != null; action = actions.poll()) {
            action.run();
        }
    }

    private void soon(Runnable action) {
        actions.add(action);
        if (stopped) {
            runActions();
        } else {
            task.wake();
        }
    }

    private void write(List<PendingDeadLetter> letters) {
        String topic = context.settings.deadLetterTopic;
        try {
            if (topic != null && !topicExists && !letters.isEmpty()) {
                sink.ensureTopic(topic);
                topicExists = true;
            }
        } catch (RuntimeException e) {
            letters.forEach(letter -> finish(letter, e));
            return;
        }
        for (PendingDeadLetter letter : letters) {
            try {
                write(letter);
            } catch (Throwable e) {
                finish(letter, e);
            }
        }
    }

    private void write(PendingDeadLetter letter) throws Exception {
        DeadLetterSink custom = context.settings.deadLetterSink;
        if (custom == null && transactions != null) {
            addToTransaction(letter, transactions);
            return;
        }
        CompletionStage<?> written = custom != null
                ? custom.write(letter.entry().record, letter.attempts(), letter.error())
                : parts(letter).write((key, value, headers) -> sink.send(record(key, value, headers)), this::soon);
        lock.scheduler.whenComplete(written, failure -> finish(letter, failure));
    }

    private void addToTransaction(PendingDeadLetter letter, TransactionClient client) {
        List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
        LetterParts.Sender collector = (key, value, headers) -> {
            ProducerRecord<byte[], byte[]> record = record(key, value, headers);
            TransactionClient.Refusal refusal = client.refusal(letter.entry(), record);
            if (refusal != null) {
                return CompletableFuture.failedFuture(
                        refusal.tooLarge()
                                ? new RecordTooLargeException(refusal.why())
                                : new SluiceException(refusal.why()));
            }
            records.add(record);
            return CompletableFuture.completedFuture(record);
        };
        parts(letter).write(collector, Runnable::run).toCompletableFuture().join();
        context.problems.clear(SUBJECT);
        lock.run(engine -> {
            if (engine.finishDeadLetter(letter, true)) {
                engine.emit(letter.entry(), records);
                lock.scheduler.whenComplete(
                        engine.nextCommit(List.of(letter.entry().partition())), failure -> {
                            if (failure == null) {
                                soon(() -> announce(letter));
                            }
                        });
            }
        });
    }

    private void finish(PendingDeadLetter letter, @Nullable Throwable failure) {
        if (failure != null) {
            topicExists = false;
            String target = Objects.requireNonNullElse(context.settings.deadLetterTopic, "their sink");
            context.problems.advise(
                    SUBJECT, "dead letters cannot be written to " + target + ": " + context.errors.explain(failure));
            failedAt = lock.now();
        } else {
            context.problems.clear(SUBJECT);
            soon(() -> announce(letter));
        }
        lock.run(engine -> engine.finishDeadLetter(letter, failure == null));
    }

    private void announce(PendingDeadLetter letter) {
        ConsumerRecord<byte[], byte[]> record = letter.entry().record;
        String line = record.topic() + "-" + record.partition() + "@" + record.offset() + " was dead-lettered after "
                + letter.attempts() + (letter.attempts() == 1 ? " attempt: " : " attempts: ") + letter.error();
        context.problems.deadLetters.add("", letter.error(), () -> line, null);
        try {
            context.settings.onDeadLetter.deadLettered(record, letter.attempts(), letter.error());
        } catch (Throwable e) {
            context.problems.failures.add("onDeadLetter", Throwables.describe(e), () -> "onDeadLetter threw", e);
        }
    }

    private LetterParts parts(PendingDeadLetter letter) {
        return DeadLetterFormat.parts(
                Objects.requireNonNullElse(context.settings.name, ""),
                letter.entry().record,
                letter.attempts(),
                letter.error());
    }

    /** The letter gets the present time. With the original's timestamp, retention could remove it at once. */
    private ProducerRecord<byte[], byte[]> record(
            byte @Nullable [] key, byte @Nullable [] value, List<Header> headers) {
        return new ProducerRecord<>(context.settings.deadLetterTopic, null, key, value, headers);
    }
}
