package dev.sluice.server;

import static dev.sluice.server.Pubsub.newName;
import static dev.sluice.server.Refusals.assertRefused;
import static dev.sluice.server.Secured.assertLacks;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.CloudStorageConfig;
import com.google.pubsub.v1.CreateSnapshotRequest;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.ListTopicsRequest;
import com.google.pubsub.v1.ModifyPushConfigRequest;
import com.google.pubsub.v1.PushConfig;
import com.google.pubsub.v1.SchemaSettings;
import com.google.pubsub.v1.Snapshot;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateSubscriptionRequest;
import com.google.pubsub.v1.UpdateTopicRequest;
import dev.sluice.server.access.AccessOptions;
import dev.sluice.server.access.AccessRules;
import dev.sluice.server.access.Policies;
import dev.sluice.server.access.Rights;
import dev.sluice.server.admin.SubscriptionAdmin;
import dev.sluice.server.api.ApiException;
import io.grpc.Status.Code;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.admin.Admin;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A request that names a second resource needs the right to that one too. No message is published, so none is pushed. */
@ExtendWith(Secured.Shared.class)
class AttachTest {
    private final Secured secured;
    private final Pubsub root;
    private final Pubsub bob;

    AttachTest(Secured secured) {
        this.secured = secured;
        root = secured.as("root");
        bob = secured.as("bob");
    }

    @Test
    void aTopicOfAnotherProjectAndItsSnapshots() {
        String topic = root.topic();
        String name = bobs("subscriptions");
        assertLacks("pubsub.topics.attachSubscription", () -> bob.subscription(topic, s -> s.setName(name)));
        root.bind(topic, "subscriber", "user:bob");
        assertLacks("pubsub.subscriptions.create", () -> bob.subscription(topic, Subscription.Builder::clearName));
        bob.subscription(topic, s -> s.setName(name));

        String others = root.subscription(topic);
        assertLacks(
                "pubsub.subscriptions.consume",
                () -> bob.subscriber.createSnapshot(CreateSnapshotRequest.newBuilder()
                        .setName(bobs("snapshots"))
                        .setSubscription(others)
                        .build()));
        Snapshot snapshot = root.snapshot(others);
        assertLacks("pubsub.snapshots.seek", () -> bob.seek(name, snapshot));
        root.bind(snapshot.getName(), "subscriber", "user:bob");
        bob.seek(name, snapshot);

        assertLacks("pubsub.topics.detachSubscription", () -> bob.detach(name));
        assertThatThrownBy(() -> secured.as("ann").detach(name)).hasMessageNotContaining(topic);
        secured.as("editor").detach(name);
    }

    @Test
    void aDeadLetterTopic() {
        String topic = bob.topic(bobs("topics"));
        String dead = root.topic();
        UnaryOperator<Subscription.Builder> policy =
                s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(dead));
        String name = bobs("subscriptions");
        assertLacks("pubsub.topics.publish", () -> bob.subscription(topic, s -> policy.apply(s.setName(name))));
        bob.subscription(topic, s -> s.setName(name));
        for (String path :
                List.of("dead_letter_policy", "deadLetterPolicy.deadLetterTopic", "labels,deadLetterPolicy")) {
            assertLacks("pubsub.topics.publish", () -> bob.update(name, policy, path));
        }
        assertThat(bob.update(name, policy, "labels").hasDeadLetterPolicy()).isFalse();

