package dev.sluice.cli.kafka;

import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.TopicSpec;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.jspecify.annotations.Nullable;

/** Runs the admin calls that a command makes before it starts, and tells the user if Kafka is slow or out of reach. */
public final class KafkaQueries {
    private static final int TIMEOUT_MS = 10_000;
    private static final int SILENT_WAIT_MS = 3_000;

    private KafkaQueries() {}

    public static <T> T run(Map<String, Object> settings, Terminal terminal, Function<KafkaAdmin, T> queries) {
        Map<String, Object> adminSettings = new HashMap<>(settings);
        if (!settings.containsKey("request.timeout.ms") && !settings.containsKey("default.api.timeout.ms")) {
            adminSettings.put("request.timeout.ms", TIMEOUT_MS);
            adminSettings.put("default.api.timeout.ms", TIMEOUT_MS);
        }
        Object servers = settings.get(KafkaOptions.SERVERS);
        try (KafkaAdmin admin =
                new KafkaAdmin(() -> Admin.create(adminSettings), IsolationLevel.READ_UNCOMMITTED, answer -> {
                    if (isSlow(answer)) {
                        terminal.note("Waiting for Kafka at " + servers + "...");
                    }
                })) {
            return queries.apply(admin);
        } catch (TimeoutException e) {
            throw new CommandFailure(
                    "Cannot reach Kafka at " + servers + ". Start a broker with 'sluice serve', or name one with"
                            + " --kafka. One that wants SASL or TLS also needs --kafka-config.",
                    e);
        } catch (AuthenticationException e) {
            throw new CommandFailure("Cannot log in to Kafka at " + servers + ": " + CommandFailure.describe(e), e);
        }
    }

    private static boolean isSlow(Future<?> answer) {
        try {
            answer.get(SILENT_WAIT_MS, TimeUnit.MILLISECONDS);
            return false;
        } catch (ExecutionException | java.util.concurrent.TimeoutException e) {
            return !answer.isDone();
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
    }

    /** How many partitions the topic has, if it exists. */
    public static Optional<Integer> partitions(KafkaAdmin admin, String topic) {
        try {
            return admin.describe(topic).map(found -> found.partitions().size());
        } catch (InvalidTopicException e) {
            throw new CommandFailure(
                    "'" + topic + "' is not a topic name. Use up to 249 letters, digits, '.', '_' and '-'.", e);
        }
    }

    /** Makes the topic, and returns how many partitions it has. */
    public static int createTopic(KafkaAdmin admin, String topic, @Nullable Integer partitions, Terminal terminal) {
        try {
            admin.create(new TopicSpec(topic, Optional.ofNullable(partitions), List.of(Map.of()), Map.of(), 0));
            terminal.note("Created topic " + topic + ".");
        } catch (TopicExistsException e) {
            // Somebody else made it meanwhile, which is as good.
        }
        try {
            // A producer that starts before the leaders do can have its second batch accepted ahead of its first.
            return admin.awaitLeaders(topic, Duration.ofSeconds(30)).size();
        } catch (TimeoutException e) {
            throw new CommandFailure("Topic " + topic + " was created, but its partitions have no leader yet", e);
        }
    }

    /** Whether the group has committed an offset for any partition. It does not wait for open transactions. */
    public static boolean hasCommits(KafkaAdmin admin, String group) {
        return !admin.call(client -> client.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata())
                .isEmpty();
    }

    public static List<String> groups(KafkaAdmin admin) {
        return admin.call(client -> client.listGroups().all()).stream()
                .map(GroupListing::groupId)
                .toList();
    }
}
