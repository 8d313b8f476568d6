package dev.sluice.bench.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.util.JsonFormat;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PubsubMessage;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Workload;
import dev.sluice.bench.library.Clients;
import dev.sluice.bench.library.Traffic;
import dev.sluice.bench.process.Threads;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;

/** Publishes batches of several shapes over gRPC and REST, beside Kafka's own producer with no server between. */
public final class UntunedPublishing {
    private static final int THREADS = 4;

    private UntunedPublishing() {}

    private enum Way {
        PRODUCER,
        GRPC,
        REST
    }

    /** A batch has 1,000 messages or about a megabyte. */
    private record Shape(int valueBytes, int attributes) implements Serializable {
        PublishRequest batch(String log) {
            var message = PubsubMessage.newBuilder().setData(ByteString.copyFrom(new byte[valueBytes]));
            IntStream.range(0, attributes).forEach(n -> message.putAttributes("header-" + n, "value-" + n));
            var request = PublishRequest.newBuilder().setTopic(Api.topicName(log));
            IntStream.range(0, Math.min(1000, (1 << 20) / valueBytes)).forEach(n -> request.addMessages(message));
            return request.build();
        }
    }

    public static List<Workload> all() {
        return List.of(
                workload("publish-10b", "Publishing 10-byte values", new Shape(10, 0), true),
                workload("publish-10kb", "Publishing 10 KB values", new Shape(10 << 10, 0), false),
                workload("publish-1mb", "Publishing 1 MB values", new Shape(1 << 20, 0), false),
                workload("publish-headers", "Publishing 20 attributes a message", new Shape(100, 20), false));
    }

    private static Workload workload(String name, String description, Shape shape, boolean first) {
        Workload workload = new Workload(name, description).stayingWarm();
        for (Way way : Way.values()) {
            workload.contender(way.name().toLowerCase(Locale.ROOT), trial(way, shape, first));
        }
        return workload;
    }

    private static Trial trial(Way way, Shape shape, boolean first) {
        return lab -> {
            String kafka = lab.kafka();
            String log = lab.newTopic(Traffic.PARTITIONS);
            return Rig.sluice(lab).measureBriefly(first, (server, time) -> {
                PublishRequest batch = shape.batch(log);
                byte[] json = JsonFormat.printer().print(batch).getBytes(UTF_8);
                String url = "http://" + server.endpoint() + "/v1/" + batch.getTopic() + ":publish";
                try (Api api = new Api(server.endpoint());
                        var producer = Clients.producer(
                                kafka, Map.of("batch.size", 128 << 10, "linger.ms", 0, "max.request.size", 2 << 20))) {
                    Callable<Integer> send =
                            switch (way) {
                                case PRODUCER -> producing(producer, log, batch);
                                case GRPC ->
                                    () -> api.publisher().publish(batch).getMessageIdsCount();
                                case REST ->
                                    () -> RestPuller.post(url, json)
                                            .path("messageIds")
                                            .size();
                            };
                    return time(server, send, time);
                }
            });
        };
    }

    private static Callable<Integer> producing(Producer<byte[], byte[]> producer, String log, PublishRequest batch)
            throws Exception {
        byte[] value = batch.getMessages(0).getData().toByteArray();
        List<Header> headers = new ArrayList<>();
        batch.getMessages(0)
                .getAttributesMap()
                .forEach((name, text) -> headers.add(new RecordHeader(name, text.getBytes(UTF_8))));
        // A new partition may refuse its first batch, and the producer stalls if a later one passes it.
        for (int partition = 0; partition < Traffic.PARTITIONS; partition++) {
            producer.send(new ProducerRecord<>(log, partition, null, value)).get();
        }
        return () -> {
            List<Future<?>> sent = new ArrayList<>();
            for (int i = 0; i < batch.getMessagesCount(); i++) {
                sent.add(producer.send(new ProducerRecord<>(log, null, null, null, value, headers)));
            }
            for (Future<?> confirmation : sent) {
                confirmation.get();
            }
            return sent.size();
        };
    }

    private static Figures time(Rig.Address server, Callable<Integer> send, Duration time) throws Exception {
        LongAdder confirmed = new LongAdder();
        var stopwatch = server.stopwatch();
        try (var threads = Threads.run(THREADS, Thread::new, running -> {
            do {
                confirmed.add(send.call());
            } while (running.getAsBoolean());
        })) {
            Thread.sleep(time.toMillis());
        }
        return stopwatch.apply(confirmed.sum());
    }
}
