package dev.sluice.examples.formats;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import com.google.protobuf.Timestamp;
import dev.sluice.Sluice;
import java.time.Instant;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.jspecify.annotations.Nullable;

/** Protobuf, by the parser of any generated class: here Google's Timestamp. Arguments: HOST:PORT TOPIC. */
public final class Protobuf {
    private Protobuf() {}

    public static void main(String[] args) throws InterruptedException {
        try (var subscriber = Sluice.subscription("protobuf")
                .kafka(args[0])
                .topics(args[1])
                .parallelDeserializers(StringDeserializer::new, () -> deserializer(Timestamp.parser()))
                .start(message -> print(message.value()))) {
            subscriber.await();
        }
    }

    private static <T> Deserializer<T> deserializer(Parser<T> parser) {
        return (topic, bytes) -> {
            try {
                return parser.parseFrom(bytes);
            } catch (InvalidProtocolBufferException e) {
                throw new SerializationException("Not the expected message in " + topic, e);
            }
        };
    }

    private static void print(@Nullable Timestamp time) {
        System.out.println(time == null ? "deleted" : Instant.ofEpochSecond(time.getSeconds(), time.getNanos()));
    }
}
