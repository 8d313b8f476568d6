package dev.sluice.server;

import static dev.sluice.server.Pubsub.newName;
import static dev.sluice.server.Refusals.assertRefused;
import static dev.sluice.server.Secured.assertLacks;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.iam.v1.AuditConfig;
import com.google.iam.v1.Binding;
import com.google.iam.v1.Policy;
import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.CreateSnapshotRequest;
import com.google.pubsub.v1.DeleteSchemaRequest;
import com.google.pubsub.v1.DeleteSnapshotRequest;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.type.Expr;
import dev.sluice.server.access.AccessOptions;
import dev.sluice.server.access.AccessRules;
import dev.sluice.server.access.Policies;
import dev.sluice.server.access.Rights;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.PolicyEntry;
import io.grpc.Status.Code;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The IAM calls, and the life of a policy. */
@ExtendWith({Secured.Shared.class, SharedServer.class})
class PolicyTest {
    private static final String PUBLISH = "pubsub.topics.publish";
    private static final String CONSUME = "pubsub.subscriptions.consume";

    private final Secured secured;
    private final Pubsub root;
    private final Pubsub ann;

    PolicyTest(Secured secured) {
        this.secured = secured;
        root = secured.as("root");
        ann = secured.as("ann");
    }

    @Test
    void withoutTokensPoliciesAreKeptAndNotEnforced(Pubsub open) {
        String topic = open.topic();
        Policy fresh = open.policy(topic);
        assertThat(fresh.getBindingsList()).isEmpty();
        assertThat(fresh.getVersion()).isZero();

        Binding binding = Binding.newBuilder()
                .setRole("roles/viewer")
                .addAllMembers(List.of("domain:example.com", "allUsers"))
                .build();
        Policy set = open.setPolicy(topic, fresh.toBuilder().addBindings(binding));
        assertThat(set.getBindingsList()).containsExactly(binding);
        assertThat(open.policy(topic)).isEqualTo(set);
        assertRefused(Code.ABORTED, "etag", () -> open.setPolicy(topic, fresh.toBuilder()));
        assertThat(open.setPolicy(topic, set.toBuilder()).getEtag()).isNotEqualTo(set.getEtag());

        assertThat(open.permitted(topic, PUBLISH)).containsExactly(PUBLISH);
        assertThat(open.publish(topic, "anybody may")).hasSize(1);
        assertThat(open.permitted(newName("topics"), PUBLISH)).isEmpty();
        assertRefused(Code.NOT_FOUND, "not found", () -> open.policy(newName("schemas")));
        assertRefused(Code.NOT_FOUND, "not found", () -> open.bind(newName("snapshots"), "viewer"));
    }

    @Test
    void whatWouldNotBeEnforcedIsRefused() {
        String topic = root.topic();
        Code invalid = Code.INVALID_ARGUMENT;
        assertRefused(invalid, "roles/pubsub.user", () -> root.bind(topic, "user", "user:ann"));
        assertRefused(invalid, "members", () -> root.bind(topic, "viewer", "ann"));
        String[] crowd = IntStream.range(0, 1501).mapToObj(i -> "user:u" + i).toArray(String[]::new);
        assertRefused(invalid, "at most 1500", () -> root.bind(topic, "viewer", crowd));
        Binding.Builder conditional = Binding.newBuilder()
                .setRole("roles/pubsub.viewer")
                .setCondition(Expr.newBuilder().setExpression("false"));
        assertRefused(
                invalid,
                "condition",
                () -> root.setPolicy(topic, Policy.newBuilder().addBindings(conditional)));
        assertRefused(
                invalid,
                "audit_configs",
                () -> root.setPolicy(topic, Policy.newBuilder().addAuditConfigs(AuditConfig.getDefaultInstance())));
        assertRefused(invalid, "pubsub.topics.*", () -> root.permitted(topic, "pubsub.topics.*"));
        assertRefused(invalid, "resource", () -> root.policy("projects/local"));
    }

    @Test
    void aBindingIsForItsMembersAndItsResourceAlone() {
        String topic = root.topic();
        String longer = root.topic(topic + "x");
        root.bind(topic, "publisher", "user:ann");
        assertThat(ann.publish(topic, "m")).hasSize(1);
        assertThat(ann.permitted(topic, PUBLISH, "pubsub.topics.delete")).containsExactly(PUBLISH);
        assertLacks(PUBLISH, () -> ann.publish(longer, "m"));
        assertLacks(PUBLISH, () -> secured.as("bob").publish(topic, "m"));
        assertLacks("pubsub.topics.setIamPolicy", () -> ann.bind(topic, "admin", "user:ann"));

        root.bind(topic, "publisher", "serviceAccount:ann");
        assertLacks(PUBLISH, () -> ann.publish(topic, "m"));
        root.bind(topic, "publisher", "allAuthenticatedUsers", "allUsers");
        assertThat(ann.publish(topic, "m")).hasSize(1);
        assertRefused(Code.UNAUTHENTICATED, "Bearer", () -> secured.as("").publish(topic, "m"));
        assertLacks("pubsub.topics.create", () -> secured.as("editor").topic("projects/local2/topics/orders"));
    }

