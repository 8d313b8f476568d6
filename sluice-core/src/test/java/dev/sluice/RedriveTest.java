package dev.sluice;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.DeadLetter.State;
import dev.sluice.DeadLetterQueue.Outcome;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(KafkaExtension.class)
class RedriveTest {
    private static final Duration SOON = Duration.ofSeconds(30);
    private static final Duration BRIEFLY = Duration.ofMillis(10);

    private TestTopic topic;
    private String dead;
    private DeadLetterQueue queue;

    @BeforeEach
    void makeTopic(EmbeddedKafka kafka) {
        topic = TestTopic.create(kafka, 1);
        dead = TestTopic.create(kafka, 1).name();
        queue = Sluice.subscription(topic.name())
                .kafka(kafka.bootstrapServers())
                .deadLetters(dead);
    }

    /** Runs the subscription until it is empty, and returns the offsets that it was given. */
    private List<Long> run(Subscription<?, ?> subscription, LongPredicate fails) throws InterruptedException {
        List<Long> given = new CopyOnWriteArrayList<>();
        try (Subscriber subscriber = subscription.deadLetter(dead, 1).start(message -> {
            given.add(message.offset());
            if (fails.test(message.offset())) {
                throw new IllegalStateException("refused");
            }
        })) {
            assertThat(subscriber.awaitEmpty(SOON)).isTrue();
        }
        return given;
    }

    private List<Long> run(LongPredicate fails) throws InterruptedException {
        return run(topic.subscription(), fails);
    }

    private List<DeadLetter> letters() {
        List<DeadLetter> letters = new ArrayList<>();
        queue.forEach(letters::add);
        return letters;
    }

    private static void until(Callable<Boolean> condition) {
        await().dontCatchUncaughtExceptions().atMost(SOON).until(condition);
    }

    @Test
    void aLetterReachesItsOwnSubscriptionOnceAndNobodyElse() throws Exception {
        var other = Sluice.subscription("other-" + topic.name())
                .kafka(topic.kafka().bootstrapServers())
                .topics(topic.name());
        topic.publish(10, i -> "k");
        run(offset -> offset == 3 || offset == 7);
        run(other, offset -> offset == 5);

        assertThat(letters()).extracting(DeadLetter::offset).containsExactly(3L, 7L);
        assertThat(letters().get(0).error()).contains("refused");
        assertThat(queue.redrive(letter -> letter.offset() == 7).sent()).containsExactly("0-1");
        assertThat(letters()).extracting(DeadLetter::state).containsExactly(State.WAITING, State.SENT);
        assertThat(run(offset -> false)).containsExactly(7L);

        assertThat(queue.redrive(letter -> true)).isEqualTo(new Outcome(List.of("0-0"), List.of("0-1"), List.of()));
        assertThat(run(offset -> true)).containsExactly(3L);
        assertThat(letters()).extracting(DeadLetter::state).containsExactly(State.SENT, State.SENT, State.WAITING);

        assertThat(queue.redriveAgain(letter -> letter.id().equals("0-1")).sent())
                .containsExactly("0-1");
        assertThat(run(offset -> false)).containsExactly(7L);
        assertThat(run(other, offset -> false)).isEmpty();
        assertThat(other.snapshotAt(Position.end()).offsets()).containsEntry(topic.partition(0), 10L);
    }

    @Test
    void redrivenMessagesLeadTheirParkedKeyAndBringNoAckedOneBack() throws Exception {
        topic.publish(100, i -> "k");
        run(offset -> offset == 3 || offset == 50);
        topic.publish(3_000, i -> "k");
        var small = topic.subscription().readAhead(100_000).retry(BRIEFLY, BRIEFLY);
        Runnable failUntilParked = () -> {
            try (Subscriber subscriber = small.start(message -> {
                throw new IllegalStateException("not yet");
            })) {
                until(() -> subscriber.status().parkedKeys() == 1
                        && subscriber.status().counts().nacked() > 3);
            }
        };
        failUntilParked.run();

        queue.redrive(letter -> true);
        topic.publish(1_000, i -> "k");
        failUntilParked.run();

        List<Long> given = new CopyOnWriteArrayList<>();
        try (Subscriber subscriber = small.start(message -> given.add(message.offset()))) {
            assertThat(subscriber.awaitEmpty(SOON)).isTrue();
        }
        assertThat(given)
                .isEqualTo(LongStream.concat(LongStream.of(3, 50), LongStream.range(100, 4_100))
                        .boxed()
                        .toList());
    }

