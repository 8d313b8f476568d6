package dev.sluice.examples;

import dev.sluice.Sluice;
import java.time.Duration;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.jspecify.annotations.Nullable;

/** The blocking handler: a thousand customers at once, each one's orders in order. It needs Kafka on localhost:9092. */
public final class Billing {
    private Billing() {}

    public static void main(String[] args) throws InterruptedException {
        // spotless:off
        try (var billing = Sluice.subscription("billing")      // the Kafka group id
                .kafka("localhost:9092")                       // or Properties, or a Map: any consumer setting
                .topics("orders")                              // one or several
                .deserializers(new StringDeserializer(), new StringDeserializer())
                .concurrency(1_000)
                .retry(Duration.ofSeconds(1), Duration.ofMinutes(1))
                .deadLetter("orders.dead", 5)
                .start(message -> charge(message.key(), message.value()))) {   // return = ack, throw = nack
            billing.await();
        }
        // spotless:on
    }

    private static void charge(@Nullable String customer, @Nullable String order) {
        System.out.println("charged " + customer + " for " + order);
    }
}