    @Test
    void aNewResourceInheritsNothingFromADeletedOneOfItsName() {
        String topic = root.topic();
        String subscription = root.subscription(topic);
        String snapshot = root.snapshot(subscription).getName();
        String schema = root.schema(newName("schemas"));
        List<String> all = List.of(topic, subscription, snapshot, schema);
        all.forEach(resource -> root.bind(resource, "admin", "user:ann"));
        all.forEach(
                resource -> assertThat(ann.policy(resource).getBindingsCount()).isOne());

        ann.subscriber.deleteSnapshot(
                DeleteSnapshotRequest.newBuilder().setSnapshot(snapshot).build());
        ann.schemas.deleteSchema(
                DeleteSchemaRequest.newBuilder().setName(schema).build());
        ann.delete(subscription);
        ann.deleteTopic(topic);
        assertLacks("pubsub.topics.create", () -> ann.topic(topic));
        root.subscription(root.topic(topic), settings -> settings.setName(subscription));
        root.subscriber.createSnapshot(CreateSnapshotRequest.newBuilder()
                .setName(snapshot)
                .setSubscription(subscription)
                .build());
        root.schema(schema);

        for (String resource : all) {
            assertThat(root.policy(resource).getBindingsList()).isEmpty();
            assertRefused(Code.PERMISSION_DENIED, "getIamPolicy", () -> ann.policy(resource));
        }
    }

    @Test
    void norDoesATopicThatKafkasOwnToolsReplaced() throws Exception {
        // Kafka refuses every question about this name, as it does about a topic whose ACL is missing.
        PolicyEntry unanswered =
                new PolicyEntry("projects/local/topics/not~in~kafka", Policy.getDefaultInstance(), "id");
        secured.server.assembly().catalog().change(change -> change.put(unanswered));
        String topic = newName("topics");
        List<NewTopic> log = List.of(new NewTopic(Pubsub.idOf(topic), 1, (short) 1));
        try (Admin kafka = Admin.create(Map.of("bootstrap.servers", secured.kafka.bootstrapServers()))) {
            kafka.createTopics(log).all().get();
            Awaiting.until(() -> !root.permitted(topic, PUBLISH).isEmpty());
            root.bind(topic, "publisher", "user:ann");
            assertThat(ann.publish(topic, "m")).hasSize(1);

            kafka.deleteTopics(List.of(Pubsub.idOf(topic))).all().get();
            Awaiting.until(() -> root.permitted(topic, PUBLISH).isEmpty());
            kafka.createTopics(log).all().get();
        }
        Awaiting.until(() -> !root.permitted(topic, PUBLISH).isEmpty());
        assertThat(root.policy(topic).getBindingsList()).isEmpty();
        Awaiting.until(() -> ann.permitted(topic, PUBLISH).isEmpty());
        assertLacks(PUBLISH, () -> ann.publish(topic, "m"));
        root.bind(topic, "publisher", "user:ann");
        assertThat(ann.permitted(topic, PUBLISH)).containsExactly(PUBLISH);
    }

    @Test
    void aServerThatIsBehindTrustsGrantsButNoPolicy() {
        String subscription = root.subscription(root.topic());
        root.bind(subscription, "subscriber", "user:ann");
        AccessOptions access = AccessOptions.NONE
                .withToken("ann", Secured.token("ann"))
                .withToken("bob", Secured.token("bob"))
                .withGrant("bob", "subscriber", subscription);
        Assembly assembly = secured.server.assembly();
        try (Catalog behind = new Catalog(assembly.admin(), assembly.options().kafka())) {
            Rights rights = new Rights(access, new Policies(assembly.catalog(), assembly.admin()), behind);
            AccessRules.Rule<AcknowledgeRequest> rule =
                    new AccessRules(rights, behind).of(SubscriberGrpc.getAcknowledgeMethod());
            AcknowledgeRequest ack = AcknowledgeRequest.newBuilder()
                    .setSubscription(subscription)
                    .build();
            assertThat(rule.admit(access.holderOf(Secured.token("bob")).orElseThrow(), ack))
                    .isEqualTo(ack);
            assertThatThrownBy(() ->
                            rule.admit(access.holderOf(Secured.token("ann")).orElseThrow(), ack))
                    .isInstanceOfSatisfying(
                            ApiException.class, e -> assertThat(e.code()).isEqualTo(Code.UNAVAILABLE));
        }
    }

    @Test
    void anIdleStreamAndAWaitingPullEndWhenTheirRightIsRevoked() {
        String topic = root.topic();
        String subscription = root.subscription(topic);
        root.bind(subscription, "subscriber", "user:ann");
        root.publish(topic, "first");
        try (TestStream stream = ann.stream(subscription)) {
            ann.ack(subscription, stream.take(1));
            CompletableFuture<List<ReceivedMessage>> pull =
                    CompletableFuture.supplyAsync(() -> ann.pullOnce(subscription, 1, Pubsub.PATIENCE));
            assertThat(stream.rest()).isEmpty();

            root.bind(subscription, "viewer", "user:ann");
            stream.assertEnds(Code.PERMISSION_DENIED, CONSUME);
            assertLacks(CONSUME, pull::join);
        }
        root.publish(topic, "second");
        root.drain(subscription, "second");
    }

    @Test
    void nothingThatIsPublishedAfterARevocationReachesTheStream() {
        String topic = root.topic();
        String subscription = root.subscription(topic);
        root.bind(subscription, "subscriber", "user:ann");
        try (TestStream stream = ann.stream(subscription)) {
            root.publish(topic, "before");
            assertThat(stream.take(1)).hasSize(1);
            root.bind(subscription, "subscriber");
            root.publish(topic, "after");
            stream.assertEnds(Code.PERMISSION_DENIED, CONSUME);
            assertThat(stream.arrived()).isEmpty();
        }
    }
}
