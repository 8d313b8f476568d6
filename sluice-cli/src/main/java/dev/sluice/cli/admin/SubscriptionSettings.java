package dev.sluice.cli.admin;

import dev.sluice.cli.terminal.Converters;
import dev.sluice.cli.terminal.PositiveIntConverter;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options of {@code subscription create}. The server checks them and fills in the defaults. */
final class SubscriptionSettings implements ResourceSettings {
    @Option(names = "--topic", required = true, paramLabel = "TOPIC", description = "The topic to subscribe to.")
    String topic = "";

    @Option(names = "--ordered", description = "Deliver each ordering key's messages in order.")
    boolean ordered;

    @Option(names = "--exactly-once", description = "Never deliver a message during its lease or after its ack.")
    boolean exactlyOnce;

    @Option(names = "--filter", paramLabel = "FILTER", description = "Deliver only messages whose attributes match.")
    String filter = "";

    @Option(
            names = "--ack-deadline",
            paramLabel = "TIME",
            converter = Converters.ToDuration.class,
            description =
                    "How long a pulled message is leased, from 10s to 10m (default: 10s; 60s with --exactly-once).")
    Duration ackDeadline = Duration.ZERO;

    @Option(
            names = "--min-backoff",
            paramLabel = "TIME",
            converter = Converters.ToDuration.class,
            description = "The wait after a message's first failure (default: none; 10s with --max-backoff).")
    @Nullable
    Duration minBackoff;

    @Option(
            names = "--max-backoff",
            paramLabel = "TIME",
            converter = Converters.ToDuration.class,
            description = "The most that doubling that wait may reach (default: 10m).")
    @Nullable
    Duration maxBackoff;

    @Option(
            names = "--dead-letter",
            paramLabel = "TOPIC",
            description = "Move a message that keeps failing to this topic.")
    @Nullable
    String deadLetter;

    @Option(
            names = "--max-attempts",
            paramLabel = "N",
            converter = PositiveIntConverter.class,
            description = "Attempts before that, from 5 to 100 (default: 5).")
    int maxAttempts;

    @Option(
            names = "--retention",
            paramLabel = "TIME",
            converter = Converters.ToDuration.class,
            description = "How long messages are kept, from 10m to 31d (default: 7d).")
    @Nullable
    Duration retention;

    @Option(names = "--retain-acked", description = "Keep acked messages too, so that a seek can bring them back.")
    boolean retainAcked;

    @Option(
            names = "--expire-after",
            paramLabel = "TIME",
            converter = Converters.ToLifetime.class,
            description = "Delete the subscription once it has been unused this long, or 'never' (default: 31d).")
    @Nullable
    Duration expireAfter;

    @Option(names = "--label", paramLabel = "KEY=VALUE", description = "A label. May be repeated.")
    Map<String, String> labels = new LinkedHashMap<>();

    @Mixin
    PushSettings push = new PushSettings();

    @Mixin
    ExportSettings export = new ExportSettings();

    @Override
    public Map<String, Object> toRequest(RequestContext context) {
        Map<String, Object> request = new LinkedHashMap<>(Map.of(
                "topic", context.fullName("topics", topic),
                "enableMessageOrdering", ordered,
                "enableExactlyOnceDelivery", exactlyOnce,
                "filter", filter,
                "ackDeadlineSeconds", ackDeadline.plusMillis(999).toSeconds(),
                "retainAckedMessages", retainAcked,
                "labels", labels));
        Map<String, Object> pushConfig = push.toRequest(context);
        if (!pushConfig.isEmpty()) {
            request.put("pushConfig", pushConfig);
        }
        request.putAll(export.toRequest(context));
        putTime(request, "messageRetentionDuration", retention);
        if (minBackoff != null || maxBackoff != null) {
            Map<String, Object> retry = new LinkedHashMap<>();
            putTime(retry, "minimumBackoff", minBackoff);
            putTime(retry, "maximumBackoff", maxBackoff);
            request.put("retryPolicy", retry);
        }
        if (deadLetter != null) {
            request.put(
                    "deadLetterPolicy",
                    Map.of(
                            "deadLetterTopic",
                            context.fullName("topics", deadLetter),
                            "maxDeliveryAttempts",
                            maxAttempts));
        } else if (maxAttempts != 0) {
            throw context.misuse("--max-attempts", "--max-attempts needs --dead-letter");
        }
        if (expireAfter != null) {
            Map<String, Object> expiration = new LinkedHashMap<>();
            putTime(expiration, "ttl", expireAfter.equals(Converters.ToLifetime.NEVER) ? null : expireAfter);
            request.put("expirationPolicy", expiration);
        }
        return request;
    }

    private static void putTime(Map<String, Object> request, String field, @Nullable Duration time) {
        if (time != null) {
            request.put(field, ResourceClient.seconds(time));
        }
    }
}
