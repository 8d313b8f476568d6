package dev.sluice.server.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.spi.LogSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Each fetch brings one batch of 200 KB, and the cache has room for about 40. */
@Timeout(120)
class SharedSourceTest {
    private static final int BATCH = 50;
    private static final int VALUE_BYTES = 4000;

    private static EmbeddedKafka kafka;

    private final MemoryBudget budget = new MemoryBudget(64 << 20, System::nanoTime);
    private final Map<String, Uuid> topicIds = new HashMap<>();
    private final Semaphore wakes = new Semaphore(0);

    @BeforeAll
    static void startKafka() {
        kafka = EmbeddedKafka.start();
    }

    @AfterAll
    static void stopKafka() {
        kafka.close();
    }

    @Test
    void subscribersThatAreFarApartUseMostOfWhatIsFetchedForThem() throws Exception {
        int subscribers = 12;
        List<TopicPartition> partitions = fill("apart", 8, 3 * subscribers);
        try (SharedFetcher fetcher = newFetcher()) {
            List<LogSource> sources = new ArrayList<>();
            for (int n = 0; n < subscribers; n++) {
                sources.add(open(fetcher, partitions, 3L * n * BATCH));
            }
            readToEnd(fetcher, partitions, 3 * subscribers);
            long before = fetcher.fetchedRecords();

            long taken = 0;
            while (taken < (long) subscribers * partitions.size() * BATCH) {
                for (LogSource source : sources) {
                    taken += take(source);
                }
            }

            assertThat(fetcher.fetchedRecords() - before).isLessThan(2 * taken);
        }
    }

    @Test
    void aPartitionsTurnEndsWithItsChunk() throws Exception {
        int batches = 5;
        List<TopicPartition> partitions = fill("turns", 2, batches);
        try (SharedFetcher fetcher = newFetcher()) {
            LogSource source = open(fetcher, partitions, 0);
            LogSource ahead = open(fetcher, partitions, 0);
            int uncached = 2 * batches * BATCH;
            while (uncached > 0) {
                uncached -= take(ahead);
            }

            int taken = 0;
            while (taken < 3 * BATCH) {
                taken += take(source);
            }

            assertThat(partitions).allMatch(partition -> source.position(partition, Duration.ZERO) >= BATCH);
        }
    }

    @Test
    void aPartitionThatCannotBeReadAgainHoldsUpNoOther() throws Exception {
        List<TopicPartition> both =
                List.of(fill("gone", 1, 2).get(0), fill("left", 1, 2).get(0));
        try (SharedFetcher fetcher = newFetcher();
                Admin admin = Admin.create(Map.of("bootstrap.servers", kafka.bootstrapServers()))) {
            List<LogSource> behind = IntStream.rangeClosed(0, PartitionReads.ACTIVE)
                    .mapToObj(n -> open(fetcher, both, 0))
                    .toList();
            readToEnd(fetcher, both, 2);
            admin.deleteTopics(List.of("gone")).all().get();
            LogSource source = behind.get(0);

            while (source.poll(Duration.ZERO).records(both.get(1)).isEmpty()) {
                wakes.acquire();
            }

            assertThat(source.position(both.get(1), Duration.ZERO)).isPositive();
        }
    }

    private int take(LogSource source) throws InterruptedException {
        int count = source.poll(Duration.ZERO).count();
        while (count == 0) {
            wakes.acquire();
            count = source.poll(Duration.ZERO).count();
        }
        source.idle();
        return count;
    }

    /** Reads each partition's last batch, so that all the rest is behind the head. */
    private void readToEnd(SharedFetcher fetcher, List<TopicPartition> partitions, int batches)
            throws InterruptedException {
        try (LogSource head = open(fetcher, partitions, (batches - 1L) * BATCH)) {
            int left = partitions.size() * BATCH;
            while (left > 0) {
                left -= take(head);
            }
        }
    }

    private LogSource open(SharedFetcher fetcher, List<TopicPartition> partitions, long offset) {
        SubscriberMemory memory = new SubscriberMemory(budget, fetcher, 0);
        memory.readAhead(4 * 10 * VALUE_BYTES);
        LogSource source = memory.openShared();
        assertThat(source.notifyWhenReady(wakes::release)).isTrue();
        source.assign(partitions);
        for (TopicPartition partition : partitions) {
            source.expectTopic(partition, topicIds.get(partition.topic()));
            source.seek(partition, new OffsetAndMetadata(offset));
        }
        return source;
    }

    private SharedFetcher newFetcher() {
        return new SharedFetcher(
                Map.of(
                        "bootstrap.servers",
                        kafka.bootstrapServers(),
                        "key.deserializer",
                        ByteArrayDeserializer.class,
                        "value.deserializer",
                        ByteArrayDeserializer.class,
                        "allow.auto.create.topics",
                        false,
                        "max.partition.fetch.bytes",
                        1),
                budget);
    }

    private List<TopicPartition> fill(String topic, int partitions, int batches) throws Exception {
        Map<String, Object> settings =
                Map.of("bootstrap.servers", kafka.bootstrapServers(), "batch.size", 256 << 10, "linger.ms", 60_000);
        try (Admin admin = Admin.create(settings);
                var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            topicIds.put(
                    topic,
                    admin.createTopics(List.of(new NewTopic(topic, partitions, (short) 1)))
                            .topicId(topic)
                            .get());
            for (int batch = 0; batch < batches; batch++) {
                for (int i = 0; i < partitions * BATCH; i++) {
                    var unused =
                            producer.send(new ProducerRecord<>(topic, i % partitions, null, new byte[VALUE_BYTES]));
                }
                producer.flush();
            }
        }
        return IntStream.range(0, partitions)
                .mapToObj(n -> new TopicPartition(topic, n))
                .toList();
    }
}
