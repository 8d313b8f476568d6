package dev.sluice.server.schema;

import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.Schema;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.catalog.SchemaEntry;
import java.lang.ref.SoftReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A stored revision, parsed when it is needed. Thread-safe. */
final class Revision {
    private final Schema stored;
    private final long sequence;
    private final Map<Comparison, Boolean> alike = new ConcurrentHashMap<>();
    /** A parsed definition can take a hundred times its text, so the garbage collector may take it back. */
    private volatile SoftReference<@Nullable MessageSchema> parsed = new SoftReference<>(null);

    private record Comparison(String otherId, Encoding encoding) {}

    Revision(SchemaEntry entry) {
        this.stored = entry.revision();
        this.sequence = entry.sequence();
    }

    boolean isOlderThan(Revision other) {
        return sequence < other.sequence;
    }

    String id() {
        return stored.getRevisionId();
    }

    /** Throws {@link ApiException} if the stored definition passes a limit. */
    MessageSchema schema() {
        MessageSchema schema = parsed.get();
        if (schema == null) {
            try {
                schema = MessageSchema.parse(stored);
            } catch (ApiException e) {
                throw ApiException.precondition(
                        stored.getName() + "@" + id() + " cannot be used. Delete it: " + e.getMessage());
            }
            parsed = new SoftReference<>(schema);
        }
        return schema;
    }

    boolean matches(byte[] data, Encoding encoding) {
        try {
            schema().check(data, encoding);
            return true;
        } catch (Mismatch e) {
            return false;
        }
    }

    /** Whether the other revision of this schema matches the data too, and reads something else from it. */
    boolean isContradictedBy(Revision other, byte[] data, Encoding encoding) {
        if (alike.computeIfAbsent(
                new Comparison(other.id(), encoding), unused -> schema().readsAllAlike(other.schema(), encoding))) {
            return false;
        }
        try {
            return other.matches(data, encoding) && !schema().readsAlike(other.schema(), data, encoding);
        } catch (Mismatch tooLargeToCompare) {
            return true;
        }
    }
}
