package dev.sluice.bench.server;

import static dev.sluice.bench.harness.Figure.RATE;
import static dev.sluice.bench.harness.Target.atLeast;
import static dev.sluice.bench.harness.Target.atMost;
import static dev.sluice.bench.harness.Target.under;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Workload;
import dev.sluice.bench.library.Latency;
import java.util.List;

/** The Pub/Sub server. */
public final class ServerWorkloads {
    private static final String SLUICE = "sluice";
    private static final String ORDERED = "sluice-ordered";
    private static final String EXACTLY_ONCE = "sluice-exactly-once";
    private static final String JETSTREAM = "jetstream";
    private static final String MEMORY = "memory";
    private static final String LOOP = "loop";

    private ServerWorkloads() {}

    /** A ceiling comes after Sluice, so that the client that they share is at its warmest for it. */
    public static List<Workload> all() {
        return List.of(
                new Workload("streaming-pull", "A gRPC stub acks every message of a backlog")
                        .stayingWarm()
                        .contender(JETSTREAM, JetStreams.draining())
                        .contender(EXACTLY_ONCE, Draining.sluice(false, true, Receivers::stub, 1))
                        .contender(ORDERED, Draining.sluice(true, false, Receivers::stub, 1))
                        .contender(SLUICE, Draining.sluice(false, false, Receivers::stub, 1))
                        .contender(MEMORY, Draining.fromMemory(Receivers::stub))
                        .target(atLeast(SLUICE, RATE, 4).times(JETSTREAM))
                        .target(atLeast(ORDERED, RATE, 4).times(JETSTREAM))
                        .target(atLeast(EXACTLY_ONCE, RATE, 2).times(JETSTREAM)),
                new Workload("publish", "Publish in batches of 1,000")
                        .stayingWarm()
                        .contender(JETSTREAM, JetStreams.publishing())
                        .contender(SLUICE, Publishing.sluice())
                        .target(atLeast(SLUICE, RATE, 2).times(JETSTREAM)),
                new Workload("java-subscriber", "Google's Java Subscriber acks every message of a backlog")
                        .stayingWarm()
                        .contender(SLUICE, Draining.sluice(false, false, Receivers::google, 2))
                        .contender(MEMORY, Draining.fromMemory(Receivers::google))
                        .target(atLeast(SLUICE, RATE, 0.7).times(MEMORY)),
                new Workload("publish-latency", "From Publish to a stream, at 5,000 messages a second")
                        .stayingWarm()
                        .contender(LOOP, Latency.LOOP)
                        .contender(SLUICE, RoundTrips::sluice)
                        .target(atMost(SLUICE, Figure.MEDIAN_LATENCY, 3).times(LOOP)),
                Forwarding.workload(),
                new Workload("first-message", "Create a topic and a subscription, publish, receive")
                        .contender(SLUICE, Starts::firstMessage)
                        .target(under(SLUICE, Starts.FIRST_ROUND, 500))
                        .target(under(SLUICE, Starts.LATER_ROUNDS, 500)),
                new Workload("restart", "Start with the embedded broker, kill -9, and start again")
                        .contender(SLUICE, Starts::restart)
                        .target(under(SLUICE, Starts.READY, 5000))
                        .target(under(SLUICE, Starts.DELIVERY_AGAIN, 5000)),
                new Workload("crowd", "1,000 idle and 100 busy subscriptions, with 1,000 streams")
                        .contender(SLUICE, Crowd::sluice)
                        .target(under(SLUICE, Figure.HEAP, Rig.SERVER_HEAP)));
    }
}
