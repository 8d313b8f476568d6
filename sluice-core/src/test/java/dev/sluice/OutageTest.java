package dev.sluice;

import static dev.sluice.Eventually.awaitEmpty;
import static dev.sluice.Eventually.eventually;
import static dev.sluice.Eventually.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A dependency fails under load, for each way to take messages. One attempt is all that a message has. */
class OutageTest extends OnKafka {
    private static final int MESSAGES = 3_000;

    enum Way {
        HANDLER,
        ASYNC,
        MANUAL,
        BATCH,
        POLL,
        TRANSACTIONAL,
        DESERIALIZER
    }

    private final AtomicInteger calls = new AtomicInteger();
    private final AtomicInteger successes = new AtomicInteger();
    private final List<Long> dead = new CopyOnWriteArrayList<>();
    private volatile boolean mended;

    private void callDependency() {
        calls.incrementAndGet();
        if (!mended && successes.get() >= 10) {
            throw new UncheckedIOException(new ConnectException("the ledger is down"));
        }
        successes.incrementAndGet();
    }

    private void handle(Message<String, String> message) {
        callDependency();
        seen.handle(message);
    }

    private Subscriber start(Way way, TestTopic topic) {
        var subscription = topic.quick()
                .deadLetter(
                        (record, attempts, error) -> CompletableFuture.completedFuture(dead.add(record.offset())), 1);
        return open(
                switch (way) {
                    case HANDLER -> subscription.start(this::handle);
                    case ASYNC -> subscription.startAsync(message -> CompletableFuture.runAsync(() -> handle(message)));
                    case MANUAL -> subscription.startManual(this::settle);
                    case BATCH ->
                        subscription.startBatch(20, 1 << 20, ofMillis(5), batch -> {
                            callDependency();
                            batch.forEach(seen::handle);
                        });
                    case POLL -> {
                        PollingSubscriber<String, String> polling = subscription.startPolling();
                        keepPolling(polling);
                        yield polling;
                    }
                    case TRANSACTIONAL ->
                        subscription.startTransactional(
                                new StringSerializer(), new StringSerializer(), (message, output) -> handle(message));
                    case DESERIALIZER ->
                        subscription
                                .deserializers(new StringDeserializer(), (Deserializer<String>) (name, bytes) -> {
                                    callDependency();
                                    return new String(bytes, UTF_8);
                                })
                                .start(seen);
                });
    }

    private void settle(Delivery<String, String> delivery) {
        try {
            handle(delivery);
            delivery.ack();
        } catch (UncheckedIOException e) {
            delivery.nack(e);
        }
    }

    private void keepPolling(Poller<String, String> poller) {
        var unused = poller.pollAsync(50, 1 << 20).thenAcceptAsync(polled -> {
            polled.forEach(this::settle);
            keepPolling(poller);
        });
    }

    @ParameterizedTest
    @EnumSource
    void itUsesNoAttemptAndKeepsOrder(Way way) throws Exception {
        TestTopic topic = topicOf(2, MESSAGES, 500);
        Subscriber subscriber = start(way, topic);
        until(() ->
                subscriber.status().outage().isPresent() && subscriber.status().outstanding() == 0);

        int before = calls.get();
        long began = System.nanoTime();
        until(() -> calls.get() >= before + 8);
        assertThat(Duration.ofNanos(System.nanoTime() - began)).isGreaterThan(ofMillis(700));

        mended = true;
        awaitEmpty(subscriber);
        assertThat(dead).isEmpty();
        seen.assertOnceAndInKeyOrder(MESSAGES);
        assertThat(seen.messages()).allMatch(message -> message.attempt() == 1);
        assertThat(subscriber.status().outage()).isEmpty();
    }

    @Test
    void theStatusTheMetersAndTheDoctorSaySinceWhenAndARestartKeepsIt() throws Exception {
        TestTopic topic = topicOf(2, MESSAGES, 500);
        Subscriber first = start(Way.HANDLER, topic);
        until(() -> first.status().outage().isPresent());
        Instant since = first.status().outage().orElseThrow().since();
        String second = since.truncatedTo(ChronoUnit.SECONDS).toString();
        MeterRegistry registry = new SimpleMeterRegistry();
        SluiceMeters.bind(first, registry);

        assertThat(first.status().problem().orElseThrow()).contains("outage since " + second, "the ledger is down");
        assertThat(registry.get("sluice.outage").gauge().value()).isEqualTo(1);
        assertThat(registry.get("sluice.outage.start").gauge().value()).isEqualTo((double) since.getEpochSecond());

        first.close();
        assertThat(topic.subscription().diagnose().findings()).first().satisfies(finding -> {
            assertThat(finding.kind()).isEqualTo(Diagnosis.Kind.OUTAGE);
            assertThat(finding.what()).contains("outage since " + second, "the ledger is down");
        });

        Subscriber restarted = start(Way.HANDLER, topic);
        eventually(() -> assertThat(restarted.status().outage().map(Status.Outage::since))
                .contains(since));
        mended = true;
        awaitEmpty(restarted);
        restarted.commitSync();
        assertThat(dead).isEmpty();
        assertThat(topic.subscription().diagnose().findings())
                .noneMatch(finding -> finding.kind() == Diagnosis.Kind.OUTAGE);
    }
}
