package dev.sluice.examples;

import dev.sluice.Delivery;
import dev.sluice.Sluice;
import java.time.Duration;
import org.apache.kafka.common.serialization.StringDeserializer;

/** The loop of a KafkaConsumer, which any number of threads could run. Arguments: HOST:PORT TOPIC. */
public final class PollLoop {
    private PollLoop() {}

    public static void main(String[] args) {
        try (var subscriber = Sluice.subscription("poll-loop")
                .kafka(args[0])
                .topics(args[1])
                .deserializers(new StringDeserializer(), new StringDeserializer())
                .startPolling()) {
            while (true) {
                for (Delivery<String, String> delivery : subscriber.poll(Duration.ofSeconds(1))) {
                    System.out.println(delivery.key() + " " + delivery.value());
                    delivery.ack();
                }
            }
        }
    }
}
