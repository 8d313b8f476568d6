package dev.sluice.server.admin;

import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.spi.TopicSpec;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The settings of a topic that Sluice creates. One of them is a mark, by which a creation that was cut short is recognised. */
final class KafkaTopicSettings {
    private KafkaTopicSettings() {}

    static TopicSpec spec(String topic, Optional<Integer> partitions, Duration retention) {
        List<Map<String, String>> choices = marks(retention).stream()
                .map(mark -> {
                    Map<String, String> settings = new HashMap<>();
                    settings.put("message.timestamp.type", "LogAppendTime");
                    settings.put("cleanup.policy", "delete");
                    settings.put("retention.bytes", "-1");
                    settings.put("retention.ms", String.valueOf(retention.toMillis()));
                    settings.put(mark.getKey(), mark.getValue());
                    return settings;
                })
                .toList();
        return new TopicSpec(topic, partitions, choices, Map.of(), KafkaSettings.MAX_RECORD_BYTES);
    }

    static boolean isMarked(Map<String, String> settings, Duration retention) {
        return marks(retention).stream().anyMatch(mark -> mark.getValue().equals(settings.get(mark.getKey())));
    }

    /**
     * Values that nobody else would choose. The first is of a setting that has no effect on a topic that is not compacted, and
     * the second is for clusters that forbid that setting.
     */
    private static List<Map.Entry<String, String>> marks(Duration retention) {
        return List.of(
                Map.entry("delete.retention.ms", "86400417"),
                Map.entry("retention.ms", String.valueOf(retention.toMillis() + 417)));
    }
}
