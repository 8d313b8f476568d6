package dev.sluice.server.catalog;

import dev.sluice.Snapshot;
import dev.sluice.server.api.Fields;
import java.time.Instant;

/** A snapshot: what one subscription had not acked when it was taken. */
public record SnapshotEntry(com.google.pubsub.v1.Snapshot settings, Source source, Snapshot unacked) implements Entry {

    @Override
    public String name() {
        return settings.getName();
    }

    public Instant expiresAt() {
        return Fields.toJava(settings.getExpireTime());
    }

    public SnapshotEntry withSettings(com.google.pubsub.v1.Snapshot changed) {
        return new SnapshotEntry(changed, source, unacked);
    }
}
