package dev.sluice;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class ManualAckTest extends OnKafka {
    @Test
    void returningSettlesNothingAndAnAckFromAnotherThreadReleasesTheKey() throws Exception {
        open(topicOf("a", "a").quick().startManual(inbox));
        var first = inbox.next();
        inbox.assertNothingComes();

        assertThat(first.isStale()).isFalse();
        assertThat(first.ack()).isTrue();

        assertThat(inbox.next().value()).isEqualTo("1");
    }

    @Test
    void aNackOrAThrowBringsTheMessageAgain() throws Exception {
        open(topicOf("a").quick().startManual(delivery -> {
            if (delivery.attempt() == 2) {
                throw new IOException("thrown");
            }
            inbox.handle(delivery);
        }));

        assertThat(inbox.next().nack()).isTrue();

        assertThat(inbox.next().attempt()).isEqualTo(3);
    }

    @Test
    void releasingUsesNoAttemptAndNoBackoff() throws Exception {
        open(topicOf("a").quick().retry(ofHours(1), ofHours(1)).startManual(inbox));

        assertThat(inbox.next().release()).isTrue();

        assertThat(inbox.next().attempt()).isEqualTo(1);
    }

    @Test
    void aNacksCauseShowsInTheStatus() throws Exception {
        TestTopic topic = topicOf("a", "a");
        Subscriber subscriber = open(topic.quick().startManual(inbox));

        inbox.next().nack(new IOException("card declined"));

        assertThat(subscriber.status().stuckKeys())
                .containsExactly(
                        new Status.StuckKey("a", topic.partition(0), 0, 1, "java.io.IOException: card declined", 2));
    }

    @Test
    void aNacksDelayTakesThePlaceOfTheBackoff() throws Exception {
        open(topicOf("a").quick().retry(ofHours(1), ofHours(1)).startManual(inbox));
        var first = inbox.next();

        long nackedAt = System.nanoTime();
        first.nack(ofMillis(300));

        assertThat(inbox.next().attempt()).isEqualTo(2);
        assertThat(Duration.ofNanos(System.nanoTime() - nackedAt)).isGreaterThanOrEqualTo(ofMillis(300));
    }

    @Test
    void extendingMovesTheEndOfALeaseEitherWay() throws Exception {
        open(topicOf("kept", "forgotten").quick().lease(ofSeconds(1)).startManual(delivery -> {
            if (delivery.key().equals("kept")) {
                delivery.extend(ofHours(1));
            }
            inbox.handle(delivery);
        }));
        var kept = inbox.next(2).get(0);

        var again = inbox.next();
        assertThat(again.key()).isEqualTo("forgotten");
        again.ack();
        inbox.assertNothingComes();
        assertThat(kept.extend(ofMillis(1))).isTrue();

        assertThat(inbox.next()).extracting(Message::key, Message::attempt).containsExactly("kept", 2);
    }

    @Test
    void aStaleHandleSaysSoAndDisturbsNothing() throws Exception {
        Subscriber subscriber = open(topicOf("a").quick().startManual(inbox));
        var stale = inbox.next();
        stale.nack();
        var current = inbox.next();
        Status.Counts before = subscriber.status().counts();

        assertThat(stale.isStale()).isTrue();
        assertThat(List.of(stale.ack(), stale.nack(), stale.nack(Duration.ZERO), stale.extend(Duration.ZERO)))
                .containsOnly(false);

        inbox.assertNothingComes();
        assertThat(subscriber.status().counts()).isEqualTo(before);
        assertThat(current.ack()).isTrue();
        assertThat(current.ack()).isFalse();
    }
}
