package dev.sluice.server.cluster;

import org.apache.kafka.common.TopicPartition;

/** Names one partition of one subscription, which goes by the name of its consumer group. */
record CommitKey(String group, TopicPartition partition) {}
