package dev.sluice.spi;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A topic to create, and which of its settings may give way to the cluster's policy.
 *
 * @param partitions empty for the cluster's default
 * @param required alternative sets of settings, best first; the topic must get one of the sets in full
 * @param preferred settings that are left out if the cluster refuses them
 * @param maxMessageBytes lowered to what the cluster allows; zero for its default
 */
public record TopicSpec(
        String name,
        Optional<Integer> partitions,
        List<Map<String, String>> required,
        Map<String, String> preferred,
        int maxMessageBytes) {}
