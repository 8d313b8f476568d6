package dev.sluice.server;

import static dev.sluice.server.Pubsub.idOf;
import static dev.sluice.server.Pubsub.texts;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.ReceivedMessage;
import dev.sluice.embedded.EmbeddedKafka;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Subscriptions share the server's reads and its memory. The server has 4 MiB for messages, and its topics have one partition. */
@Execution(ExecutionMode.SAME_THREAD) // Servers on one cluster would share their subscriptions.
class SharedRuntimeTest {
    private static EmbeddedKafka kafka;

    private final SluiceServer server =
            SharedServer.on(kafka).partitions(1).messageMemory(4 << 20).start();
    private final Pubsub pubsub = new Pubsub(server.endpoint());
    private final String topic = pubsub.topic();

    @BeforeAll
    static void startKafka() {
        kafka = EmbeddedKafka.start();
    }

    @AfterAll
    static void stopKafka() {
        kafka.close();
    }

    @AfterEach
    void stop() {
        pubsub.close();
        server.close();
    }

    @Test
    void subscriptionsAtTheHeadShareOneReadOfTheTopic() throws Exception {
        List<TestStream> streams = Stream.generate(() -> pubsub.stream(pubsub.subscription(topic)))
                .limit(30)
                .toList();
        pubsub.publish(topic, "first");
        streams.forEach(stream -> stream.ack(stream.take(1)));
        double before = recordsFetched();

        for (int round = 0; round < 5; round++) {
            String[] sent = numbered(20 * round, 20, 10);
            pubsub.publish(topic, sent);
            for (TestStream stream : streams) {
                List<ReceivedMessage> received = stream.take(sent.length);
                assertThat(texts(received)).containsExactlyInAnyOrder(sent);
                stream.ack(received);
            }
        }

        assertThat(recordsFetched() - before).isBetween(100.0, 150.0);
    }

    @Test
    void subscriptionsAtMorePlacesThanThereAreConsumersEachGetAllInOrder() {
        int places = 8;
        int between = 100;
        List<String> sent = List.of(numbered(0, places * between, 10_000));
        List<String> subscriptions = new ArrayList<>();
        for (int place = 0; place < places; place++) {
            subscriptions.add(pubsub.subscription(topic, s -> s.setEnableMessageOrdering(true)));
            pubsub.publishKeyed(topic, "key", numbered(place * between, between, 10_000));
        }

        IntStream.range(0, places).parallel().forEach(place -> {
            List<String> expected = sent.subList(place * between, sent.size());
            assertThat(pullAndAck(subscriptions.get(place), expected.size()).equals(expected))
                    .as("the subscription at place %s got its messages in order", place)
                    .isTrue();
        });
    }

    @Test
    void aSubscriptionThatAcksNothingDelaysNoOther() {
        String working = pubsub.subscription(topic);
        try (TestStream stuck = pubsub.stream(pubsub.subscription(topic))) {
            for (int round = 0; round < 10; round++) {
                pubsub.publish(topic, numbered(200 * round, 200, 10_000));
            }
            stuck.take(1);

            assertThat(pullAndAck(working, 2000)).doesNotHaveDuplicates();
            assertThat(stuck.rest()).hasSizeLessThan(200);
        }
    }

    @Test
    void everySubscriptionPassesOverAbortedTransactions() {
        List<String> subscriptions = Stream.generate(
                        () -> pubsub.subscription(topic, s -> s.setEnableMessageOrdering(true)))
                .limit(3)
                .toList();
        assertThat(pubsub.pullNow(subscriptions.get(0))).isEmpty();
        Map<String, Object> settings =
                Map.of("bootstrap.servers", kafka.bootstrapServers(), "transactional.id", Pubsub.unique("writer"));
        try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            producer.initTransactions();
            for (String text : List.of("aborted", "one", "aborted", "aborted", "two", "aborted", "three")) {
                producer.beginTransaction();
                var unused = producer.send(new ProducerRecord<>(idOf(topic), new byte[] {'k'}, text.getBytes(UTF_8)));
                producer.flush();
                if (text.equals("aborted")) {
                    producer.abortTransaction();
                } else {
                    producer.commitTransaction();
                }
            }
        }

        for (String subscription : subscriptions) {
            assertThat(pullAndAck(subscription, 3)).containsExactly("one", "two", "three");
        }
    }

    @Test
    void anOpenStreamIsSentMoreOnceOtherSubscriptionsHaveLeft() {
        List<String> others = Stream.generate(() -> pubsub.subscription(pubsub.topic()))
                .limit(7)
                .toList();
        others.forEach(pubsub::pullNow);
        String subscription = pubsub.subscription(topic);
        pubsub.publish(topic, numbered(0, 200, 10_000));

        try (TestStream stream = pubsub.stream(subscription)) {
            stream.take(1);
            assertThat(stream.rest()).hasSizeLessThan(15);

            others.forEach(pubsub::delete);
            assertThat(stream.take(30)).hasSize(30);
        }
    }

    private List<String> pullAndAck(String subscription, int count) {
        List<String> received = new ArrayList<>();
        while (received.size() < count) {
            List<ReceivedMessage> more = pubsub.pullOnce(subscription, 1000, Pubsub.PATIENCE);
            assertThat(more).as("more after %s", received.size()).isNotEmpty();
            received.addAll(texts(more));
            pubsub.ack(subscription, more);
        }
        return received;
    }

    private double recordsFetched() throws Exception {
        HttpRequest scrape = HttpRequest.newBuilder(URI.create("http://" + server.endpoint() + "/metrics"))
                .version(HttpClient.Version.HTTP_1_1)
                .build();
        return HttpClient.newHttpClient()
                .send(scrape, BodyHandlers.ofLines())
                .body()
                .filter(line -> line.startsWith("sluice_kafka_records_fetched_total"))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .sum();
    }

    private static String[] numbered(int first, int count, int padding) {
        return IntStream.range(first, first + count)
                .mapToObj(number -> number + " ".repeat(padding))
                .toArray(String[]::new);
    }
}
