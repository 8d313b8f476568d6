package dev.sluice.server.admin;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.protobuf.Empty;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.CommitSchemaRequest;
import com.google.pubsub.v1.CreateSchemaRequest;
import com.google.pubsub.v1.DeleteSchemaRequest;
import com.google.pubsub.v1.DeleteSchemaRevisionRequest;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.GetSchemaRequest;
import com.google.pubsub.v1.ListSchemaRevisionsRequest;
import com.google.pubsub.v1.ListSchemaRevisionsResponse;
import com.google.pubsub.v1.ListSchemasRequest;
import com.google.pubsub.v1.ListSchemasResponse;
import com.google.pubsub.v1.RollbackSchemaRequest;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.SchemaSettings;
import com.google.pubsub.v1.SchemaView;
import com.google.pubsub.v1.ValidateMessageRequest;
import com.google.pubsub.v1.ValidateMessageResponse;
import com.google.pubsub.v1.ValidateSchemaRequest;
import com.google.pubsub.v1.ValidateSchemaResponse;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Page;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SchemaEntry;
import dev.sluice.server.catalog.TopicEntry;
import dev.sluice.server.schema.MessageSchema;
import dev.sluice.server.schema.Mismatch;
import dev.sluice.server.schema.Schemas;
import java.time.Clock;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;

/** Serves the calls on schemas and their revisions. */
public final class SchemaAdmin {
    private static final int MOST_SCHEMAS = 10_000;
    private static final int MOST_REVISIONS = 20;

    private final Catalog catalog;
    private final Schemas schemas;
    private final Clock clock;

    /** {@code SCHEMA} or {@code SCHEMA@REVISION}. */
    private record Address(ResourceName schema, String revision) {
        static Address of(String name) {
            String[] parts = name.split("@", 2);
            return new Address(ResourceName.schema("name", parts[0]), parts.length == 2 ? parts[1] : "");
        }
    }

    public SchemaAdmin(Catalog catalog, Schemas schemas, Clock clock) {
        this.catalog = catalog;
        this.schemas = schemas;
        this.clock = clock;
    }

    public Schema create(CreateSchemaRequest request) {
        ResourceName name = ResourceName.schema("schema_id", prefix(request.getParent()) + request.getSchemaId());
        MessageSchema.parse(request.getSchema());
        return catalog.exclusively(() -> {
            if (catalog.withPrefix(Kind.SCHEMA, name + "@").findAny().isPresent()) {
                throw ApiException.alreadyExists(name);
            }
            if (catalog.countBeside(Kind.SCHEMA, name) >= MOST_SCHEMAS) {
                Listing.checkRoom(newest(name.prefix()).size(), MOST_SCHEMAS, "project", name.collection());
            }
            return add(name, request.getSchema(), List.of());
        });
    }

    public Schema get(GetSchemaRequest request) {
        Address address = Address.of(request.getName());
        return view(
                find(address),
                request.getView() != SchemaView.BASIC,
                !address.revision().isEmpty());
    }

    public ListSchemasResponse list(ListSchemasRequest request) {
        Page<SchemaEntry> page = Page.of(
                newest(prefix(request.getParent())),
                request.getPageSize(),
                request.getPageToken(),
                sizeIn(request.getView()));
        return ListSchemasResponse.newBuilder()
                .addAllSchemas(page.map(entry -> view(entry, request.getView() == SchemaView.FULL, false)))
                .setNextPageToken(page.nextToken())
                .build();
    }

    private static ToIntFunction<SchemaEntry> sizeIn(SchemaView shown) {
        return entry -> view(entry, shown == SchemaView.FULL, true).getSerializedSize();
    }

    public ListSchemaRevisionsResponse listRevisions(ListSchemaRevisionsRequest request) {
        NavigableMap<String, SchemaEntry> newestFirst = new TreeMap<>();
        for (SchemaEntry entry : schemas.revisions(ResourceName.schema("name", request.getName()))) {
            newestFirst.put(entry.schemaName() + "@" + (Long.MAX_VALUE - entry.sequence()), entry);
        }
        Page<SchemaEntry> page =
                Page.of(newestFirst, request.getPageSize(), request.getPageToken(), sizeIn(request.getView()));
        return ListSchemaRevisionsResponse.newBuilder()
                .addAllSchemas(page.map(entry -> view(entry, request.getView() == SchemaView.FULL, true)))
                .setNextPageToken(page.nextToken())
                .build();
    }

