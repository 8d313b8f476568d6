package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.PubsubMessage;
import dev.sluice.DeadLetter;
import dev.sluice.Handler;
import dev.sluice.Sluice;
import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A message that fits its own topic, and with a dead letter's headers does not fit the dead-letter topic. */
@ExtendWith(SharedServer.class)
class LargeDeadLetterTest {
    private static final int LIMIT = 200_000;
    private static final int JUST_FITS = LIMIT - 120;
    private static final byte[] KEY = "k".getBytes(UTF_8);

    private final EmbeddedKafka kafka;
    private final String source = Pubsub.unique("large");
    private final String dead = source + ".dead";

    LargeDeadLetterTest(EmbeddedKafka kafka) {
        this.kafka = kafka;
        kafka.createTopic(source, 1, Map.of("max.message.bytes", String.valueOf(LIMIT)));
    }

    private static byte[] noise(int bytes) {
        byte[] noise = new byte[bytes];
        new Random(bytes).nextBytes(noise);
        return noise;
    }

    @ParameterizedTest(name = "transactional: {0}, bulk in the {1}, the letters'' limit: {2}")
    @CsvSource({
        "false, value, 200000",
        "true, value, 200000",
        "false, value, 70000",
        "false, headers, 200000",
        "false, header, 200000",
        "true, header, 200000",
        "false, name, 200000",
        "false, key, 200000"
    })
    void theLetterIsWrittenWholeAndCanBeRedriven(boolean transactional, String bulk, String limit) throws Exception {
        kafka.createTopic(dead, 2, Map.of("max.message.bytes", limit));
        byte[] value = bulk.equals("value") ? noise(JUST_FITS) : null;
        byte[] key = bulk.equals("key") ? noise(JUST_FITS) : KEY;
        List<Header> headers =
                switch (bulk) {
                    case "headers" ->
                        List.of(
                                new RecordHeader("a", noise(JUST_FITS / 2)),
                                new RecordHeader("b", noise(JUST_FITS / 2)));
                    case "header" -> List.of(new RecordHeader("a", noise(JUST_FITS)));
                    case "name" -> List.of(new RecordHeader("a".repeat(JUST_FITS), null));
                    default -> List.of(new RecordHeader("a", KEY));
                };
        StockKafka.produce(
                kafka,
                List.of(new ProducerRecord<>(source, 0, key, value, headers), new ProducerRecord<>(source, KEY, KEY)));
        var subscription =
                Library.subscription(kafka.bootstrapServers(), source).deadLetter(dead, 1);
        Handler<byte[], byte[]> failsTheFirst =
                message -> assertThat(message.offset()).isPositive();
        var bytes = new ByteArraySerializer();
        try (Subscriber subscriber = transactional
                ? subscription.startTransactional(bytes, bytes, (message, output) -> failsTheFirst.handle(message))
                : subscription.start(failsTheFirst)) {
            Awaiting.until(() -> StockKafka.committed(kafka, source) == 2);
            Library.drain(subscriber);
        }

        DeadLetter letter = onlyLetter(source);
        assertThat(letter.record().key()).isEqualTo(key);
        assertThat(letter.record().value()).isEqualTo(value);
        assertThat(letter.record().headers()).startsWith(headers.toArray(Header[]::new));

        subscription.deadLetters(dead).redrive(any -> true);
        List<Long> again = new CopyOnWriteArrayList<>();
        try (Subscriber subscriber = subscription.start(message -> again.add(message.offset()))) {
            Library.drain(subscriber);
        }
        assertThat(again).containsExactly(0L);
        assertThat(onlyLetter(source).state()).isEqualTo(DeadLetter.State.SENT);
    }

    @Test
    void theServerWritesItToo(Pubsub pubsub) {
        kafka.createTopic(dead, 3, Map.of("max.message.bytes", String.valueOf(LIMIT)));
        String topic = "projects/local/topics/" + source;
        String subscription = pubsub.subscription(
                topic,
                s -> s.setDeadLetterPolicy(
                        DeadLetterPolicy.newBuilder().setDeadLetterTopic("projects/local/topics/" + dead)));
        byte[] value = noise(JUST_FITS);
        pubsub.publish(topic, PubsubMessage.newBuilder().setData(ByteString.copyFrom(value)));
        for (int attempt = 0; attempt < 5; attempt++) {
            pubsub.nack(subscription, pubsub.pullOne(subscription));
        }
        String group = StockKafka.group(kafka, subscription);
        Awaiting.until(() -> StockKafka.committed(kafka, group) == 1);
        assertThat(onlyLetter(group).record().value()).isEqualTo(value);
    }

    private DeadLetter onlyLetter(String group) {
        List<DeadLetter> letters = new ArrayList<>();
        Awaiting.until(() -> {
            Sluice.subscription(group)
                    .kafka(kafka.bootstrapServers())
                    .deadLetters(dead)
                    .forEach(letters::add);
            return !letters.isEmpty();
        });
        assertThat(letters).hasSize(1);
        return letters.get(0);
    }
}
