package dev.sluice.examples;

import dev.sluice.Sluice;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Splits lines into words, from Kafka to Kafka exactly once. Arguments: HOST:PORT FROM-TOPIC TO-TOPIC. */
public final class Transactional {
    private static final Pattern WORD = Pattern.compile("\\S+");

    private Transactional() {}

    public static void main(String[] args) throws InterruptedException {
        try (var subscriber = Sluice.subscription("transactional")
                .kafka(args[0])
                .topics(args[1])
                .deserializers(new StringDeserializer(), new StringDeserializer())
                .startTransactional(
                        new StringSerializer(),
                        new StringSerializer(),
                        (message, output) -> WORD.matcher(Objects.requireNonNullElse(message.value(), ""))
                                .results()
                                .forEach(word -> output.emit(args[2], message.key(), word.group())))) {
            subscriber.await();
        }
    }
}