    public Schema commit(CommitSchemaRequest request) {
        ResourceName name = ResourceName.schema("name", request.getName());
        MessageSchema proposed = MessageSchema.parse(request.getSchema());
        return catalog.exclusively(() -> {
            List<SchemaEntry> revisions = schemas.revisions(name);
            for (SchemaEntry earlier : revisions) {
                if (earlier.revision().getType() != request.getSchema().getType()) {
                    throw invalid(
                            "schema.type", "must stay " + earlier.revision().getType());
                }
                proposed.conflictWith(schemas.parsed(earlier)).ifPresent(conflict -> {
                    throw invalid(
                            "schema.definition", "is not compatible with revision " + earlier.id() + ": " + conflict);
                });
            }
            checkBinaryTopics(name, proposed, revisions);
            return add(name, request.getSchema(), revisions);
        });
    }

    public Schema rollback(RollbackSchemaRequest request) {
        ResourceName name = ResourceName.schema("name", request.getName());
        if (request.getRevisionId().isEmpty()) {
            throw invalid("revision_id", "must be given");
        }
        return catalog.exclusively(() -> {
            SchemaEntry earlier = find(new Address(name, request.getRevisionId()));
            List<SchemaEntry> revisions = schemas.revisions(name);
            checkBinaryTopics(name, schemas.parsed(earlier), revisions);
            return add(name, earlier.revision(), revisions);
        });
    }

    /** Returns the revision that is now the newest. */
    public Schema deleteRevision(DeleteSchemaRevisionRequest request) {
        Address address = Address.of(request.getName());
        if (address.revision().isEmpty()) {
            throw invalid("name", "must end in @REVISION_ID");
        }
        return catalog.exclusively(() -> {
            SchemaEntry doomed = find(address);
            List<SchemaEntry> revisions = schemas.revisions(address.schema());
            if (revisions.size() == 1) {
                throw ApiException.precondition("The only revision of a schema cannot be deleted. Delete the schema.");
            }
            Change change = new Change();
            topicsOf(address.schema()).forEach(topic -> change.put(withoutRevision(topic, doomed, revisions)));
            catalog.commit(change.remove(doomed));
            return schemas.revisions(address.schema()).get(0).revision();
        });
    }

    public Empty delete(DeleteSchemaRequest request) {
        ResourceName name = ResourceName.schema("name", request.getName());
        catalog.change(change -> {
            topicsOf(name)
                    .forEach(topic -> change.put(with(
                            topic,
                            SchemaSettings.newBuilder()
                                    .setSchema(Schemas.DELETED)
                                    .setEncoding(
                                            topic.settings().getSchemaSettings().getEncoding()))));
            schemas.revisions(name).forEach(change::remove);
            change.removePolicy(name.toString());
        });
        return Empty.getDefaultInstance();
    }

    public ValidateSchemaResponse validate(ValidateSchemaRequest request) {
        prefix(request.getParent());
        MessageSchema.parse(request.getSchema());
        return ValidateSchemaResponse.getDefaultInstance();
    }

    public ValidateMessageResponse validateMessage(ValidateMessageRequest request) {
        prefix(request.getParent());
        if (request.getEncoding() != Encoding.JSON && request.getEncoding() != Encoding.BINARY) {
            throw invalid("encoding", "must be JSON or BINARY");
        }
        MessageSchema schema =
                switch (request.getSchemaSpecCase()) {
                    case NAME -> schemas.parsed(find(Address.of(request.getName())));
                    case SCHEMA -> MessageSchema.parse(request.getSchema());
                    case SCHEMASPEC_NOT_SET -> throw invalid("name or schema", "must be given");
                };
        try {
            schema.check(request.getMessage().toByteArray(), request.getEncoding());
        } catch (Mismatch e) {
            throw invalid(
                    "message",
                    "does not match the schema in " + request.getEncoding() + " encoding: " + e.getMessage());
        }
        return ValidateMessageResponse.getDefaultInstance();
    }

