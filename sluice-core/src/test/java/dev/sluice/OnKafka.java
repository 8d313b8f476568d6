package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;

/** A test on the shared broker. Whatever it passes to {@link #open} is closed after it. */
@ExtendWith(KafkaExtension.class)
abstract class OnKafka {
    final Seen seen = new Seen();
    final Inbox inbox = new Inbox();
    EmbeddedKafka kafka;

    private final Deque<Subscriber> subscribers = new ConcurrentLinkedDeque<>();

    @BeforeEach
    void connect(EmbeddedKafka shared) {
        kafka = shared;
    }

    @AfterEach
    void closeSubscribers() {
        subscribers.forEach(Subscriber::close);
    }

    <S extends Subscriber> S open(S subscriber) {
        subscribers.addFirst(subscriber);
        return subscriber;
    }

    TestTopic topic(int partitions) {
        return TestTopic.create(kafka, partitions);
    }

    /** One partition, with the values 0, 1, 2 and so on under these keys. */
    TestTopic topicOf(String... keys) {
        TestTopic topic = topic(1);
        topic.publish(keys.length, i -> keys[i]);
        return topic;
    }

    /** The values 0, 1, 2 and so on, which take turns among so many keys. */
    TestTopic topicOf(int partitions, int messages, int keys) {
        TestTopic topic = topic(partitions);
        topic.publish(messages, i -> "k" + i % keys);
        return topic;
    }

    /** What a subscriber that starts now is given before its subscription is empty. */
    static List<String> remaining(Subscription<String, String> subscription) throws InterruptedException {
        Seen rest = new Seen();
        try (Subscriber subscriber = subscription.start(rest)) {
            awaitEmpty(subscriber);
        }
        return rest.values();
    }
}
