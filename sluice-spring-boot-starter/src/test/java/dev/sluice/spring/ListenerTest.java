package dev.sluice.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.Batch;
import dev.sluice.Delivery;
import dev.sluice.Message;
import dev.sluice.Subscriber;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.boot.test.context.FilteredClassLoader;

@SuppressWarnings({"UnusedMethod", "UnusedVariable"}) // Listeners are found by reflection.
class ListenerTest extends OnSpring {
    @Test
    void aMessageThatFailsComesAgainAndThenIsADeadLetter() {
        kafka.createTopic(topic + ".dead", 1);
        publish("bad", "good");
        application(new Object() {
                    @SluiceListener(
                            topics = "${topic}",
                            retry = {"1ms", "${longest:5ms}"},
                            deadLetterTopic = "${topic}.dead",
                            maxAttempts = "2")
                    void handle(Message<String, String> message) throws IOException {
                        if ("bad".equals(message.value())) {
                            throw new IOException("refused " + message.key() + " " + message.attempt());
                        }
                    }

                    @SluiceListener(subscription = "${topic}-letters", topicPattern = "${topic}\\.dead")
                    void letter(Message<?, ?> letter) {
                        seen.add(new String(
                                letter.headers().lastHeader("sluice.error").value(), StandardCharsets.UTF_8));
                    }
                })
                .run(context -> expect("java.io.IOException: refused key 2"));
    }

    @Test
    void aStageDecidesTheAck() {
        publish("a");
        var first = new CompletableFuture<Void>();
        application(new Object() {
                    @SluiceListener(topics = "${topic}", retry = "1ms,1ms")
                    CompletableFuture<Void> handle(Message<String, String> message) {
                        seen.add(message.attempt());
                        return message.attempt() == 1 ? first : CompletableFuture.completedFuture(null);
                    }
                })
                .run(context -> {
                    expect(1);
                    first.completeExceptionally(new IOException());
                    expect(2);
                });
        assertThat(backlog()).isZero();
    }

    @Test
    void aDeliveryIsSettledByTheMethod() {
        publish("a", "b");
        application(new Object() {
                    @SluiceListener(topics = "${topic}", lease = "200ms", retry = "1ms,1ms")
                    void handle(Delivery<String, String> delivery) {
                        if (delivery.attempt() > 1 && delivery.ack()) {
                            seen.add(delivery.value());
                        }
                    }
                })
                .run(context -> expect("a", "b"));
    }

    @Test
    void aBatchHasTheSizeAskedFor() {
        publish("a", "b", "c", "d");
        application(new Object() {
                    @SluiceListener(topics = "${topic}", batchSize = "2", batchWait = "1m")
                    void handle(Batch<String, String> batch) {
                        seen.add(batch.messages().stream().map(Message::value).toList());
                    }
                })
                .run(context -> expect(List.of("a", "b"), List.of("c", "d")));
    }

    @Test
    void orderingAndCustomizersApply() {
        publish("filtered out", "a", "b");
        var both = new CountDownLatch(2);
        SubscriptionCustomizer filter = (name, subscription) -> subscription.filter(record -> record.offset() > 0);
        application(new Object() {
                    @SluiceListener(topics = "${topic}", ordering = "none")
                    void handle(String value) throws InterruptedException {
                        both.countDown();
                        both.await();
                        seen.add(value.length());
                    }
                })
                .withBean(SubscriptionCustomizer.class, () -> filter)
                .run(context -> expect(1, 1));
        assertThat(seen).isEmpty();
    }

    @Test
    void shutdownLetsACallFinishAndStoresItsAck() {
        publish("a");
        var proceed = new CountDownLatch(1);
        application(new Object() {
                    @SluiceListener(topics = "${topic}")
                    void handle(String value) throws InterruptedException {
                        seen.add("began");
                        proceed.await();
                        seen.add("ended");
                    }
                })
                .run(context -> {
                    expect("began");
                    Thread closing = new Thread(context::close);
                    closing.start();
                    await().until(() -> closing.getState() == Thread.State.WAITING);
                    proceed.countDown();
                    closing.join();
                    assertThat(seen).containsExactly("ended");
                });
        assertThat(backlog()).isZero();
    }

    @Test
    void healthAndMetersFollowTheSubscriberThroughAStopAndAStart() {
        publish("a");
        application(new Values())
                .withBean(SimpleMeterRegistry.class)
                .withPropertyValues("sluice.auto-startup=false")
                .run(context -> {
                    var subscribers = context.getBean(SluiceSubscribers.class);
                    var health = context.getBean("sluiceHealthIndicator", HealthIndicator.class);
                    var registry = context.getBean(SimpleMeterRegistry.class);
                    assertThat(health.health().getStatus()).isEqualTo(Status.UNKNOWN);

                    context.start();
                    await().until(() -> registry.get("sluice.acks")
                                    .tag("subscription", topic)
                                    .functionCounter()
                                    .count()
                            == 1);
                    assertThat(health.health().getStatus()).isEqualTo(Status.UP);

                    subscribers.get(topic).close();
                    assertThat(health.health().getStatus()).isEqualTo(Status.DOWN);
                    assertThat(health.health().getDetails().get(topic))
                            .asString()
                            .contains("problem=the subscriber is closed");

                    context.stop();
                    assertThat(registry.getMeters())
                            .noneMatch(meter -> meter.getId().getName().startsWith("sluice."));
                    context.start();
                    publish("b");
                    expect("a", "b");
                });
    }

    @Test
    void itNeedsNeitherActuatorNorMicrometer() {
        UNCONNECTED
                .withClassLoader(new FilteredClassLoader(
                        "io.micrometer.core", "org.springframework.boot.health", "org.springframework.boot.actuate"))
                .run(context -> assertThat(context)
                        .hasSingleBean(SluiceSubscribers.class)
                        .doesNotHaveBean("sluiceMeters")
                        .doesNotHaveBean("sluiceHealthIndicator"));
    }

    @Test
    void aMissingTopicStopsTheStartAndTheOtherSubscribers() {
        List<Subscriber> started = new ArrayList<>();
        application(new Values())
                .withBean(SluiceSubscribers.Watcher.class, () -> started::add)
                .withBean("second", Object.class, () -> new Object() {
                    @SluiceListener(subscription = "${topic}-2", topics = "absent")
                    void second(String value) {}
                })
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasStackTraceContaining(".second: ")
                        .hasStackTraceContaining("absent"));
        assertThat(started).singleElement().matches(first -> first.status().ended());
    }

    private class Values {
        @SluiceListener(topics = "${topic}")
        void handle(String value) {
            seen.add(value);
        }
    }
}
