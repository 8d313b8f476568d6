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
    private static final String KAFKA = "kafka";
    private static final String ONE = "streaming-pull";
    private static final String LIVE = "sluice-live";
    private static final String CLEAN_STOP = "clean-stop";
    private static final String KILL = "kill";

    private ServerWorkloads() {}

    /** A ceiling comes after Sluice, so that the client that they share is at its warmest for it. */
    public static List<Workload> all() {
        return List.of(
                new Workload("streaming-pull", "A gRPC stub acks every message of a backlog")
                        .stayingWarm()
                        .contender(JETSTREAM, JetStreams.draining())
                        .contender(EXACTLY_ONCE, Draining.sluice(false, true, Receivers::stub, 1))
                        .contender(ORDERED, Draining.sluice(true, false, Receivers::stub, 1))
                        .contender(SLUICE, Draining.oneSubscription())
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
                new Workload("fan-out", "100 subscriptions on one topic ack every message of a backlog")
                        .stayingWarm()
                        .contender(SLUICE, FanOut.draining(100, 1_000_000, Receivers.OUTSTANDING))
                        .contender(ONE, Draining.oneSubscription())
                        .target(atLeast(SLUICE, RATE, 1).times(ONE)),
                new Workload("fan-out-1000", "1,000 subscriptions on one topic, with a backlog and near the head")
                        .stayingWarm()
                        .contender(
                                JETSTREAM,
                                JetStreams.draining(FanOut.WIDE, FanOut.WIDE_MESSAGES, FanOut.WIDE_OUTSTANDING))
                        .contender(SLUICE, FanOut.draining(FanOut.WIDE, FanOut.WIDE_MESSAGES, FanOut.WIDE_OUTSTANDING))
                        .contender(LIVE, FanOut::live)
                        .target(atLeast(SLUICE, RATE, 4).times(JETSTREAM))
                        .target(atMost(LIVE, FanOut.READS, 1.5)),
                Forwarding.workload(),
                new Workload("first-message", "Create a topic and a subscription, publish, pull, ack, delete both")
                        .contender(SLUICE, Starts::firstMessage)
                        .contender(KAFKA, Starts::firstKafkaMessage)
                        .target(under(SLUICE, Starts.FIRST_ROUND, 500))
                        .target(atMost(SLUICE, Starts.LATER_ROUNDS, 60))
                        .target(atMost(SLUICE, Starts.LATER_ROUNDS, 1.5).times(KAFKA)),
                new Workload("restart", "Start with the embedded broker, kill -9, and start again")
                        .contender(SLUICE, Starts::restart)
                        .target(under(SLUICE, Starts.READY, 5000))
                        .target(atMost(SLUICE, Starts.DELIVERY_AGAIN, 10_000)),
                new Workload("failover", "One of two servers stops or is killed, and the other takes over")
                        .contender(CLEAN_STOP, Failover.trial(true))
                        .contender(KILL, Failover.trial(false))
                        .target(atMost(CLEAN_STOP, Failover.RESUMED, 2000))
                        .target(atMost(KILL, Failover.RESUMED, 10_000)),
                new Workload("crowd", "1,000 idle and 100 busy subscriptions, with 1,000 streams")
                        .contender(SLUICE, Crowd::sluice)
                        .contender(ONE, Draining.oneSubscription())
                        .target(under(SLUICE, Figure.HEAP, Rig.SERVER_HEAP))
                        .target(atLeast(SLUICE, RATE, 0.6).times(ONE))
                        .target(atLeast(SLUICE, Crowd.SLOWEST, 0.5)),
                new Workload("thousands", "10,000 active subscriptions on 1,000 topics, half push and half streams")
                        .contender(SLUICE, Thousands::sluice)
                        .target(under(SLUICE, Thousands.THREADS, 200))
                        .target(under(SLUICE, Figure.CORE, 5))
                        .target(atMost(SLUICE, Thousands.RESTART, 30_000)));
    }
}
