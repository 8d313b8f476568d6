package dev.sluice.bench.server;

import static dev.sluice.bench.harness.Figure.RATE;
import static dev.sluice.bench.harness.Target.atLeast;

import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.WarmUp;
import dev.sluice.bench.harness.Workload;
import dev.sluice.bench.library.Dataset;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;

/** Drains a backlog from the server that owns the subscription, and through one that forwards to it. Both servers run for both. */
public final class Forwarding {
    private static final String DIRECT = "direct";
    private static final String FORWARDED = "forwarded";
    private static final int MESSAGES = 3_000_000;

    private Forwarding() {}

    public static Workload workload() {
        return new Workload("forwarding", "A gRPC stub acks every message of a backlog, with two servers")
                .stayingWarm()
                .contender(FORWARDED, draining(true))
                .contender(DIRECT, draining(false))
                .target(atLeast(FORWARDED, RATE, 0.75).times(DIRECT));
    }

    private static Trial draining(boolean forwarded) {
        return lab -> {
            Dataset.Filled topic = new Dataset(MESSAGES).in(lab);
            Rig rig = Rig.sluice(lab);

            boolean cold = !lab.isStanding(FORWARDED);
            Lab.Standing forwarder =
                    lab.standing(FORWARDED, lab.jvm(Rig.SERVER_HEAP), Rig.serving(lab.kafka(), server -> server));
            String second = forwarder.greeting();
            Rig.Pass pass = (owner, time) -> drain(owner, forwarded ? second : owner.endpoint(), topic, time);
            // The rig watches only its own compilers.
            if (cold && forwarded) {
                WarmUp.run(
                        lab.pace().warmUp().multipliedBy(2 * Rig.SLOW_TO_WARM),
                        () -> lab.compileMillis(forwarder.jvm()),
                        left -> rig.run(pass, 2).get(RATE));
            }
            return rig.warmAndMeasure(pass);
        };
    }

    private static Figures drain(Rig.Address owner, String endpoint, Dataset.Filled topic, Duration time)
            throws Exception {
        try (Api api = new Api(endpoint)) {
            String subscription = ownedBy(owner.endpoint(), api, Api.topicName(topic.topic()));
            Inbox inbox = new Inbox(topic.messages(), false);
            Figures figures;
            try (Api receiving = new Api(endpoint);
                    var running = Receivers.stub(receiving, subscription, inbox)) {
                figures = Draining.watch(owner, List.of(inbox), topic.messages(), Duration.ZERO, time);
            }
            api.delete(subscription);
            // The other figures would leave out the forwarder's share.
            return Figures.of(RATE, figures.get(RATE));
        }
    }

    /** A server's meters name only the subscriptions that it owns. */
    static String ownedBy(String owner, Api api, String topic) throws IOException {
        while (true) {
            String name = api.createAtStart(Api.subscription(topic));
            try (InputStream meters =
                    URI.create("http://" + owner + "/metrics").toURL().openStream()) {
                if (new String(meters.readAllBytes(), StandardCharsets.UTF_8).contains(Api.id(name))) {
                    return name;
                }
            }
            api.delete(name);
        }
    }
}
