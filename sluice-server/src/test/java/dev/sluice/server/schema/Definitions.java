package dev.sluice.server.schema;

import com.google.pubsub.v1.Schema;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Short ways to write schemas. In Avro a single quote stands for a double one. */
final class Definitions {
    private Definitions() {}

    static Schema avro(String definition) {
        return Schema.newBuilder()
                .setType(Schema.Type.AVRO)
                .setDefinition(definition.replace('\'', '"'))
                .build();
    }

    static Schema record(String fields) {
        return avro("{'type':'record','name':'R','fields':[" + fields + "]}");
    }

    static Schema proto(String definition) {
        return Schema.newBuilder()
                .setType(Schema.Type.PROTOCOL_BUFFER)
                .setDefinition(definition)
                .build();
    }

    static Schema proto3(String body) {
        return proto("syntax = \"proto3\"; message A { " + body + " }");
    }

    /** Joins the parts for 1 to count. */
    static String many(int count, String separator, IntFunction<String> part) {
        return IntStream.rangeClosed(1, count).mapToObj(part).collect(Collectors.joining(separator));
    }
}
