package dev.sluice.server;

import static dev.sluice.server.Pubsub.newName;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.TextFormat;
import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.SluiceException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a server does with its declarations at each start. */
@ExtendWith(Secured.Shared.class)
class DeclaredResourcesTest {
    private final Secured secured;
    private final Topic topic = Topic.newBuilder().setName(newName("topics")).build();
    private final Subscription billing = Subscription.newBuilder()
            .setName(newName("subscriptions"))
            .setTopic(topic.getName())
            .setFilter("NOT attributes:test")
            .build();

    DeclaredResourcesTest(Secured secured) {
        this.secured = secured;
    }

    @Test
    void racingStartsMakeThemOnceAndALaterOneUpdatesWhatItDeclares() {
        Pubsub root = secured.as("root");
        IntStream.range(0, 3).parallel().forEach(racer -> declare(topic, billing));
        root.publish(topic.getName(), "kept");
        com.google.protobuf.Duration longer = Pubsub.duration(Duration.ofDays(20));
        root.update(billing.getName(), s -> s.setMessageRetentionDuration(longer), "message_retention_duration");

        Topic labelled = topic.toBuilder().putLabels("team", "a").build();
        declare(labelled, billing.toBuilder().setAckDeadlineSeconds(45).build());
        assertThat(root.publisher.getTopic(
                        GetTopicRequest.newBuilder().setTopic(topic.getName()).build()))
                .isEqualTo(labelled);
        assertThat(root.get(billing.getName()).getAckDeadlineSeconds()).isEqualTo(45);
        assertThat(root.get(billing.getName()).getMessageRetentionDuration()).isEqualTo(longer);
        root.drain(billing.getName(), "kept");
    }

    @Test
    void whatIsLeftOutStaysAtAnyDepth() throws Exception {
        Pubsub root = secured.as("root");
        String deadLetters = "dead_letter_policy { dead_letter_topic: '" + root.topic() + "' ";
        String push = "push_config { push_endpoint: 'https://" + secured.server.endpoint();
        declare(
                topic.toBuilder().putLabels("api", "x").putLabels("team", "a").build(),
                billing(
                        deadLetters + "max_delivery_attempts: 9 }",
                        push + "/old' oidc_token { service_account_email: 'a@example.com' } pubsub_wrapper {} }",
                        "labels { key: 'api' value: 'x' } labels { key: 'team' value: 'a' }",
                        "retry_policy { minimum_backoff { seconds: 3 nanos: 5 } maximum_backoff { seconds: 20 } }"));
        Subscription.Builder expected = root.get(billing.getName()).toBuilder();

        declare(
                topic.toBuilder().putLabels("team", "b").build(),
                billing(
                        deadLetters + "}",
                        push + "/new' no_wrapper {} }",
                        "labels { key: 'team' value: 'b' }",
                        "retry_policy { minimum_backoff {} } expiration_policy {}"));
        TextFormat.merge(push + "/new' } labels { key: 'team' value: 'b' }", expected);
        expected.getPushConfigBuilder().setNoWrapper(PushConfig.NoWrapper.getDefaultInstance());
        expected.getRetryPolicyBuilder().setMinimumBackoff(Pubsub.duration(Duration.ZERO));
        expected.getExpirationPolicyBuilder().clearTtl();
        assertThat(root.get(billing.getName())).isEqualTo(expected.build());
        assertThat(root.publisher
                        .getTopic(GetTopicRequest.newBuilder()
                                .setTopic(topic.getName())
                                .build())
                        .getLabelsMap())
                .isEqualTo(Map.of("api", "x", "team", "b"));
        root.delete(billing.getName());
    }

    @Test
    void whatCannotGoWithTheDeclarationIsCleared() throws Exception {
        assertThat(SettingsDiff.fields(
                        "s",
                        billing("bigquery_config { use_table_schema: true }"),
                        billing("bigquery_config { use_topic_schema: true write_metadata: true }")))
                .contains(Pubsub.mask("bigquery_config.use_topic_schema", "bigquery_config.use_table_schema"));
        Topic found =
                TextFormat.parse("schema_settings { schema: 'a' encoding: BINARY last_revision_id: '1' }", Topic.class);
        assertThat(SettingsDiff.fields("t", TextFormat.parse("schema_settings { schema: 'a' }", Topic.class), found))
                .isEmpty();
        assertThat(SettingsDiff.fields("t", TextFormat.parse("schema_settings { schema: 'b' }", Topic.class), found))
                .contains(Pubsub.mask("schema_settings.schema", "schema_settings.last_revision_id"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            push_config { push_endpoint: 'nonsense' } | push_endpoint must begin
            push_config { push_endpoint: 'https://a' oidc_token { service_account_email: 'bob' } } | an email address
            push_config { push_endpoint: 'https://a' } enable_exactly_once_delivery: true | pull subscriptions only
            push_config { push_endpoint: 'https://a' } bigquery_config { table: 'a.b.c' } | Only one of
            bigquery_config { table: 'orders' } | PROJECT.DATASET.TABLE
            cloud_storage_config { bucket: 'Bad/Name' } | bucket must be
            cloud_storage_config { bucket: 'good' max_bytes: 5 } | max_bytes must be
            """)
    void aBadDestinationIsRefusedWithoutACluster(String settings, String reason) {
        assertThatThrownBy(() -> SluiceServer.builder().subscription(billing(settings)))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void aFieldThatCannotChangeIsNamed() {
        declare(topic, billing);
        assertThatThrownBy(
                        () -> declare(topic, billing.toBuilder().clearFilter().build()))
                .isInstanceOf(SluiceException.class)
                .hasMessageContainingAll(billing.getName(), "its filter is 'NOT attributes:test', is declared as ''");
    }

    private Subscription billing(String... settings) throws TextFormat.ParseException {
        return billing.toBuilder()
                .mergeFrom(TextFormat.parse(String.join(" ", settings), Subscription.class))
                .build();
    }

    private void declare(Topic declared, Subscription subscription) {
        secured.server.assembly().make(new DeclaredResources(List.of(declared), List.of(subscription)));
    }
}
