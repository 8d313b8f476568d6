package dev.sluice.bench.library;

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

    /** Virtual threads that call the handler on made-up messages, with no Kafka at all. */
    static Contender handlerAlone(int threads, int messages) {
        return Contender.peer((source, work) -> {
            var next = new AtomicInteger();
            return Threads.run(threads, Threads.virtual(), running -> {
                byte[] value = new byte[Stamp.BYTES];
                for (int number = next.getAndIncrement();
                        number < messages && running.getAsBoolean();
                        number = next.getAndIncrement()) {
                    Stamp.write(value, number, Stamp.NONE, false);
                    work.handle(value);
                }
            });
        });
    }
}
