package dev.sluice.server.cluster;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/** Makes names of subscriptions by the shard that they fall into. */
public final class OneNamePerShard {
    private static final int SHARDS = ShardLog.TOPIC.spec().partitions().orElseThrow();

    private OneNamePerShard() {}

    /** New names, in the order of their shards. */
    public static List<String> names() {
        Map<Integer, String> names = new TreeMap<>();
        while (names.size() < SHARDS) {
            String name = "projects/local/subscriptions/s" + UUID.randomUUID();
            names.put(GroupView.shardOf(name, SHARDS), name);
        }
        return List.copyOf(names.values());
    }
}
