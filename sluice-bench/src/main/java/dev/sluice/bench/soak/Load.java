package dev.sluice.bench.soak;

import dev.sluice.bench.process.Threads;
import dev.sluice.bench.soak.Event.Kind;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.IntegerDeserializer;
import org.apache.kafka.common.serialization.IntegerSerializer;

/** Stock Kafka clients that write the input and read the committed output. A value is its sequence within its key. */
final class Load {
    static final String TOPIC = "input";
    static final int PARTITIONS = 6;
    static final int OUTPUT_PARTITIONS = 2;

    /** It has a fifth of the messages. */
    static final int HOT_KEY = 0;

    private static final int KEYS = 200;
    private static final int TICK_MILLIS = 100;

    private Load() {}

    /** Returns a producer that never gives up, and keeps its order. */
    static KafkaProducer<Integer, Integer> producer(String kafka) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                kafka,
                "acks",
                "all",
                "delivery.timeout.ms",
                Integer.MAX_VALUE,
                "max.in.flight.requests.per.connection",
                1);
        return new KafkaProducer<>(settings, new IntegerSerializer(), new IntegerSerializer());
    }

    static KafkaConsumer<Integer, Integer> committedReader(String kafka) {
        Map<String, Object> settings =
                Map.of("bootstrap.servers", kafka, "isolation.level", "read_committed", "auto.offset.reset", "none");
        return new KafkaConsumer<>(settings, new IntegerDeserializer(), new IntegerDeserializer());
    }

    /** Closing the result waits until everything is confirmed. */
    static AutoCloseable produce(String kafka, int rate, long seed, History history) {
        return Threads.run(running -> {
            var producer = producer(kafka);
            try {
                pace(rate, seed, running, (key, sequence) -> send(producer, key, sequence, history));
            } finally {
                producer.close(Duration.ofMinutes(1));
            }
        });
    }

    /** Gives the sender each message's key and sequence when it is due. */
    static void pace(int rate, long seed, BooleanSupplier running, BiConsumer<Integer, Integer> sender)
            throws InterruptedException {
        var random = new Random(seed);
        int[] next = new int[KEYS];
        long start = System.nanoTime();
        for (long sent = 0; running.getAsBoolean(); Thread.sleep(TICK_MILLIS)) {
            for (long due = (System.nanoTime() - start) / 1_000_000 * rate / 1000; sent < due; sent++) {
                int key = random.nextInt(5) == 0 ? HOT_KEY : random.nextInt(1, KEYS);
                sender.accept(key, next[key]++);
            }
        }
    }

    static AutoCloseable readOutput(String kafka, List<String> topics, History history) {
        List<TopicPartition> partitions = topics.stream()
                .flatMap(topic -> IntStream.range(0, OUTPUT_PARTITIONS).mapToObj(n -> new TopicPartition(topic, n)))
                .toList();
        return Threads.run(running -> {
            try (var consumer = committedReader(kafka)) {
                consumer.assign(partitions);
                partitions.forEach(partition -> consumer.seek(partition, 0));
                Runnable read = () -> consumer.poll(Duration.ofMillis(TICK_MILLIS))
                        .forEach(record -> history.add(
                                Kind.OUTPUT,
                                record.topic(),
                                record.key(),
                                record.value(),
                                record.partition() + "@" + record.offset()));
                for (; running.getAsBoolean(); Thread.sleep(TICK_MILLIS)) {
                    read.run();
                }
                // A repeat may be the very last thing that was committed.
                consumer.endOffsets(partitions).forEach((partition, end) -> {
                    while (consumer.position(partition) < end) {
                        read.run();
                    }
                });
            }
        });
    }

    private static void send(KafkaProducer<Integer, Integer> producer, int key, int sequence, History history) {
        var unused = producer.send(new ProducerRecord<>(TOPIC, key, sequence), (written, error) -> {
            if (error == null) {
                history.add(Kind.SENT, Event.NONE, key, sequence, written.partition() + "@" + written.offset());
            } else {
                history.add(Kind.BROKE, Event.NONE, "the load's own producer failed: " + error);
            }
        });
    }
}