    @Test
    void anOriginalThatRetentionRemovedIsReportedAndItsLetterKeepsWaiting() throws Exception {
        topic.publish(10, i -> "k");
        run(offset -> offset == 1 || offset == 8);
        try (Admin admin =
                Admin.create(Map.of("bootstrap.servers", topic.kafka().bootstrapServers()))) {
            admin.deleteRecords(Map.of(topic.partition(0), RecordsToDelete.beforeOffset(5)))
                    .all()
                    .get();
        }

        assertThat(queue.redrive(letter -> true)).isEqualTo(new Outcome(List.of("0-1"), List.of(), List.of("0-0")));
        assertThat(letters()).extracting(DeadLetter::state).containsExactly(State.WAITING, State.SENT);
        assertThat(run(offset -> false)).containsExactly(8L);
    }

    @Test
    void aLetterThatDoesNotMatchItsOriginalRedrivesNothing() throws Exception {
        topic.publish(3, i -> "k");
        run(offset -> offset == 1);
        var headers = letters().get(0).record().headers();
        topic.publish(List.of(
                new ProducerRecord<>(dead, 0, "k", "other content", headers),
                new ProducerRecord<>(dead, "k", "no letter")));

        assertThat(queue.redrive(letter -> !letter.id().equals("0-0")))
                .isEqualTo(new Outcome(List.of(), List.of(), List.of("0-1")));
    }

    @Test
    void twoLettersOfOneMessageAreSentAsOne() throws Exception {
        topic.publish(3, i -> "k");
        run(offset -> offset == 1);
        topic.publish(List.of(new ProducerRecord<>(
                dead, 0, "k", "1", letters().get(0).record().headers())));

        queue.redrive(letter -> letter.id().equals("0-0"));

        assertThat(queue.redrive(letter -> true).skipped()).containsExactly("0-0", "0-1");
    }

    @Test
    void aMemberThatJoinsDuringARedriveCarriesItOut() throws Exception {
        topic.publish(3, i -> "k");
        run(offset -> offset == 1);
        List<Long> given = new CopyOnWriteArrayList<>();
        List<Subscriber> joined = new ArrayList<>();
        try {
            Outcome outcome = queue.redrive(
                    letter -> joined.add(topic.subscription().start(message -> given.add(message.offset()))));
            assertThat(outcome.sent()).containsExactly("0-0");
            assertThat(joined.get(0).awaitEmpty(SOON)).isTrue();
        } finally {
            joined.forEach(Subscriber::close);
        }
        assertThat(given).containsExactly(1L);
    }

    @Test
    void aStuckMessageIsDeadLetteredByHandWhetherItIsFailingOrRunning() throws Exception {
        String trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
        var traced = new ProducerRecord<>(topic.name(), "failing", "0");
        traced.headers().add("traceparent", trace.getBytes(UTF_8));
        topic.publish(List.of(traced));
        topic.publish(3, i -> i == 1 ? "failing" : "hanging");
        List<String> traces = new CopyOnWriteArrayList<>();
        var patient = topic.subscription()
                .retry(Duration.ofHours(1), Duration.ofHours(1))
                .deadLetter(dead, 100);
        try (Subscriber subscriber = patient.start(message -> {
            if (message.offset() == 0) {
                traces.add(
                        new String(message.headers().lastHeader("traceparent").value(), UTF_8));
                throw new IllegalStateException("refused");
            } else if (message.offset() == 1) {
                new CountDownLatch(1).await();
            }
        })) {
            until(() -> subscriber.status().counts().nacked() == 1
                    && subscriber.status().outstanding() == 1);
            for (long notFirst : new long[] {2, 99}) {
                assertThatThrownBy(() -> subscriber.deadLetter(topic.partition(0), notFirst))
                        .hasMessageContaining("not the first unacked message");
            }

            subscriber.deadLetter(topic.partition(0), 0);
            subscriber.deadLetter(topic.partition(0), 1);

            assertThat(subscriber.awaitEmpty(SOON)).isTrue();
            assertThat(subscriber.status().counts().acked()).isEqualTo(2);
        }
        List<DeadLetter> letters = letters();
        assertThat(letters).extracting(DeadLetter::offset).containsExactly(0L, 1L);
        assertThat(letters.get(0).attempts()).isEqualTo(1);
        assertThat(letters.get(0).error()).contains("by hand", "refused");
        assertThat(traces).containsExactly(trace);
        assertThat(letters.get(0).record().headers().lastHeader("traceparent").value())
                .asString()
                .isEqualTo(trace);
    }
}
