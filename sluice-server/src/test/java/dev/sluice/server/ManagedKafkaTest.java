package dev.sluice.server;

import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.FAILED_PRECONDITION;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.util.Durations;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Topic;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.KafkaTopicEntry;
import dev.sluice.server.catalog.Kind;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Brokers with Kafka's own size limit, and a policy that refuses topic settings as a managed service does. */
class ManagedKafkaTest {
    private static final int MOST_BYTES = 8 << 20;

    abstract static class Policy implements CreateTopicPolicy {
        private final BiPredicate<String, String> refuses;

        Policy(BiPredicate<String, String> refuses) {
            this.refuses = refuses;
        }

        @Override
        public void validate(RequestMetadata request) {
            request.configs().forEach((name, value) -> {
                if (!request.topic().startsWith("__")
                        && (refuses.test(name, value)
                                || (name.equals("max.message.bytes") && Long.parseLong(value) > MOST_BYTES))) {
                    throw new PolicyViolationException("The service does not allow this " + name);
                }
            });
        }

        @Override
        public void configure(Map<String, ?> settings) {}

        @Override
        public void close() {}
    }

    public static final class LikeConfluentCloud extends Policy {
        public LikeConfluentCloud() {
            super((name, value) -> (name.equals("segment.bytes") && Long.parseLong(value) < 50 << 20)
                    || (name.equals("segment.ms") && Long.parseLong(value) < 4 * 3_600_000));
        }
    }

    public static final class LikeMskServerless extends Policy {
        private static final Set<String> ALLOWED = Set.of(
                "cleanup.policy", "max.message.bytes", "message.timestamp.type", "retention.bytes", "retention.ms");

        public LikeMskServerless() {
            super((name, value) -> !ALLOWED.contains(name));
        }
    }

    public static final class TenDaysAtMost extends Policy {
        public TenDaysAtMost() {
            super((name, value) -> name.equals("retention.ms") && Long.parseLong(value) > 10 * 86_400_000L);
        }
    }

    private static EmbeddedKafka broker(Class<?> policy) {
        return EmbeddedKafka.builder()
                .setting("message.max.bytes", "1048588")
                .setting("create.topic.policy.class.name", policy.getName())
                .start();
    }

    @ParameterizedTest
    @ValueSource(classes = {LikeConfluentCloud.class, LikeMskServerless.class, TenDaysAtMost.class})
    void theLibraryAndTheServerWorkWithinTheLimits(Class<?> policy) throws Exception {
        try (EmbeddedKafka kafka = broker(policy)) {
            kafka.createTopic("orders", 1);
            Library.deadLetterAndRedrive(kafka, kafka.bootstrapServers(), "orders");
            assertThat(StockKafka.setting(kafka, "orders.dead", "max.message.bytes"))
                    .isEqualTo(String.valueOf(MOST_BYTES));

            try (SluiceServer server = SharedServer.on(kafka).start();
                    Pubsub pubsub = new Pubsub(server.endpoint())) {
                String topic = pubsub.topic();
                String subscription = pubsub.subscription(topic, s -> s.setEnableExactlyOnceDelivery(true));
                assertRefused(
                        INVALID_ARGUMENT,
                        "max.message.bytes leaves room for 838",
                        () -> pubsub.publish(topic, ofSize(9_000_000)));
                pubsub.publish(topic, ofSize(8_000_000));
                assertThat(pubsub.pullOne(subscription).getMessage().getData().size())
                        .isEqualTo(8_000_000);
                pubsub.delete(subscription);
                pubsub.deleteTopic(topic);
                assertThat(StockKafka.topics(kafka)).doesNotContain(Pubsub.idOf(topic));
            }
        }
    }

    @Test
    void aRetentionThatTheServiceRefusesIsNotPromised() {
        try (EmbeddedKafka kafka = broker(TenDaysAtMost.class);
                SluiceServer server = SharedServer.on(kafka).start();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            Topic topic = Topic.newBuilder()
                    .setName(Pubsub.newName("topics"))
                    .setMessageRetentionDuration(Durations.fromDays(20))
                    .build();
            assertRefused(FAILED_PRECONDITION, "retention.ms", () -> pubsub.publisher.createTopic(topic));
            assertThat(pubsub.topic(topic.getName())).isEqualTo(topic.getName());
        }
    }

    @Test
    void aCreationThatWasCutShortIsFinishedWhereTheUsualMarkIsForbidden() {
        try (EmbeddedKafka kafka = broker(LikeMskServerless.class);
                SluiceServer server = SharedServer.on(kafka).start();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            String topic = pubsub.topic();
            Catalog catalog = server.assembly().catalog();
            // This leaves the catalogue as it was when Kafka had just made the log.
            catalog.change(
                    change -> change.remove(catalog.find(Kind.TOPIC, topic).orElseThrow())
                            .put(KafkaTopicEntry.intended(Pubsub.idOf(topic), Duration.ofDays(7))));
            pubsub.deleteTopic(pubsub.topic(topic));
            assertThat(StockKafka.topics(kafka)).doesNotContain(Pubsub.idOf(topic));
        }
    }

    private static PubsubMessage.Builder ofSize(int bytes) {
        return PubsubMessage.newBuilder().setData(ByteString.copyFrom(new byte[bytes]));
    }
}
