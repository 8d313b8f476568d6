package dev.sluice.examples.formats;

import dev.sluice.Sluice;
import io.apicurio.registry.serde.avro.AvroKafkaDeserializer;
import java.util.Map;
import org.apache.avro.generic.GenericRecord;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Avro with a schema registry's deserializer, named in the properties. Arguments: HOST:PORT TOPIC REGISTRY-URL. */
public final class Avro {
    private Avro() {}

    public static void main(String[] args) throws InterruptedException {
        try (var subscriber = Sluice.subscription("avro")
                .kafka(Map.of(
                        "bootstrap.servers",
                        args[0],
                        "key.deserializer",
                        StringDeserializer.class,
                        "value.deserializer",
                        AvroKafkaDeserializer.class,
                        "apicurio.registry.url",
                        args[2]))
                .topics(args[1])
                .configuredDeserializers(String.class, GenericRecord.class)
                .start(message -> System.out.println(message.value()))) {
            subscriber.await();
        }
    }
}
