package dev.sluice.bench.push;

import static dev.sluice.bench.harness.Figure.RATE;
import static dev.sluice.bench.harness.Target.atLeast;

import com.google.pubsub.v1.Encoding;
import dev.sluice.bench.harness.Workload;
import java.util.List;

/** Push, and publishing with a schema. */
public final class PushWorkloads {
    private static final int SLOW_MILLIS = 10;

    private PushWorkloads() {}

    public static List<Workload> all() {
        return List.of(
                new Workload("push", "Push to an endpoint that answers at once")
                        .contender("sluice", Delivering.trial(0, false, Senders::sluice))
                        .contender("client", Delivering.trial(0, false, job -> Senders.fromMemory(job, 1000)))
                        .contender("client-64", Delivering.trial(0, false, job -> Senders.fromMemory(job, 64)))
                        .target(atLeast("sluice", RATE, 0.7).times("client"))
                        .target(atLeast("sluice", RATE, 0.7).times("client-64")),
                new Workload("push-ordered", "Ordered push to a 10 ms endpoint, 1,000 at once")
                        .contender("sluice", Delivering.trial(SLOW_MILLIS, true, Senders::sluice))
                        .contender("loop", Delivering.trial(SLOW_MILLIS, true, Senders::consumerPerPartition))
                        .target(atLeast("sluice", RATE, 10).times("loop")),
                publishing("publish-avro", Encoding.BINARY),
                publishing("publish-avro-json", Encoding.JSON));
    }

    private static Workload publishing(String name, Encoding encoding) {
        return new Workload(name, "Publish with an Avro schema in " + encoding + " encoding")
                .contender("sluice", SchemaPublishing.trial(encoding, true))
                .contender("no-schema", SchemaPublishing.trial(encoding, false))
                .target(atLeast("sluice", RATE, 0.5).times("no-schema"));
    }
}
