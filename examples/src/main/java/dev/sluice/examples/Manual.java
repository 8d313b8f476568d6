package dev.sluice.examples;

import dev.sluice.Delivery;
import dev.sluice.Sluice;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Holds each message back until a second after its timestamp, and settles it on another thread. Arguments: HOST:PORT TOPIC. */
public final class Manual {
    private static final Duration DELAY = Duration.ofSeconds(1);

    private Manual() {}

    public static void main(String[] args) throws InterruptedException {
        ExecutorService printer = Executors.newSingleThreadExecutor();
        try (var subscriber = Sluice.subscription("manual")
                .kafka(args[0])
                .topics(args[1])
                .deserializers(new StringDeserializer(), new StringDeserializer())
                .startManual(delivery -> printer.execute(() -> settle(delivery)))) {
            subscriber.await();
        } finally {
            printer.shutdown();
        }
    }

    private static void settle(Delivery<String, String> delivery) {
        Duration early = Duration.between(Instant.now(), delivery.timestamp().plus(DELAY));
        if (!early.isNegative()) {
            delivery.nack(early);
        } else if (delivery.extend(Duration.ofMinutes(1))) { // false if it went stale while it was queued
            System.out.println(delivery.value());
            delivery.ack();
        }
    }
}
