package dev.sluice.server;

import static dev.sluice.server.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.api.gax.core.NoCredentialsProvider;
import com.google.api.gax.grpc.GrpcTransportChannel;
import com.google.api.gax.rpc.FixedTransportChannelProvider;
import com.google.cloud.pubsub.v1.SchemaServiceClient;
import com.google.cloud.pubsub.v1.SchemaServiceSettings;
import com.google.protobuf.ByteString;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.ListSchemaRevisionsRequest;
import com.google.pubsub.v1.ProjectName;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.SchemaSettings;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateTopicRequest;
import com.google.pubsub.v1.ValidateMessageRequest;
import io.grpc.Status.Code;
import java.io.IOException;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Schemas, through Google's Java client. */
@ExtendWith(SharedServer.class)
class SchemaTest {
    private static final String ID = "{\"name\": \"id\", \"type\": \"int\"}";
    private static final Schema FIRST = avro(ID);
    private static final Schema SECOND = avro(ID + ", {\"name\": \"note\", \"type\": \"string\", \"default\": \"\"}");
    private static final String OLD_MESSAGE = "{\"id\": 1}";
    private static final String NEW_MESSAGE = "{\"id\": 1, \"note\": \"a\"}";

    private final ProjectName project = ProjectName.of(Pubsub.unique("schemas"));
    private Pubsub pubsub;
    private SchemaServiceClient schemas;
    private Schema first;
    private String name;

    @BeforeEach
    void createSchema(Pubsub shared) throws IOException {
        pubsub = shared;
        schemas = SchemaServiceClient.create(SchemaServiceSettings.newBuilder()
                .setEndpoint(pubsub.endpoint)
                .setTransportChannelProvider(
                        FixedTransportChannelProvider.create(GrpcTransportChannel.create(pubsub.channel)))
                .setCredentialsProvider(NoCredentialsProvider.create())
                .build());
        first = schemas.createSchema(project, FIRST, "order");
        name = first.getName();
    }

    @AfterEach
    void closeClient() {
        schemas.close();
    }

    @Test
    void revisionsAreCommittedListedRolledBackAndDeleted() {
        assertThat(name).isEqualTo(project + "/schemas/order");
        assertThat(first.getRevisionId()).matches("[0-9a-f]{8}");
        assertRefused(Code.ALREADY_EXISTS, "order", () -> schemas.createSchema(project, FIRST, "order"));
        assertRefused(Code.FAILED_PRECONDITION, "only revision", () -> deleteRevision(first));
        assertRefused(
                Code.INVALID_ARGUMENT, "field id", () -> schemas.commitSchema(name, avro(ID.replace("int", "string"))));

        Schema second = schemas.commitSchema(name, SECOND);
        assertThat(schemas.getSchema(name)).isEqualTo(second);
        assertThat(schemas.getSchema(name + "@" + first.getRevisionId()).getDefinition())
                .isEqualTo(FIRST.getDefinition());
        assertThat(schemas.listSchemas(project).iterateAll())
                .containsExactly(second.toBuilder().clearDefinition().build());
        Schema third = schemas.rollbackSchema(name, first.getRevisionId());
        assertThat(third.getDefinition()).isEqualTo(FIRST.getDefinition());
        assertThat(schemas.listSchemaRevisions(ListSchemaRevisionsRequest.newBuilder()
                                .setName(name)
                                .setPageSize(2)
                                .build())
                        .iterateAll())
                .map(Schema::getRevisionId)
                .containsExactly(third.getRevisionId(), second.getRevisionId(), first.getRevisionId());

        assertThat(deleteRevision(third)).isEqualTo(second);
        IntStream.range(2, 20).forEach(revision -> schemas.commitSchema(name, SECOND));
        assertRefused(Code.RESOURCE_EXHAUSTED, "20 revisions", () -> schemas.commitSchema(name, SECOND));
        schemas.deleteSchema(name);
        assertRefused(Code.NOT_FOUND, "(resource=order)", () -> schemas.getSchema(name));
    }

