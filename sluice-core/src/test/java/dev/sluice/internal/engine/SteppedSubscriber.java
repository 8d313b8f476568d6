package dev.sluice.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.Status;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Checkpoint.Basis;
import dev.sluice.internal.checkpoint.CheckpointFormat;
import dev.sluice.internal.engine.Burials.Burial;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import java.util.function.LongUnaryOperator;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/** An engine with one partition, its readers, its commits and a handler, on a clock that moves 10 ms at a step. */
final class SteppedSubscriber extends IgnoredEffects {
    static final TopicPartition ID = new TopicPartition("orders", 0);
    static final long HANGS = 3_000_000;
    private static final long STEP = 10 * Engine.MILLISECOND;

    private record Running(Entry entry, long token, long endsAt) implements Call {
        @Override
        public void interrupt() {}
    }

    // What a test may set. The functions take an offset.
    int concurrency = 64;
    int maxAttempts = Integer.MAX_VALUE;
    long maxBytes = 100 << 20;
    long readAhead = 32 << 20;
    Rules.Sizes sizes = Rules.Sizes.DEFAULT;
    LongUnaryOperator millis = offset -> 0;
    LongPredicate fails = offset -> false;
    LongPredicate kills = offset -> false;
    boolean writesDeadLetters = true;
    Checkpoint stored = Checkpoint.at(new Basis(new Uuid(1, 2), 0, 0), 0, -1);

    final List<Long> acked = new ArrayList<>();
    final List<Long> deadLettered = new ArrayList<>();
    final List<String> warnings = new ArrayList<>();

    /** The most failed attempts that each offset has been seen with, if any. */
    final Map<Long, Integer> charged = new HashMap<>();

    int deaths;
    Engine engine;

    private final List<ConsumerRecord<byte[], byte[]>> log = new ArrayList<>();
    private final List<Running> running = new ArrayList<>();
    private Taker taker;
    private long now = 1;
    private long commitAt;

    void publish(String key, int bytes) {
        log.add(new ConsumerRecord<>(ID.topic(), 0, log.size(), key.getBytes(UTF_8), new byte[bytes]));
    }

    /** Small messages that take turns among so many keys. */
    void publish(int messages, String prefix, int keys) {
        for (int i = 0; i < messages; i++) {
            publish(prefix + i % keys, 10);
        }
    }

    /** Starts from the stored checkpoint. If one was running, it has crashed. */
    void start() {
        Rules rules = new Rules(Engine.SECOND, 60 * Engine.SECOND, maxAttempts, false, false, true, sizes);
        engine = new Engine(rules, readAhead, this, deaths);
        taker = new Taker(1_000, maxBytes, 3_600 * Engine.SECOND, 1);
        running.clear();
        engine.advance(now);
        engine.assign(ID, stored);
    }

    void stop() {
        stored = engine.commits.release(engine.partition(ID)).checkpoint;
    }

    Status status() {
        return Survey.of(engine, null, false);
    }

    void endHungCalls() {
        running.replaceAll(call -> {
            engine.leases.endCall(call.entry, call);
            return new Running(call.entry, call.token, now);
        });
    }

    void run(long forMillis) {
        for (long until = now + forMillis * Engine.MILLISECOND; now < until; ) {
            now += STEP;
            engine.advance(now);
            engine.tick(now / Engine.MILLISECOND);
            read();
            store();
            writeDeadLetters();
            if (!handle()) {
                deaths++;
                start();
            }
        }
    }

    private void read() {
        if (engine.intake.hasRoom()) {
            engine.intake.plan().forEach(want -> read(want, engine.intake::offer));
        }
        engine.parking.plan().forEach(want -> read(want, engine.parking::refill));
    }

    private void read(Want want, Consumer<Fetched> into) {
        int next = (int) Math.min(log.size(), want.offset() + 200);
        if (want.active() && next > want.offset()) {
            Fetched stretch = new Fetched(want.partition(), want.offset(), next, -1);
            log.subList((int) want.offset(), next).forEach(record -> stretch.add(record, record.key(), false));
            into.accept(stretch);
        }
    }

    @Override
    public void commit() {
        commitAt = 0;
    }

    private void store() {
        if (now < commitAt) {
            return;
        }
        commitAt = now + 200 * Engine.MILLISECOND;
        for (Cut cut : engine.commits.cut(false)) {
            stored = CheckpointFormat.read(CheckpointFormat.write(cut.checkpoint));
            engine.commits.confirm(cut);
        }
    }

    private void writeDeadLetters() {
        for (Burial burial : writesDeadLetters ? engine.burials.take() : List.<Burial>of()) {
            charged.put(burial.entry().offset, burial.attempts());
            deadLettered.add(burial.entry().offset);
            engine.burials.end(burial, true);
        }
    }

    /** Returns false if a call has killed the process. */
    private boolean handle() {
        while (true) {
            for (Entry entry; running.size() < concurrency && (entry = engine.leases.take(taker)) != null; ) {
                if (entry.attempts > 0) {
                    charged.put(entry.offset, entry.attempts);
                }
                Running call =
                        new Running(entry, entry.token(), now + millis.applyAsLong(entry.offset) * Engine.MILLISECOND);
                engine.leases.beginCall(entry, call);
                running.add(call);
            }
            List<Running> over =
                    running.stream().filter(call -> call.endsAt <= now).toList();
            if (over.isEmpty()) {
                return true;
            }
            if (over.stream().anyMatch(call -> kills.test(call.entry.offset))) {
                return false;
            }
            running.removeAll(over);
            over.forEach(this::finish);
        }
    }

    private void finish(Running call) {
        if (fails.test(call.entry.offset)) {
            engine.leases.nack(call.entry, call.token, "no", Leases.BACKOFF);
        } else if (engine.leases.ack(call.entry, call.token)) {
            acked.add(call.entry.offset);
        }
        engine.leases.endCall(call.entry, call);
    }

    @Override
    public void warn(String text) {
        warnings.add(text);
    }
}
