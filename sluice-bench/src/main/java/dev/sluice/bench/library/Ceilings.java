package dev.sluice.bench.library;

import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.process.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** What no subscriber can beat. */
public final class Ceilings {
    /** One thread that polls and handles, with automatic commits. */
    public static final Contender LOOP = Contender.peer((source, work) -> Threads.run(running -> {
        try (var consumer = Clients.consumer(source.kafka(), Map.of("group.id", source.group()))) {
            consumer.subscribe(List.of(source.topic()));
            while (running.getAsBoolean()) {
                for (var record : consumer.poll(Duration.ofMillis(200))) {
                    work.handle(record.value());
                }
            }
        }
    }));

    private Ceilings() {}

    /** Virtual threads that call the handler, with no Kafka at all. */
    static Trial handlerAlone(int threads, int messages, Job job) {
        return lab -> withoutKafka(lab, messages, job, threads, false);
    }

    /** One platform thread that calls the handler for one marked key, with no Kafka and nothing else to do. */
    static Trial oneKeyAlone(int messages, Job job) {
        return lab -> withoutKafka(lab, messages, job, 1, true);
    }

    private static Figures withoutKafka(Lab lab, int fullSize, Job job, int threads, boolean marked) throws Exception {
        int messages = lab.pace().count(fullSize);
        var madeUp = new Dataset.Filled(lab.kafka(), "unread", messages, marked ? messages : 0);
        return new Backlog(madeUp, job, makingUpMessages(messages, threads, marked), lab.pace()).warmAndMeasure(lab);
    }

    private static Contender makingUpMessages(int messages, int threads, boolean marked) {
        return Contender.peer((source, work) -> {
            var next = new AtomicInteger();
            return Threads.run(threads, threads == 1 ? Thread::new : Threads.virtual(), running -> {
                byte[] value = new byte[Stamp.BYTES];
                for (int number = next.getAndIncrement();
                        number < messages && running.getAsBoolean();
                        number = next.getAndIncrement()) {
                    Stamp.write(value, number, Stamp.NONE, marked);
                    work.handle(value);
                }
            });
        });
    }
}
