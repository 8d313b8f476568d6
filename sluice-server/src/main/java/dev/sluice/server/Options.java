package dev.sluice.server;

import dev.sluice.server.kafka.KafkaSettings;
import java.net.InetSocketAddress;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;

/** What {@link SluiceServer.Builder} has collected. */
record Options(
        KafkaSettings kafka,
        InetSocketAddress address,
        String project,
        Optional<Integer> partitions,
        long messageMemory,
        Duration drainTimeout,
        Clock clock) {}