        root.bind(dead, "publisher", "user:bob");
        bob.update(name, policy, "dead_letter_policy");
        Subscription updated = bob.update(
                name,
                s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setMaxDeliveryAttempts(9)),
                "dead_letter_policy.max_delivery_attempts");
        assertThat(updated.getDeadLetterPolicy().getDeadLetterTopic()).isEqualTo(dead);
        assertThat(updated.getDeadLetterPolicy().getMaxDeliveryAttempts()).isEqualTo(9);
        assertThat(updated.getAckDeadlineSeconds()).isEqualTo(600);
    }

    @Test
    void anUpdateOfOnePartUndoesNoChangeSinceItsCheck() {
        String first = root.topic();
        String second = root.topic();
        String name = root.subscription(
                first, s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(root.topic())));
        AccessOptions access =
                AccessOptions.NONE.withToken("root", Secured.token("root")).withGrant("root", "admin", "*");
        Assembly assembly = secured.server.assembly();
        Rights rights = new Rights(access, new Policies(assembly.catalog(), assembly.admin()), assembly.catalog());
        UnaryOperator<UpdateSubscriptionRequest> check = request -> new AccessRules(rights, assembly.catalog())
                .of(SubscriberGrpc.getUpdateSubscriptionMethod())
                .admit(access.holderOf(Secured.token("root")).orElseThrow(), request);
        UpdateSubscriptionRequest checked = check.apply(UpdateSubscriptionRequest.newBuilder()
                .setSubscription(Subscription.newBuilder()
                        .setName(name)
                        .setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setMaxDeliveryAttempts(9)))
                .setUpdateMask(Pubsub.mask("dead_letter_policy.max_delivery_attempts"))
                .build());

        root.update(
                name,
                s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(second)),
                "dead_letter_policy.dead_letter_topic");
        SubscriptionAdmin admin = assembly.subscriptionAdmin();
        assertThatThrownBy(() -> admin.update(checked))
                .isInstanceOfSatisfying(
                        ApiException.class, e -> assertThat(e.code()).isEqualTo(Code.ABORTED));
        // The owner checks a forwarded call again, by what it knows itself.
        assertThat(admin.update(check.apply(checked)).getDeadLetterPolicy())
                .isEqualTo(DeadLetterPolicy.newBuilder()
                        .setDeadLetterTopic(second)
                        .setMaxDeliveryAttempts(9)
                        .build());
    }

    @Test
    void aSchema() {
        String schema = root.schema(newName("schemas"));
        Topic topic = Topic.newBuilder()
                .setName(bobs("topics"))
                .setSchemaSettings(SchemaSettings.newBuilder().setSchema(schema).setEncoding(Encoding.JSON))
                .build();
        UpdateTopicRequest update = UpdateTopicRequest.newBuilder()
                .setTopic(topic)
                .setUpdateMask(Pubsub.mask("schema_settings"))
                .build();
        assertLacks("pubsub.schemas.attach", () -> bob.publisher.createTopic(topic));
        bob.topic(topic.getName());
        assertLacks("pubsub.schemas.attach", () -> bob.publisher.updateTopic(update));
        root.bind(schema, "editor", "user:bob");
        assertThat(bob.publisher.updateTopic(update)).isEqualTo(topic);
    }

    @Test
    void aPushIdentity() {
        String actAs = "iam.serviceAccounts.actAs";
        Pubsub admin = secured.as("admin");
        Pubsub exporter = secured.as("exporter");
        String topic = root.topic();
        PushConfig plain = PushConfig.newBuilder()
                .setPushEndpoint("https://" + secured.server.endpoint() + "/")
                .build();
        PushConfig signed = plain.toBuilder()
                .setOidcToken(PushConfig.OidcToken.newBuilder().setServiceAccountEmail("push@example.com"))
                .build();
        assertLacks(actAs, () -> admin.subscription(topic, s -> s.setPushConfig(signed)));
        String name = admin.subscription(topic, s -> s.setPushConfig(plain));
        ModifyPushConfigRequest modify = ModifyPushConfigRequest.newBuilder()
                .setSubscription(name)
                .setPushConfig(signed)
                .build();
        assertLacks(actAs, () -> admin.subscriber.modifyPushConfig(modify));
        assertLacks(actAs, () -> admin.update(name, s -> s.setPushConfig(signed), "push_config"));
        exporter.subscriber.modifyPushConfig(modify);

        // A new endpoint would be sent the identity's tokens.
        assertLacks(actAs, () -> admin.update(name, s -> s.setPushConfig(plain), "push_config.push_endpoint"));
        Subscription relabelled = admin.update(name, s -> s.putLabels("team", "a"), "labels");
        assertThat(relabelled.getPushConfig().hasOidcToken()).isTrue();
        admin.delete(name);
    }

    @Test
    void anExportTarget() {
        Pubsub exporter = secured.as("exporter");
        String topic = root.topic();
        String name = exporter.subscription(topic);
        for (String table : List.of("local.staff.pay", "other.sales.orders", "local.sales.staff.pay")) {
            assertLacks("bigquery.tables.updateData", () -> exporter.subscription(topic, table(table)));
            assertLacks("bigquery.tables.updateData", () -> exporter.update(name, table(table), "bigquery_config"));
        }
        assertLacks(
                "bigquery.tables.updateData", () -> secured.as("admin").subscription(topic, table("local.sales.a")));
        for (String table : List.of("local.sales.orders", "local:sales.orders", "local.staff.holidays")) {
            assertThat(exporter.update(name, table(table), "bigquery_config").hasBigqueryConfig())
                    .isTrue();
        }
        exporter.delete(name);

        assertLacks("storage.objects.create", () -> exporter.subscription(topic, bucket("archive2")));
        String files = exporter.subscription(topic, bucket("archive"));
        assertLacks(
                "storage.objects.create", () -> exporter.update(files, bucket("other"), "cloud_storage_config.bucket"));
        exporter.delete(files);
    }

    @Test
    void notEvenAnAdminReachesTheInternalTopics() throws Exception {
        String subscription = root.subscription(root.topic(bobs("topics")));
        List<String> internal;
        try (Admin kafka = Admin.create(Map.of("bootstrap.servers", secured.kafka.bootstrapServers()))) {
            internal = kafka.listTopics().names().get().stream()
                    .filter(kafkaTopic -> kafkaTopic.contains("sluice"))
                    .toList();
        }
        assertThat(internal)
                .contains("_sluice-catalog")
                .anyMatch(kafkaTopic -> kafkaTopic.startsWith("_sluice-topic-"));
        for (String kafkaTopic : List.of(internal.get(0), "_sluice-catalog", "_sluice-spills", "__consumer_offsets")) {
            String topic = "projects/local/topics/" + kafkaTopic;
            UnaryOperator<Subscription.Builder> dead =
                    s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(topic));
            List<Runnable> calls = List.of(
                    () -> root.topic(topic),
                    () -> root.publish(topic, "m"),
                    () -> root.deleteTopic(topic),
                    () -> root.subscription(topic),
                    () -> root.bind(topic, "viewer"),
                    () -> root.subscription(root.get(subscription).getTopic(), dead),
                    () -> root.update(subscription, dead, "dead_letter_policy"));
            calls.forEach(call -> assertRefused(Code.INVALID_ARGUMENT, "opens with a letter", call::run));
            assertThat(secured.https("root", "GET", "/v1/" + topic.replace("_", "%5F"), "")
                            .statusCode())
                    .isEqualTo(400);
        }
        ListTopicsRequest list =
                ListTopicsRequest.newBuilder().setProject("projects/local").build();
        assertThat(root.publisher.listTopics(list).toString()).doesNotContain("sluice", "__");
    }

    private static String bobs(String collection) {
        return newName(collection).replace("local", "bobs");
    }

    private static UnaryOperator<Subscription.Builder> table(String table) {
        return s -> s.setBigqueryConfig(BigQueryConfig.newBuilder().setTable(table));
    }

    private static UnaryOperator<Subscription.Builder> bucket(String bucket) {
        return s -> s.setCloudStorageConfig(CloudStorageConfig.newBuilder().setBucket(bucket));
    }
}
