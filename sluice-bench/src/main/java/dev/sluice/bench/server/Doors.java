package dev.sluice.bench.server;

import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.CloudStorageConfig;
import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.Subscription;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Workload;
import dev.sluice.bench.library.Dataset;
import dev.sluice.bench.library.Input;
import dev.sluice.bench.library.Progress;
import dev.sluice.bench.process.Postgres;
import dev.sluice.bench.push.Endpoint;
import dev.sluice.server.proto.OperationsGrpc;
import dev.sluice.server.proto.SubscriptionRequest;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.time.Duration;
import java.util.Locale;
import java.util.function.LongSupplier;
import org.apache.kafka.common.utils.Utils;

/** Delivers one input through each way out of the server, with ordering, and times the acks as the server counts them. */
public final class Doors {
    private static final String BUCKET = "bench";
    private static final int LOOK_MILLIS = 50;

    private Doors() {}

    private enum Door {
        GRPC,
        REST,
        PUSH,
        FILES,
        TABLE
    }

    /** An export's destination cannot fail at random, so an input that does leaves them out. */
    public static void addTo(Workload workload, Input input, boolean first) {
        workload.stayingWarm();
        for (Door door : Door.values()) {
            if (input.failingPercent() == 0 || (door != Door.FILES && door != Door.TABLE)) {
                workload.contender(door.name().toLowerCase(Locale.ROOT), lab -> measure(lab, door, input, first));
            }
        }
    }

    private static Figures measure(Lab lab, Door door, Input input, boolean first) throws Exception {
        String database = lab.standing("postgres", lab.supportJvm(64), parent -> {
                    try (var postgres = new Postgres()) {
                        parent.send(postgres.url);
                        parent.awaitStop();
                    }
                })
                .greeting();
        String root = Files.createDirectories(lab.data().resolve("buckets")).toString();
        Rig rig = Rig.sluice(lab, server -> server.dataset("bench", database).exportRoot(Path.of(root)));
        var trip = new Trip(door, input.topic().in(lab), input.filtered(), input.failingPercent(), database, root);
        return rig.measureBriefly(first, trip::run);
    }

    /** One subscription's life, in the client's JVM. */
    private record Trip(
            Door door, Dataset.Filled topic, boolean filtered, int failingPercent, String database, String root)
            implements Serializable {
        Figures run(Rig.Address server, Duration time) throws Exception {
            var settings = Api.subscription(Api.topicName(topic.topic()))
                    .setEnableMessageOrdering(true)
                    .setFilter(filtered ? "attributes:" + Dataset.MARK : "");
            try (Api api = new Api(server.endpoint());
                    Endpoint endpoint = new Endpoint(topic.messages(), false, 0, failingPercent)) {
                aim(settings, endpoint);
                String name = api.createAtStart(settings);
                try (var client = receive(api, server, name)) {
                    try {
                        return time(server, () -> acked(api, name), time);
                    } finally {
                        api.delete(name);
                    }
                }
            } finally {
                Utils.delete(Path.of(root, BUCKET).toFile());
            }
        }

        private void aim(Subscription.Builder settings, Endpoint endpoint) throws Exception {
            switch (door) {
                case PUSH ->
                    settings.setPushConfig(
                            PushConfig.newBuilder().setPushEndpoint("http://127.0.0.1:" + endpoint.listen()));
                case FILES ->
                    settings.setCloudStorageConfig(CloudStorageConfig.newBuilder()
                            .setBucket(BUCKET)
                            .setMaxBytes(filtered ? 200_000 : 5 << 20));
                case TABLE -> {
                    try (var connection = DriverManager.getConnection(database);
                            var statement = connection.createStatement()) {
                        statement.execute("DROP TABLE IF EXISTS events; CREATE TABLE events (data bytea)");
                    }
                    settings.setBigqueryConfig(BigQueryConfig.newBuilder().setTable("local.bench.events"));
                }
                case GRPC, REST -> {}
            }
        }

        private AutoCloseable receive(Api api, Rig.Address server, String name) {
            return switch (door) {
                case GRPC -> Receivers.failing(api, name, failingPercent);
                case REST -> RestPuller.start(server.endpoint(), name, failingPercent);
                case PUSH, FILES, TABLE -> () -> {};
            };
        }

        private static long acked(Api api, String name) {
            return OperationsGrpc.newBlockingStub(api.channel)
                    .getStatus(SubscriptionRequest.newBuilder()
                            .setSubscription(name)
                            .build())
                    .getAcked();
        }

        /** Acks come in steps, so it times from one to another. It stops short of the end, where a last file would wait. */
        private Figures time(Rig.Address server, LongSupplier acked, Duration time) throws InterruptedException {
            long goal = (filtered ? topic.marked() : topic.messages()) * 8L / 10;
            Progress.awaitFirst(acked);
            long before = acked.getAsLong();
            var stopwatch = server.stopwatch();
            long start = System.nanoTime();
            long seen = before;
            while (System.nanoTime() - start < time.plusSeconds(10).toNanos()) {
                Thread.sleep(LOOK_MILLIS);
                long now = acked.getAsLong();
                if (now > seen && (now >= goal || System.nanoTime() - start > time.toNanos())) {
                    // What a filter drops is read too.
                    return stopwatch.apply((now - before) * (filtered ? topic.messages() / topic.marked() : 1));
                }
                seen = now;
            }
            throw new IllegalStateException("stalled after " + seen + " messages");
        }
    }
}
