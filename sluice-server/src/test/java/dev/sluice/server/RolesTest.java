package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.iam.v1.IAMPolicyGrpc;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.SchemaServiceGrpc;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Topic;
import dev.sluice.server.access.AccessOptions;
import dev.sluice.server.access.AccessRules;
import dev.sluice.server.access.Policies;
import dev.sluice.server.access.Principal;
import dev.sluice.server.access.Rights;
import dev.sluice.server.proto.OperationsGrpc;
import io.grpc.CallOptions;
import io.grpc.MethodDescriptor;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Every call of every service, by every role. */
@ExtendWith(Secured.Shared.class)
class RolesTest {
    /** The call, the roles other than admin that may make it, and a request about things that do not exist. */
    private static final String CALLS = """
            Publish | publisher editor | topic: $T
            CreateTopic | editor | name: $T labels { key: "NOT VALID" }
            GetTopic | viewer editor | topic: $T
            UpdateTopic | editor | topic { name: $T }
            DeleteTopic | editor | topic: $T
            ListTopics | viewer editor | project: $P
            ListTopicSubscriptions | viewer editor | topic: $T
            ListTopicSnapshots | viewer editor | topic: $T
            DetachSubscription | editor | subscription: $S
            CreateSubscription | editor | topic: $T
            GetSubscription | viewer editor | subscription: $S
            UpdateSubscription | editor | subscription { name: $S }
            DeleteSubscription | editor | subscription: $S
            ListSubscriptions | viewer editor | project: $P
            ModifyPushConfig | editor | subscription: $S
            Pull | subscriber editor | subscription: $S
            StreamingPull | subscriber editor | subscription: $S
            Acknowledge | subscriber editor | subscription: $S
            ModifyAckDeadline | subscriber editor | subscription: $S
            Seek | subscriber editor | subscription: $S snapshot: $N
            CreateSnapshot | editor | subscription: $S
            GetSnapshot | viewer editor | snapshot: $N
            UpdateSnapshot | editor | snapshot { name: $N }
            DeleteSnapshot | editor | snapshot: $N
            ListSnapshots | viewer editor | project: $P
            CreateSchema | editor | parent: $P
            GetSchema | viewer editor | name: $C
            ListSchemas | viewer editor | parent: $P
            ListSchemaRevisions | viewer editor | name: $C
            CommitSchema | editor | name: $C
            RollbackSchema | editor | name: $C
            DeleteSchemaRevision | editor | name: $C
            DeleteSchema | editor | name: $C
            ValidateSchema | viewer editor | parent: $P
            ValidateMessage | viewer editor | parent: $P name: $C
            GetIamPolicy | | resource: $T
            SetIamPolicy | | resource: $S
            TestIamPermissions | ann bob publisher subscriber viewer editor | resource: $N
            GetStatus | viewer editor | subscription: $S
            Diagnose | viewer editor | subscription: $S
            Peek | subscriber editor | subscription: $S
            ListDeadLetters | subscriber editor | subscription: $S
            Redrive | subscriber editor | subscription: $S
            DeadLetter | subscriber editor | subscription: $S
            PreviewSeek | subscriber editor | subscription: $S snapshot: $N
            Move | subscriber editor | subscription: $S snapshot: $N
            Pause | subscriber editor | subscription: $S
            Resume | subscriber editor | subscription: $S
            GetOverview | ann bob publisher subscriber viewer editor | project: $P
            GetCaller | ann bob publisher subscriber viewer editor | resource: $S
            """.replace("$P", "'projects/local'")
            .replace("$T", "'projects/local/topics/none'")
            .replace("$S", "'projects/local/subscriptions/none'")
            .replace("$N", "'projects/local/snapshots/none'")
            .replace("$C", "'projects/local/schemas/none'");

    @Test
    void eachCallIsForItsRolesAlone(Secured secured) throws Exception {
        Map<String, String[]> rows =
                CALLS.lines().map(line -> line.split(" ?\\| ?")).collect(Collectors.toMap(row -> row[0], row -> row));
        List<MethodDescriptor<?, ?>> methods = Stream.of(
                        PublisherGrpc.getServiceDescriptor(),
                        SubscriberGrpc.getServiceDescriptor(),
                        SchemaServiceGrpc.getServiceDescriptor(),
                        IAMPolicyGrpc.getServiceDescriptor(),
                        OperationsGrpc.getServiceDescriptor())
                .flatMap(service -> service.getMethods().stream())
                .toList();
        assertThat(methods).map(MethodDescriptor::getBareMethodName).containsExactlyInAnyOrderElementsOf(rows.keySet());

        for (MethodDescriptor<?, ?> method : methods) {
            String[] row = rows.get(method.getBareMethodName());
            assertThat(call(secured.as(""), method, row[2])).as(row[0]).isEqualTo(Code.UNAUTHENTICATED);
            assertThat(call(secured.as("stranger"), method, row[2])).as(row[0]).isEqualTo(Code.UNAUTHENTICATED);
            for (String user : Stream.concat(Stream.of("ann", "bob"), Secured.ROLES.stream())
                    .toList()) {
                boolean allowed = user.equals("admin") || row[1].contains(user);
                assertThat(call(secured.as(user), method, row[2]))
                        .as("%s by %s", row[0], user)
                        .isIn(
                                allowed
                                        ? List.of(Code.OK, Code.NOT_FOUND, Code.INVALID_ARGUMENT)
                                        : List.of(Code.PERMISSION_DENIED));
            }
        }
    }

    @Test
    void aCallThatHasNoRuleIsRefusedToEverybody(Secured secured) {
        Assembly assembly = secured.server.assembly();
        AccessOptions access =
                AccessOptions.NONE.withToken("root", Secured.token("root")).withGrant("root", "admin", "*");
        AccessRules rules = new AccessRules(
                new Rights(access, new Policies(assembly.catalog(), assembly.admin()), assembly.catalog()),
                assembly.catalog());
        AccessRules.Rule<Topic> rule = rules.of(PublisherGrpc.getCreateTopicMethod().toBuilder()
                .setFullMethodName("google.pubsub.v1.Publisher/Unlisted")
                .build());
        Principal root = access.holderOf(Secured.token("root")).orElseThrow();
        Refusals.assertRefused(
                Code.PERMISSION_DENIED, "No role allows", () -> rule.admit(root, Topic.getDefaultInstance()));
    }

    @SuppressWarnings("unchecked")
    private static <Q> Code call(Pubsub client, MethodDescriptor<Q, ?> method, String text) throws Exception {
        Message.Builder request = ((MethodDescriptor.PrototypeMarshaller<Message>) method.getRequestMarshaller())
                .getMessagePrototype()
                .newBuilderForType();
        TextFormat.merge(text, request);
        try {
            ClientCalls.blockingUnaryCall(client.channel, method, CallOptions.DEFAULT, (Q) request.build());
            return Code.OK;
        } catch (StatusRuntimeException e) {
            return e.getStatus().getCode();
        }
    }
}
