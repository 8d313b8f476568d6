package dev.sluice.server.catalog;

import com.google.protobuf.ByteString;

/**
 * What the first server fixed for all that follow. Release 0.1.0 cannot read this entry, and so cannot start beside them.
 *
 * @param secret the key with which servers recognise each other
 * @param shards how many shards the subscriptions are divided into
 */
public record ClusterEntry(ByteString secret, int shards) implements Entry {
    public static final String NAME = "servers";

    @Override
    public String name() {
        return NAME;
    }

    /** Leaves the secret out. */
    @Override
    public String toString() {
        return "cluster of " + shards + " shards";
    }
}
