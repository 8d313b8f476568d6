package dev.sluice.examples;

import dev.sluice.Sluice;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A handler that may block. Returning acks the message, and throwing brings it again. Arguments: HOST:PORT TOPIC. */
public final class Blocking {
    private Blocking() {}

    public static void main(String[] args) throws InterruptedException {
        try (var subscriber = Sluice.subscription("blocking")
                .kafka(args[0])
                .topics(args[1])
                .deserializers(new StringDeserializer(), new StringDeserializer())
                .deadLetter(args[1] + ".dead", 2)
                .start(message -> System.out.println(message.key() + " pays " + Long.parseLong(message.value())))) {
            subscriber.await();
        }
    }
}
