package dev.sluice.server.api;

import static dev.sluice.server.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.TextFormat;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import io.grpc.Status.Code;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each limit from both sides. */
class RulesTest {
    @Test
    void ids() {
        for (String id : List.of("abc", "A-_.~+%9", "a".repeat(255), "Google")) {
            assertThat(ResourceName.topic("name", "projects/p/topics/" + id).id())
                    .isEqualTo(id);
        }
        for (String id : List.of("ab", "9ab", "_ab", "google", "a b", "a/b", "äbc", "a".repeat(256), "abc\n")) {
            assertInvalid("name must", () -> ResourceName.topic("name", "projects/p/topics/" + id));
        }
        for (String name : List.of("", "projects//topics/abc", "projects/p/subscriptions/abc", "_deleted-topic_")) {
            assertInvalid("name must look like", () -> ResourceName.topic("name", name));
        }
    }

    @Test
    void labels() {
        Fields.labels(Map.of("größe", "", "名前", "値_1-x", "k".repeat(63), "v".repeat(63)));
        Fields.labels(numbered(64));
        assertInvalid("labels", () -> Fields.labels(numbered(65)));
        Map.of("Upper", "", "1st", "", "", "", "k".repeat(64), "", "upper", "V", "long", "v".repeat(64))
                .forEach((key, value) -> assertInvalid("labels", () -> Fields.labels(Map.of(key, value))));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            enable_exactly_once_delivery: true                          | ack_deadline_seconds: 60
            ack_deadline_seconds: 600                                   | ack_deadline_seconds: 600
            message_retention_duration {seconds: 600}                   | message_retention_duration { seconds: 600 }
            message_retention_duration {seconds: 2678400}               | ttl { seconds: 2678400 }
            expiration_policy {}                                        | expiration_policy { }
            retry_policy {}                                             | minimum_backoff { seconds: 10 } maximum_backoff { seconds: 600 }
            retry_policy {minimum_backoff {} maximum_backoff {}}        | minimum_backoff { } maximum_backoff { }
            dead_letter_policy {dead_letter_topic: 'projects/p/topics/abc'} | max_delivery_attempts: 5
            state: RESOURCE_ERROR bigquery_config {}                    | state: ACTIVE
            """)
    void subscriptionsGetDefaults(String given, String expected) throws Exception {
        assertThat(TextFormat.printer().emittingSingleLine(true).printToString(complete(given)))
                .contains(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ack_deadline_seconds: 9                                     | ack_deadline_seconds
            ack_deadline_seconds: 601                                   | ack_deadline_seconds
            message_retention_duration {seconds: 599}                   | message_retention_duration
            message_retention_duration {seconds: 2678401}               | message_retention_duration
            message_retention_duration {seconds: 9223372036854775807}   | message_retention_duration
            message_retention_duration {seconds: 600} expiration_policy {ttl {seconds: 86399}} | expiration_policy.ttl
            expiration_policy {ttl {seconds: 86400}}                    | at least the message_retention_duration
            retry_policy {minimum_backoff {seconds: -1}}                | minimum_backoff
            retry_policy {maximum_backoff {seconds: 601}}               | maximum_backoff
            retry_policy {maximum_backoff {seconds: 9}}                 | maximum_backoff
            dead_letter_policy {max_delivery_attempts: 5}               | dead_letter_topic
            dead_letter_policy {dead_letter_topic: 'projects/p/topics/abc' max_delivery_attempts: 4}   | max_delivery_attempts
            dead_letter_policy {dead_letter_topic: 'projects/p/topics/abc' max_delivery_attempts: 101} | max_delivery_attempts
            filter: 'attributes.a ='                                    | filter is malformed
            detached: true                                              | detached
            bigtable_config {table: 't'}                                | bigtable_config is not supported
            message_transforms {javascript_udf {code: 'x'}}             | message_transforms is not supported
            tags {key: 'a' value: 'b'}                                  | tags is not supported
            """)
    void subscriptionsAreRefused(String given, String field) {
        assertInvalid(field, () -> complete(given));
    }

    @Test
    void aFilterMayHave256Bytes() throws Exception {
        String longest = "attributes:" + "é".repeat(122) + "x";
        assertThat(complete("filter: '" + longest + "'").getFilter()).isEqualTo(longest);
        assertInvalid("filter must be at most 256 bytes", () -> complete("filter: '" + longest + "x'"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            message_retention_duration {seconds: 599}                   | message_retention_duration
            kms_key_name: 'k'                                           | kms_key_name is not supported
            message_storage_policy {allowed_persistence_regions: 'eu'}  | message_storage_policy is not supported
            ingestion_data_source_settings {cloud_storage {bucket: 'b'}} | ingestion_data_source_settings is not supported
            """)
    void topicsAreRefused(String given, String field) {
        assertInvalid(field, () -> TopicRules.complete(TextFormat.parse(given, Topic.class), Fields.LONGEST_RETENTION));
    }

    @Test
    void publishes() {
        publish(1000, message -> message.putAllAttributes(numbered(100)).setOrderingKey("é".repeat(512)));
        publish(
                1,
                message -> message.putAttributes("é".repeat(128), "é".repeat(512))
                        .putAttributes("googclient_traceparent", ""));
        assertInvalid("messages must hold", () -> publish(0, message -> message));
        assertInvalid("messages must hold", () -> publish(1001, message -> message.putAttributes("a", "")));
        assertInvalid("messages[0] must have data", () -> publish(1, message -> message));
        assertInvalid("100 entries", () -> publish(1, message -> message.putAllAttributes(numbered(101))));
        assertInvalid("1024 bytes", () -> publish(1, message -> message.putAttributes("a", "é".repeat(512) + "x")));
        assertInvalid("ordering_key", () -> publish(1, message -> message.setOrderingKey("é".repeat(512) + "x")));
        for (String key : List.of("", "é".repeat(128) + "x", "goog", "GOOGle", "googclient_deliveryattempt")) {
            assertInvalid("messages[0].attributes", () -> publish(1, message -> message.putAttributes(key, "")));
        }
    }

    private static void publish(int count, UnaryOperator<PubsubMessage.Builder> message) {
        PubsubMessage one = message.apply(PubsubMessage.newBuilder()).build();
        PublishRules.check(PublishRequest.newBuilder()
                .addAllMessages(Collections.nCopies(count, one))
                .build());
    }

    private static Subscription complete(String given) throws TextFormat.ParseException {
        return SubscriptionRules.complete(
                TextFormat.parse(given, Subscription.class),
                Subscription.getDefaultInstance(),
                Fields.LONGEST_RETENTION);
    }

    private static Map<String, String> numbered(int count) {
        return IntStream.range(0, count).boxed().collect(Collectors.toMap(i -> "k" + i, i -> ""));
    }

    private static void assertInvalid(String text, ThrowingCallable call) {
        assertRefused(Code.INVALID_ARGUMENT, text, call);
    }
}
