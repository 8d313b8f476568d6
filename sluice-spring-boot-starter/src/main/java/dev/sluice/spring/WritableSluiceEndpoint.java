package dev.sluice.spring;

import dev.sluice.Position;
import dev.sluice.SluiceAdmin;
import dev.sluice.spi.OperatorInput;
import dev.sluice.spi.ReportFields;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.lang.Nullable;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/** The Actuator endpoint with its write operations. It is a bean only if the application asks for them by name. */
@SuppressWarnings("deprecation") // Boot 3.5 knows an optional parameter only by Spring's own @Nullable.
final class WritableSluiceEndpoint extends SluiceEndpoint {
    WritableSluiceEndpoint(SluiceSubscribers subscribers) {
        super(subscribers);
    }

    /** Actuator has no fixed path segments, so one operation serves all commands. */
    @WriteOperation
    public WebEndpointResponse<Map<String, Object>> command(
            @Selector String subscription,
            @Selector String command,
            @Nullable String to,
            @Nullable String topic,
            @Nullable Integer partition,
            @Nullable Long offset,
            @Nullable String ids,
            @Nullable Boolean all,
            @Nullable Boolean again) {
        return answer(subscription, admin -> switch (command) {
            case "seek" -> {
                Position target = target(to);
                yield ReportFields.seek(target, admin.seek(subscription, target).effect());
            }
            case "pause" ->
                Map.of("paused", true, "partitions", admin.pause(subscription).partitions());
            case "resume" ->
                Map.of("paused", false, "partitions", admin.resume(subscription).partitions());
            case "dead-letter" -> deadLetter(admin, subscription, topic, partition, offset);
            case "redrive" -> {
                Set<String> named = Set.copyOf(List.of(StringUtils.tokenizeToStringArray(ids, ", ")));
                Assert.isTrue(
                        Boolean.TRUE.equals(all) == named.isEmpty(),
                        "Give either 'ids', such as \"0-17,0-18\", or 'all': true");
                yield ReportFields.redrive(deadLetters(admin, subscription, topic), named, Boolean.TRUE.equals(again));
            }
            default ->
                throw new IllegalArgumentException(
                        "There is no command '" + command + "', only seek, pause, resume, dead-letter and redrive");
        });
    }

    private static Map<String, Object> deadLetter(
            SluiceAdmin admin,
            String subscription,
            @Nullable String topic,
            @Nullable Integer partition,
            @Nullable Long offset) {
        if (partition == null || offset == null) {
            throw new IllegalArgumentException("Give the message's 'partition' and 'offset'");
        }
        String source = topic != null ? topic : OperatorInput.onlyTopic(admin.describe(subscription));
        admin.deadLetter(subscription, new TopicPartition(source, partition), offset);
        return Map.of("topic", source, "partition", partition, "offset", offset);
    }
}
