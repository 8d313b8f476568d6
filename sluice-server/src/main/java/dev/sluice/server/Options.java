package dev.sluice.server;

import com.google.common.net.HostAndPort;
import dev.sluice.server.access.AccessOptions;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.sink.push.PushOptions;
import dev.sluice.server.sink.table.Datasets;
import dev.sluice.server.transport.Tls;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * What {@link SluiceServer.Builder} has collected.
 *
 * @param declared whether the declared resources have been made yet
 */
record Options(
        KafkaSettings kafka,
        InetSocketAddress address,
        String project,
        Optional<Integer> partitions,
        MemoryBudget memory,
        long messageMemory,
        Duration drainTimeout,
        PushOptions push,
        Datasets datasets,
        Optional<Path> exportRoot,
        Clock clock,
        Optional<HostAndPort> advertised,
        Optional<Tls> tls,
        AccessOptions access,
        BooleanSupplier declared) {}
