package dev.sluice.examples;

import dev.sluice.Batch;
import dev.sluice.Message;
import dev.sluice.Ordering;
import dev.sluice.Sluice;
import java.time.Duration;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Adds up amounts a batch at a time, and fails only those that are not numbers. Arguments: HOST:PORT TOPIC. */
public final class Batches {
    private Batches() {}

    public static void main(String[] args) throws InterruptedException {
        try (var subscriber = Sluice.subscription("batches")
                .kafka(args[0])
                .topics(args[1])
                .deserializers(new StringDeserializer(), new StringDeserializer())
                .ordering(Ordering.NONE) // so a failure brings no later message of its key again
                .deadLetter(args[1] + ".dead", 1)
                .startBatch(500, 1 << 20, Duration.ofMillis(100), Batches::add)) {
            subscriber.await();
        }
    }

    private static void add(Batch<String, String> batch) {
        long total = 0;
        for (Message<String, String> message : batch) {
            try {
                total += Long.parseLong(message.value());
            } catch (NumberFormatException e) {
                batch.fail(message, e);
            }
        }
        System.out.println("total " + total);
    }
}
