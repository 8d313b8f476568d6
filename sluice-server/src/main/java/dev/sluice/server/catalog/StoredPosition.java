package dev.sluice.server.catalog;

import dev.sluice.Snapshot;
import java.time.Instant;

/**
 * Where a subscription stands unless Kafka holds a checkpoint of this epoch. It serves creation and seeks, and as the
 * copy that outlives Kafka's expiry of committed offsets.
 *
 * @param epoch goes up with each seek
 * @param heldUntil until then no message is too old to deliver, because a snapshot that was sought holds it
 */
public record StoredPosition(long epoch, Snapshot unacked, Instant savedAt, Instant heldUntil) {}
