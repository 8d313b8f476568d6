package dev.sluice.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.DeadLetter.State;
import dev.sluice.internal.kafka.KafkaConnection;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.RangeReader;
import dev.sluice.spi.StateTopic;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Records in a compacted topic which of a subscription's dead letters have been redriven. Committed offsets would not
 * do, because they can expire before the letters.
 *
 * <p>A record's key is the group, the dead-letter topic's id and the letter's id. Its value begins with a version.
 */
final class RedriveLog {
    private static final String SENT = "1:sent";
    private static final String BEGUN = "1:begun";

    private final KafkaConnection kafka;
    private final String topic;
    private final String letters;
    private final String prefix;

    RedriveLog(KafkaConnection kafka, TopicDescription letters) {
        this.kafka = kafka;
        this.letters = letters.name();
        topic = kafka.context.config.redriveTopic;
        prefix = kafka.context.settings.name + "/" + letters.topicId() + "/";
    }

    /**
     * Returns each letter's state by its id. A letter with no record is waiting, and an unknown value means in doubt.
     */
    Map<String, State> read(RangeReader reader) {
        Map<String, State> states = new HashMap<>();
        kafka.admin
                .describe(List.of(topic))
                .values()
                .forEach(found -> reader.readAll(found, record -> {
                    String key = record.key() == null ? "" : new String(record.key(), UTF_8);
                    if (key.startsWith(prefix)) {
                        states.put(
                                key.substring(prefix.length()),
                                record.value() == null
                                        ? State.WAITING
                                        : new String(record.value(), UTF_8).equals(SENT) ? State.SENT : State.IN_DOUBT);
                    }
                }));
        return states;
    }

    /** Returns once Kafka has confirmed every state. */
    void write(Map<String, State> states) {
        kafka.admin.ensure(StateTopic.redrives(kafka.context.config.given), () -> List.of(letters));
        states.entrySet().stream()
                .map(letter -> kafka.producer.send(new ProducerRecord<>(
                        topic,
                        (prefix + letter.getKey()).getBytes(UTF_8),
                        letter.getValue() == State.WAITING
                                ? null
                                : (letter.getValue() == State.SENT ? SENT : BEGUN).getBytes(UTF_8))))
                .toList()
                .forEach(KafkaAdmin::await);
    }
}
