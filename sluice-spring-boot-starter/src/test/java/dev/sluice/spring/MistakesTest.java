package dev.sluice.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.sluice.Batch;
import dev.sluice.Message;
import jakarta.validation.Valid;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.kafka.annotation.DltHandler;
import org.springframework.kafka.annotation.KafkaHandler;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.support.Acknowledgment;
import org.springframework.messaging.MessageHeaders;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.handler.annotation.Payload;
import org.springframework.messaging.handler.annotation.SendTo;
import org.springframework.scheduling.annotation.Async;

/** Mistakes stop the start with the method's name, before Kafka is asked anything. */
@SuppressWarnings({"UnusedMethod", "UnusedVariable"}) // Listeners are found by reflection.
class MistakesTest {
    static Stream<Arguments> mistakes() {
        return Stream.of(
                arguments("one parameter", new Object() {
                    @SluiceListener(topics = "t")
                    void wrong(String value, String key) {}
                }),
                arguments("not a java.util.List", new Object() {
                    @SluiceListener(topics = "t")
                    void wrong(List<String> values) {}
                }),
                arguments("cannot be a header", new Object() {
                    @SluiceListener(topics = "t")
                    void wrong(@Header("id") String id) {}
                }),
                arguments("void or a CompletionStage, not java.util.concurrent.Future", new Object() {
                    @SluiceListener(topics = "t")
                    Future<?> wrong(String value) {
                        return new CompletableFuture<>();
                    }
                }),
                arguments("must return void, not", new Object() {
                    @SluiceListener(topics = "t")
                    CompletableFuture<?> wrong(Batch<?, ?> batch) {
                        return new CompletableFuture<>();
                    }
                }),
                arguments("@SendTo", new Object() {
                    @SendTo("replies")
                    @SluiceListener(topics = "t")
                    void wrong(String value) {}
                }),
                arguments("@RetryableTopic", new Object() {
                    @RetryableTopic
                    @SluiceListener(topics = "t")
                    void wrong(String value) {}
                }),
                arguments("@KafkaHandler", new Object() {
                    @KafkaHandler
                    @SluiceListener(topics = "t")
                    void wrong(String value) {}
                }),
                arguments("@DltHandler", new Object() {

                    @SluiceListener(topics = "t")
                    void wrong(String value) {}

                    @DltHandler
                    void letter(String value) {}
                }),
                arguments("takes no expression", new Object() {

                    @SluiceListener(topics = "t")
                    void wrong(@Payload("id") String value) {}
                }),
                arguments("not a java.util.Optional", new Object() {

                    @SluiceListener(topics = "t")
                    void wrong(Optional<String> value) {}
                }),
                arguments("not a org.apache.kafka.clients.consumer.ConsumerRecords", new Object() {

                    @SluiceListener(topics = "t")
                    void wrong(ConsumerRecords<?, ?> records) {}
                }),
                arguments("not a org.springframework.kafka.support.Acknowledgment", new Object() {

                    @SluiceListener(topics = "t")
                    void wrong(Acknowledgment ack) {}
                }),
                arguments("not a org.springframework.messaging.MessageHeaders", new Object() {

                    @SluiceListener(topics = "t")
                    void wrong(MessageHeaders headers) {}
                }),
                arguments("#{expressions}", new Object() {

                    @SluiceListener(topics = "t", subscription = "#{@names.billing}")
                    void wrong(String value) {}
                }),
                arguments("no validator", new Object() {
                    @SluiceListener(topics = "t")
                    void wrong(@Valid String value) {}
                }),
                arguments("acked before", new Object() {
                    @Async
                    @SluiceListener(topics = "t")
                    void wrong(String value) {}
                }),
                arguments("private", new Object() {
                    @SluiceListener(topics = "t")
                    private void wrong(String value) {}
                }),
                arguments("value of type byte[], but StringDeserializer gives java.lang.String", new Object() {
                    @SluiceListener(topics = "t")
                    void wrong(byte[] value) {}
                }),
                arguments("key of type java.lang.Long", new Object() {
                    @SluiceListener(topics = "t")
                    void wrong(Message<Long, String> message) {}
                }),
                arguments("either topics or", new Object() {
                    @SluiceListener
                    void wrong(String value) {}
                }),
                arguments("placeholder 'unset'", new Object() {
                    @SluiceListener(topics = "${unset}")
                    void wrong(String value) {}
                }),
                arguments("concurrency cannot be 'many'", new Object() {
                    @SluiceListener(topics = "t", concurrency = "many")
                    void wrong(String value) {}
                }),
                arguments("ordering cannot be 'header:'", new Object() {
                    @SluiceListener(topics = "t", ordering = "header:")
                    void wrong(String value) {}
                }),
                arguments("needs a deadLetterTopic", new Object() {
                    @SluiceListener(topics = "t", maxAttempts = "3")
                    void wrong(String value) {}
                }),
                arguments("takes a Batch", new Object() {
                    @SluiceListener(topics = "t", batchSize = "3")
                    void wrong(String value) {}
                }),
                arguments("share the subscription 'group'", new Object() {
                    @SluiceListener(topics = "t")
                    void wrong(String value) {}

                    @SluiceListener(topics = "u")
                    void other(String value) {}
                }));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("mistakes")
    void isRefused(String reason, Object bean) {
        OnSpring.UNCONNECTED
                .withBean("listener", Object.class, () -> bean)
                .withPropertyValues("spring.kafka.consumer.group-id=group", "sluice.auto-startup=false")
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasMessageContainingAll(bean.getClass().getName() + ".wrong", reason));
    }
}
