package dev.sluice.internal.kafka;

import dev.sluice.spi.KafkaAdmin;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Says whether retention is about to remove unacked messages. It asks for each topic's settings once. */
public final class RetentionCheck {
    /** A message is at risk once it has used this much of its retention. */
    private static final double RISK_SHARE = 0.8;

    private final KafkaAdmin admin;
    private final Map<String, Map<String, String>> topicSettings = new HashMap<>();

    public RetentionCheck(KafkaAdmin admin) {
        this.admin = admin;
    }

    /**
     * Describes a message that is at risk, or returns null. The floors are those of the partitions that have a backlog.
     */
    public @Nullable String findRisk(Map<TopicPartition, Long> floors, Map<TopicPartition, Long> ends) {
        for (List<TopicPartition> behind : floors.keySet().stream()
                .collect(Collectors.groupingBy(TopicPartition::topic))
                .values()) {
            Map<String, String> settings =
                    topicSettings.computeIfAbsent(behind.get(0).topic(), admin::settings);
            if (settings.getOrDefault("cleanup.policy", "").contains("delete")) {
                long millis = Long.parseLong(settings.getOrDefault("retention.ms", "-1"));
                long bytes = Long.parseLong(settings.getOrDefault("retention.bytes", "-1"));
                String risk = findRisk(behind, floors, safeByAge(behind, ends, millis), "retention.ms");
                if (risk == null) {
                    risk = findRisk(behind, floors, safeBySize(behind, ends, bytes), "retention.bytes");
                }
                if (risk != null) {
                    return risk;
                }
            }
        }
        return null;
    }

    private static @Nullable String findRisk(
            List<TopicPartition> partitions,
            Map<TopicPartition, Long> floors,
            Map<TopicPartition, Long> safeFrom,
            String setting) {
        for (TopicPartition partition : partitions) {
            long floor = floors.getOrDefault(partition, 0L);
            if (floor < safeFrom.getOrDefault(partition, 0L)) {
                return "retention is about to remove unacked messages: offset " + floor + " of " + partition
                        + " is near the topic's " + setting;
            }
        }
        return null;
    }

    /** Returns each partition's first offset that is young enough. */
    private Map<TopicPartition, Long> safeByAge(
            Collection<TopicPartition> partitions, Map<TopicPartition, Long> ends, long retention) {
        long since = System.currentTimeMillis() - (long) (RISK_SHARE * retention);
        if (retention < 0 || since < 0) {
            return Map.of();
        }
        Map<TopicPartition, Long> safe = admin.offsets(partitions, OffsetSpec.forTimestamp(since));
        safe.replaceAll((partition, offset) -> offset < 0 ? ends.getOrDefault(partition, 0L) : offset);
        return safe;
    }

    /** Returns each partition's first offset that is near enough to the end, if its records are of much the same size. */
    private Map<TopicPartition, Long> safeBySize(
            List<TopicPartition> partitions, Map<TopicPartition, Long> ends, long retention) {
        String name = partitions.get(0).topic();
        TopicDescription topic =
                retention < 0 ? null : admin.describe(List.of(name)).get(name);
        if (topic == null) {
            return Map.of();
        }
        Map<TopicPartition, Long> sizes = admin.sizes(topic);
        Map<TopicPartition, Long> safe = admin.offsets(partitions, OffsetSpec.earliest());
        safe.replaceAll((partition, start) -> {
            long end = ends.getOrDefault(partition, start);
            double kept = RISK_SHARE * retention / Math.max(1, sizes.getOrDefault(partition, 0L));
            return kept >= 1 ? 0 : end - (long) (kept * (end - start));
        });
        return safe;
    }
}
