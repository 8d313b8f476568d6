package dev.sluice.server.topic;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.sluice.server.api.ResourceName;
import java.util.Optional;
import java.util.regex.Pattern;

/** Which Kafka topic a Pub/Sub topic's name stands for. */
public record KafkaTopicNames(String homeProject) {
    private static final Pattern LEGAL = Pattern.compile("[A-Za-z0-9._-]{1,249}");
    private static final int READABLE_CHARACTERS = 150;
    private static final int HASH_DIGITS = 24;

    /** The topic's own id, in the home project and where Kafka allows it. */
    public Optional<String> plain(ResourceName topic) {
        boolean plain =
                topic.project().equals(homeProject) && LEGAL.matcher(topic.id()).matches();
        return plain ? Optional.of(topic.id()) : Optional.empty();
    }

    /** It opens with an underscore, as no id may, and ends in a hash of the whole name. So it is nobody else's. */
    public String escaped(ResourceName topic) {
        String readable = (topic.project() + "-" + topic.id()).replaceAll("[^A-Za-z0-9-]", "-");
        String hash = Hashing.sha256().hashString(topic.toString(), UTF_8).toString();
        return "_sluice-topic-" + readable.substring(0, Math.min(readable.length(), READABLE_CHARACTERS)) + "-"
                + hash.substring(0, HASH_DIGITS);
    }
}