    @Test
    void aRequestWithOneMismatchIsRefusedWholeAndOthersNameTheirRevision() {
        String topic = topic(SchemaSettings.newBuilder());
        String subscription = pubsub.subscription(topic);
        assertRefused(
                Code.INVALID_ARGUMENT,
                "messages[1].data does not match " + name + " in JSON encoding: field note is not in the schema",
                () -> pubsub.publish(topic, OLD_MESSAGE, NEW_MESSAGE));

        Schema second = schemas.commitSchema(name, SECOND);
        pubsub.publish(topic, Pubsub.message(OLD_MESSAGE).putAttributes("googclient_schemarevisionid", "forged"));
        pubsub.publish(topic, NEW_MESSAGE);
        assertThat(pubsub.pull(subscription, 2))
                .map(received -> received.getMessage().getAttributesMap())
                .containsExactlyInAnyOrder(stamps(first), stamps(second));
        assertThat(pubsub.pullNow(subscription)).isEmpty();
    }

    @Test
    void aLargeMessageIsTriedAgainstEveryRevision() {
        IntStream.range(1, 20).forEach(revision -> schemas.commitSchema(name, SECOND));
        String topic = topic(SchemaSettings.newBuilder());
        String subscription = pubsub.subscription(topic);
        String padding = " ".repeat(900_000);
        assertRefused(Code.INVALID_ARGUMENT, "field id is missing", () -> pubsub.publish(topic, padding + "{}"));
        pubsub.publish(topic, padding + OLD_MESSAGE);
        assertThat(pubsub.pull(subscription, 1).get(0).getMessage().getAttributesMap())
                .isEqualTo(stamps(first));
    }

    @Test
    void aTopicAcceptsOnlyItsRangeOfRevisions() {
        Schema second = schemas.commitSchema(name, SECOND);
        String early = topic(SchemaSettings.newBuilder().setLastRevisionId(first.getRevisionId()));
        String late = topic(SchemaSettings.newBuilder().setFirstRevisionId(second.getRevisionId()));
        pubsub.publish(early, OLD_MESSAGE);
        assertRefused(Code.INVALID_ARGUMENT, "field note", () -> pubsub.publish(early, NEW_MESSAGE));
        assertRefused(Code.INVALID_ARGUMENT, "field note is missing", () -> pubsub.publish(late, OLD_MESSAGE));
        assertRefused(
                Code.INVALID_ARGUMENT,
                "first_revision_id",
                () -> topic(SchemaSettings.newBuilder().setFirstRevisionId("00000000")));

        Schema third = schemas.commitSchema(name, SECOND);
        deleteRevision(second);
        assertThat(settingsOf(late).getFirstRevisionId()).isEqualTo(third.getRevisionId());
        pubsub.publish(late, NEW_MESSAGE);
    }

    @Test
    void aTopicWhoseOnlyRevisionIsDeletedMovesToItsNeighbour() {
        Schema second = schemas.commitSchema(name, SECOND);
        Schema third = schemas.commitSchema(name, SECOND);
        String topic = topic(SchemaSettings.newBuilder()
                .setFirstRevisionId(second.getRevisionId())
                .setLastRevisionId(second.getRevisionId()));
        deleteRevision(second);
        assertThat(settingsOf(topic).getFirstRevisionId()).isEqualTo(third.getRevisionId());
        assertThat(settingsOf(topic).getLastRevisionId()).isEqualTo(third.getRevisionId());
        deleteRevision(third);
        assertThat(settingsOf(topic).getFirstRevisionId()).isEqualTo(first.getRevisionId());
        assertThat(settingsOf(topic).getLastRevisionId()).isEqualTo(first.getRevisionId());
        assertThat(pubsub.publish(topic, OLD_MESSAGE)).hasSize(1);
    }

