package dev.sluice.server.schema;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.SchemaSettings;
import com.google.pubsub.v1.Topic;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SchemaEntry;
import io.grpc.Status;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The catalogue's schemas, as topics use them. Thread-safe, and never waits for Kafka. */
public final class Schemas {
    /** What a topic shows as its schema once that is deleted. */
    public static final String DELETED = "_deleted-schema_";

    private final Catalog catalog;
    /** A revision is kept for as long as the catalogue holds its entry. */
    private final LoadingCache<SchemaEntry, Revision> known =
            CacheBuilder.newBuilder().weakKeys().build(CacheLoader.from(Revision::new));

    private volatile Resolved resolved = new Resolved(-1, Map.of());

    private record Resolved(long catalogVersion, Map<SchemaSettings, TopicSchema> bySettings) {}

    public Schemas(Catalog catalog) {
        this.catalog = catalog;
    }

    /**
     * The topic's schema, if it has one.
     *
     * @throws ApiException if the schema has been deleted
     */
    public Optional<TopicSchema> of(Topic topic) {
        if (!topic.hasSchemaSettings()) {
            return Optional.empty();
        }
        Resolved current = resolved;
        long version = catalog.version();
        if (current.catalogVersion() != version) {
            current = new Resolved(version, new ConcurrentHashMap<>());
            resolved = current;
        }
        return Optional.of(current.bySettings().computeIfAbsent(topic.getSchemaSettings(), this::resolve));
    }

    /** Refuses schema settings that are new and name something that is not there. */
    public void checkSettings(Topic topic, Topic before) {
        SchemaSettings settings = topic.getSchemaSettings();
        if (!topic.hasSchemaSettings() || settings.equals(before.getSchemaSettings())) {
            return;
        }
        Fields.only(settings, Set.of("schema", "encoding", "first_revision_id", "last_revision_id"));
        if (settings.getEncoding() == Encoding.UNRECOGNIZED) {
            throw invalid("schema_settings.encoding", "must be JSON or BINARY");
        }
        range(settings, revisions(ResourceName.schema("schema_settings.schema", settings.getSchema())));
    }

    /** Newest first. It refuses a schema that does not exist. */
    public List<SchemaEntry> revisions(ResourceName schema) {
        List<SchemaEntry> revisions = catalog.withPrefix(Kind.SCHEMA, schema + "@")
                .sorted(Comparator.comparingLong(SchemaEntry::sequence).reversed())
                .toList();
        if (revisions.isEmpty()) {
            throw ApiException.notFound(schema);
        }
        return revisions;
    }

    public MessageSchema parsed(SchemaEntry revision) {
        return known.getUnchecked(revision).schema();
    }

    /** The ids of those revisions, newest first, that lie within the settings' bounds. */
    public static List<String> range(SchemaSettings settings, List<SchemaEntry> revisions) {
        List<String> ids = revisions.stream().map(SchemaEntry::id).toList();
        int newest = indexOf("last_revision_id", settings.getLastRevisionId(), ids, 0);
        int oldest = indexOf("first_revision_id", settings.getFirstRevisionId(), ids, ids.size() - 1);
        if (oldest < newest) {
            throw invalid("schema_settings.first_revision_id", "must not be later than last_revision_id");
        }
        return ids.subList(newest, oldest + 1);
    }

    private static int indexOf(String field, String id, List<String> ids, int unbounded) {
        if (!id.isEmpty() && !ids.contains(id)) {
            throw invalid("schema_settings." + field, "is '" + id + "', but the schema's revisions are " + ids);
        }
        return id.isEmpty() ? unbounded : ids.indexOf(id);
    }

    private TopicSchema resolve(SchemaSettings settings) {
        if (settings.getSchema().equals(DELETED)) {
            throw new ApiException(
                    Status.Code.NOT_FOUND, "The topic's schema has been deleted. Set or clear its schema_settings.");
        }
        List<SchemaEntry> revisions = revisions(ResourceName.schema("schema_settings.schema", settings.getSchema()));
        Map<String, Revision> all = new HashMap<>();
        revisions.forEach(revision -> all.put(revision.id(), known.getUnchecked(revision)));
        return new TopicSchema(settings, all, range(settings, revisions), this::find);
    }

    private Optional<Revision> find(String schema, String id) {
        return id.isEmpty()
                ? Optional.empty()
                : catalog.find(Kind.SCHEMA, schema + "@" + id).map(known::getUnchecked);
    }
}
