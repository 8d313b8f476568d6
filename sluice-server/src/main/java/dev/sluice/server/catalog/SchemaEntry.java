package dev.sluice.server.catalog;

import com.google.pubsub.v1.Schema;

/**
 * One revision of a schema, named {@code SCHEMA@REVISION}. A schema exists while it has a revision.
 *
 * @param sequence higher for each later revision of its schema
 */
public record SchemaEntry(Schema revision, long sequence) implements Entry {

    @Override
    public String name() {
        return schemaName() + "@" + id();
    }

    public String schemaName() {
        return revision.getName();
    }

    public String id() {
        return revision.getRevisionId();
    }
}
