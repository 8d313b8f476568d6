package dev.sluice.examples.formats;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.Sluice;
import java.io.IOException;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.StringDeserializer;

/** JSON into a record, with Jackson. Arguments: HOST:PORT TOPIC. */
public final class Json {
    record Order(String item, long cents) {}

    private static final ObjectMapper MAPPER = new ObjectMapper();

    private Json() {}

    public static void main(String[] args) throws InterruptedException {
        try (var subscriber = Sluice.subscription("json")
                .kafka(args[0])
                .topics(args[1])
                .parallelDeserializers(StringDeserializer::new, () -> Json::order)
                .deadLetter(args[1] + ".dead", 1)
                .start(message -> System.out.println(message.value()))) {
            subscriber.await();
        }
    }

    private static Order order(String topic, byte[] bytes) {
        try {
            return MAPPER.readValue(bytes, Order.class);
        } catch (IOException e) {
            throw new SerializationException("Not an order in " + topic, e);
        }
    }
}