    @Test
    void aRevisionThatWouldMisreadABinaryTopicsMessagesIsRefused() {
        String optional = ID + ", {\"name\": \"%s\", \"type\": [\"null\", \"string\"], \"default\": null}";
        Schema mail = schemas.commitSchema(name, avro(optional.replace("%s", "mail")));
        topic(SchemaSettings.newBuilder());
        Schema phone = schemas.commitSchema(name, avro(optional.replace("%s", "phone")));
        String both = topic(SchemaSettings.newBuilder().setEncoding(Encoding.BINARY));
        assertRefused(
                Code.INVALID_ARGUMENT,
                "field fax takes the place of field phone",
                () -> schemas.commitSchema(name, avro(optional.replace("%s", "fax"))));
        assertRefused(Code.INVALID_ARGUMENT, both, () -> schemas.rollbackSchema(name, mail.getRevisionId()));

        String subscription = pubsub.subscription(both);
        assertRefused(Code.INVALID_ARGUMENT, phone.getRevisionId(), () -> pubsub.publish(both, "\2\2\2a"));
        pubsub.publish(
                both, Pubsub.message("\2\2\2a").putAttributes("googclient_schemarevisionid", mail.getRevisionId()));
        assertThat(pubsub.pull(subscription, 1).get(0).getMessage().getAttributesMap())
                .containsEntry("googclient_schemarevisionid", mail.getRevisionId());
    }

    @Test
    void aTopicWhoseSchemaIsDeletedRefusesMessagesUntilItIsUpdated() {
        String topic = topic(SchemaSettings.newBuilder().setEncoding(Encoding.BINARY));
        pubsub.publish(topic, "\2");
        schemas.deleteSchema(name);
        assertRefused(Code.NOT_FOUND, "(resource=order)", () -> topic(SchemaSettings.newBuilder()));
        schemas.createSchema(project, FIRST, "order");
        assertThat(settingsOf(topic).getSchema()).isEqualTo("_deleted-schema_");
        assertRefused(Code.NOT_FOUND, "schema has been deleted", () -> pubsub.publish(topic, "\2"));

        pubsub.publisher.updateTopic(UpdateTopicRequest.newBuilder()
                .setTopic(Topic.newBuilder().setName(topic))
                .setUpdateMask(Pubsub.mask("schema_settings"))
                .build());
        assertThat(pubsub.publish(topic, "anything")).hasSize(1);
    }

    @Test
    void schemasAndMessagesAreValidatedWithoutBeingStored() {
        schemas.validateSchema(project, SECOND);
        assertRefused(
                Code.INVALID_ARGUMENT,
                "integer",
                () -> schemas.validateSchema(project, avro(ID.replace("int", "integer"))));
        var request = ValidateMessageRequest.newBuilder()
                .setParent(project.toString())
                .setEncoding(Encoding.JSON)
                .setMessage(ByteString.copyFromUtf8(NEW_MESSAGE));
        schemas.validateMessage(request.setSchema(SECOND).build());
        assertRefused(
                Code.INVALID_ARGUMENT,
                "field note",
                () -> schemas.validateMessage(request.setName(name).build()));
    }

    private Schema deleteRevision(Schema revision) {
        return schemas.deleteSchemaRevision(name + "@" + revision.getRevisionId(), "");
    }

    private String topic(SchemaSettings.Builder settings) {
        return pubsub.publisher
                .createTopic(Topic.newBuilder()
                        .setName(Pubsub.newName("topics"))
                        .setSchemaSettings(settings.setSchema(name))
                        .build())
                .getName();
    }

    private SchemaSettings settingsOf(String topic) {
        return pubsub.publisher
                .getTopic(GetTopicRequest.newBuilder().setTopic(topic).build())
                .getSchemaSettings();
    }

    private Map<String, String> stamps(Schema revision) {
        return Map.of(
                "googclient_schemaname",
                name,
                "googclient_schemaencoding",
                "JSON",
                "googclient_schemarevisionid",
                revision.getRevisionId());
    }

    private static Schema avro(String fields) {
        return Schema.newBuilder()
                .setType(Schema.Type.AVRO)
                .setDefinition("{\"type\": \"record\", \"name\": \"Order\", \"fields\": [" + fields + "]}")
                .build();
    }
}