    /** A binary topic that follows new revisions must be able to tell the new one's messages from the others'. */
    private void checkBinaryTopics(ResourceName name, MessageSchema proposed, List<SchemaEntry> revisions) {
        Map<String, String> topicByRevision = new HashMap<>();
        topicsOf(name).forEach(topic -> {
            SchemaSettings settings = topic.settings().getSchemaSettings();
            if (settings.getEncoding() == Encoding.BINARY
                    && settings.getLastRevisionId().isEmpty()) {
                Schemas.range(settings, revisions).forEach(id -> topicByRevision.putIfAbsent(id, topic.name()));
            }
        });
        for (SchemaEntry earlier : revisions) {
            String topic = topicByRevision.get(earlier.id());
            if (topic != null) {
                proposed.binaryClashWith(schemas.parsed(earlier)).ifPresent(clash -> {
                    throw invalid(
                            "schema.definition",
                            "would misread the binary messages of revision " + earlier.id() + ", which " + topic
                                    + " accepts: " + clash + ". Keep what is there and add at the end, or set the"
                                    + " topic's last_revision_id first");
                });
            }
        }
    }

    private Schema add(ResourceName name, Schema content, List<SchemaEntry> revisions) {
        Listing.checkRoom(revisions.size(), MOST_REVISIONS, "schema", "revisions");
        String id = Stream.generate(() ->
                        HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt()))
                .filter(unused -> catalog.find(Kind.SCHEMA, name + "@" + unused).isEmpty())
                .findFirst()
                .orElseThrow();
        Schema revision = content.toBuilder()
                .setName(name.toString())
                .setRevisionId(id)
                .setRevisionCreateTime(Timestamps.fromMillis(clock.millis()))
                .build();
        catalog.commit(new Change()
                .put(new SchemaEntry(
                        revision, revisions.isEmpty() ? 1 : revisions.get(0).sequence() + 1)));
        return revision;
    }

    private SchemaEntry find(Address address) {
        ResourceName name = address.schema();
        return schemas.revisions(name).stream()
                .filter(entry -> address.revision().isEmpty() || entry.id().equals(address.revision()))
                .findFirst()
                .orElseThrow(() -> ApiException.notFound(
                        new ResourceName(name.project(), name.collection(), name.id() + "@" + address.revision())));
    }

    /** The newest revision of each schema, by the schema's name. */
    private NavigableMap<String, SchemaEntry> newest(String prefix) {
        NavigableMap<String, SchemaEntry> newest = new TreeMap<>();
        catalog.withPrefix(Kind.SCHEMA, prefix)
                .forEach(entry -> newest.merge(
                        entry.schemaName(), entry, (one, other) -> one.sequence() > other.sequence() ? one : other));
        return newest;
    }

    private Stream<TopicEntry> topicsOf(ResourceName schema) {
        return catalog.all(Kind.TOPIC)
                .filter(topic ->
                        topic.settings().getSchemaSettings().getSchema().equals(schema.toString()));
    }

    /**
     * A bound on the deleted revision moves inwards. A topic that accepted no other revision moves on to the next one, or
     * back to the one before if there is none.
     */
    private static TopicEntry withoutRevision(TopicEntry topic, SchemaEntry doomed, List<SchemaEntry> revisions) {
        SchemaSettings.Builder settings = topic.settings().getSchemaSettings().toBuilder();
        List<String> left = Schemas.range(settings.build(), revisions).stream()
                .filter(id -> !id.equals(doomed.id()))
                .toList();
        if (left.isEmpty()) {
            int place = revisions.indexOf(doomed);
            left = List.of(revisions.get(place == 0 ? 1 : place - 1).id());
        }
        if (settings.getLastRevisionId().equals(doomed.id())) {
            settings.setLastRevisionId(left.get(0));
        }
        if (settings.getFirstRevisionId().equals(doomed.id())) {
            settings.setFirstRevisionId(left.get(left.size() - 1));
        }
        return with(topic, settings);
    }

    private static TopicEntry with(TopicEntry topic, SchemaSettings.Builder schema) {
        return new TopicEntry(
                topic.settings().toBuilder().setSchemaSettings(schema).build(), topic.source());
    }

    private static String prefix(String parent) {
        return ResourceName.prefix(ResourceName.project("parent", parent), ResourceName.SCHEMAS);
    }

    private static Schema view(SchemaEntry entry, boolean full, boolean namedByRevision) {
        Schema.Builder view = entry.revision().toBuilder().setName(namedByRevision ? entry.name() : entry.schemaName());
        return (full ? view : view.clearDefinition()).build();
    }
}
