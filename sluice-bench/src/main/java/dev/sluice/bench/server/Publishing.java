package dev.sluice.bench.server;

import com.google.pubsub.v1.PublishRequest;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.library.Clients;
import dev.sluice.bench.library.Stamp;
import dev.sluice.bench.library.Traffic;
import dev.sluice.bench.process.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;

/** Measures publishing in batches, each of which its thread waits for. */
final class Publishing {
    static final int BATCH = 1000;
    private static final int THREADS = 4;
    private static final int VALUE_BYTES = 100;

    private Publishing() {}

    /** Publishes the values, and returns their positions in the log once the server has confirmed them. */
    @FunctionalInterface
    interface Sender {
        long[] send(List<byte[]> values) throws Exception;
    }

    static byte[] value(int number) {
        byte[] value = new byte[VALUE_BYTES];
        Stamp.write(value, number, Stamp.NONE, false);
        return value;
    }

    static Trial sluice() {
        return lab -> {
            String kafka = lab.kafka();
            String log = lab.newTopic(Traffic.PARTITIONS);
            Rig rig = Rig.sluice(lab);
            return rig.warmAndMeasure((server, time) -> {
                try (Api api = new Api(server.endpoint())) {
                    return measure(
                            server, values -> send(api, Api.topicName(log), values), () -> stored(kafka, log), time);
                }
            });
        };
    }

    static long[] send(Api api, String topic, List<byte[]> values) {
        PublishRequest.Builder request = PublishRequest.newBuilder().setTopic(topic);
        values.forEach(value -> Api.add(request, value));
        return api.publisher().publish(request.build()).getMessageIdsList().stream()
                .mapToLong(Long::parseLong)
                .toArray();
    }

    static List<byte[]> batch() {
        return IntStream.range(0, BATCH).mapToObj(Publishing::value).toList();
    }

    /** @param stored how many messages the log holds */
    static Figures measure(Rig.Address server, Sender sender, Callable<Long> stored, Duration time) throws Exception {
        List<byte[]> values = batch();
        long storedBefore = stored.call();
        LongAdder confirmed = new LongAdder();
        var stopwatch = server.stopwatch();
        try (var threads = Threads.run(THREADS, Thread::new, running -> {
            do {
                long[] positions = sender.send(values);
                if (positions.length != BATCH
                        || IntStream.range(1, BATCH).anyMatch(i -> positions[i] <= positions[i - 1])) {
                    throw new IllegalStateException("a batch was not stored whole and in order");
                }
                confirmed.add(BATCH);
            } while (running.getAsBoolean());
        })) {
            Thread.sleep(time.toMillis());
        }
        Figures figures = stopwatch.apply(confirmed.sum());
        long added = stored.call() - storedBefore;
        if (added != confirmed.sum()) {
            throw new IllegalStateException(confirmed.sum() + " messages were confirmed, but " + added + " stored");
        }
        return figures;
    }

    private static long stored(String kafka, String log) {
        try (var consumer = Clients.consumer(kafka, Map.of())) {
            var partitions = IntStream.range(0, Traffic.PARTITIONS)
                    .mapToObj(n -> new TopicPartition(log, n))
                    .toList();
            return consumer.endOffsets(partitions).values().stream()
                    .mapToLong(Long::longValue)
                    .sum();
        }
    }
}
