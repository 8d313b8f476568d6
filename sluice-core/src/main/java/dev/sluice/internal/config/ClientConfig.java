package dev.sluice.internal.config;

import static dev.sluice.internal.config.Checks.require;
import static dev.sluice.spi.StateTopic.SPILL_TOPIC;

import dev.sluice.Position;
import dev.sluice.spi.StateTopic;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/** Turns the user's one set of consumer properties into those of each Kafka client that a subscriber runs. */
public final class ClientConfig {
    /** Room for any record that a broker is likely to hold, with a dead letter's headers on top. */
    public static final int MAX_RECORD_BYTES = 64 << 20;

    private static final String PRODUCER_PREFIX = "producer.";
    private static final Pattern CONNECTION = Pattern.compile("(bootstrap|sasl|ssl|security|config|socket|reconnect"
            + "|metadata\\.recovery|client\\.dns|connections|send\\.buffer|receive\\.buffer)\\..*");
    private static final List<String> OF_THE_GROUP = List.of(
            "group.id",
            "group.instance.id",
            "group.protocol",
            "group.remote.assignor",
            "partition.assignment.strategy");
    private static final AtomicInteger INSTANCES = new AtomicInteger();

    /** In Kafka's spelling, and otherwise as given. */
    public final Map<String, Object> given;

    public final String servers;
    public final String spillTopic;
    public final String redriveTopic;
    public final int maxPollRecords;
    public final Duration commitInterval;
    public final Duration apiTimeout;
    public final Duration sessionTimeout;

    /** How long one try at anything waits for Kafka. */
    public final Duration requestTimeout;

    /** The user's pattern of topics, less those that this subscription writes itself. */
    public final @Nullable Pattern pattern;

    public final Duration drainTimeout;
    public final DrainAndCloseTimeouts timeouts;
    public final Duration metadataAge;

    /** How long a member with nothing to do may go without a poll. */
    public final Duration longestIdleWait;

    public final boolean readCommitted;

    /** Null if a subscription with no commits must fail. */
    public final @Nullable Position start;

    private final Settings settings;
    private final Map<String, Object> consumer = new HashMap<>();
    private final String clientId;

    public ClientConfig(Settings settings) {
        this.settings = settings;
        given = PropertyParser.parse(settings.kafka);
        SecurityConfigValidator.validate(given);
        require(given.containsKey("bootstrap.servers"), "bootstrap.servers is missing: call kafka(\"host:port\")");
        Object groupId = given.get("group.id");
        require(
                groupId == null
                        || settings.name == null
                        || settings.name.equals(groupId.toString().strip()),
                "group.id is '" + groupId + "', but the subscription, whose name is its group id, is '" + settings.name
                        + "'");
        clientId = given.getOrDefault("client.id", "sluice-" + INSTANCES.incrementAndGet())
                .toString();
        spillTopic = Checks.topic(
                /* name= */ SPILL_TOPIC, /* topic= */ StateTopic.spills(given).name());
        redriveTopic = StateTopic.redrives(given).name();
        start = settings.start != null ? settings.start : start(given.getOrDefault("auto.offset.reset", "earliest"));
        fillConsumer();
        ConsumerConfig parsed =
                parsed(() -> ConsumerConfigValidator.validate(new ConsumerConfig(member()), !settings.standalone));
        checkOwnSettings();
        servers = String.join(",", parsed.getList("bootstrap.servers"));
        require(!servers.isBlank(), "bootstrap.servers is empty");
        maxPollRecords = parsed.getInt("max.poll.records");
        // Zero would keep a processor busy with nothing to commit.
        commitInterval = Duration.ofMillis(Math.max(1, parsed.getInt("auto.commit.interval.ms")));
        apiTimeout = Duration.ofMillis(parsed.getInt("default.api.timeout.ms"));
        requestTimeout = Collections.min(List.of(apiTimeout, Duration.ofSeconds(10)));
        pattern = settings.pattern == null ? null : withoutOwnTopics(settings.pattern);
        sessionTimeout = Duration.ofMillis(parsed.getInt("session.timeout.ms"));
        metadataAge = Duration.ofMillis(parsed.getLong("metadata.max.age.ms"));
        int shortestLimit = Math.min(parsed.getInt("max.poll.interval.ms"), parsed.getInt("session.timeout.ms"));
        longestIdleWait = Duration.ofMillis(Math.min(500, shortestLimit / 8));
        readCommitted = parsed.getString("isolation.level").equals("read_committed");
        timeouts = DrainAndCloseTimeouts.of(settings, Duration.ofMillis(parsed.getInt("max.poll.interval.ms")));
        drainTimeout = timeouts.drainAtRebalance();
        require(readCommitted || !settings.transactional, "isolation.level must be read_committed for transactions");
    }

    private Pattern withoutOwnTopics(Pattern wanted) {
        String own = Pattern.quote(spillTopic) + "|" + Pattern.quote(redriveTopic) + "|"
                + Pattern.quote(StateTopic.commandsPrefix(given)) + "[-.].*|"
                + Pattern.quote(String.valueOf(settings.deadLetterTopic));
        String regex = (wanted.flags() & Pattern.LITERAL) == 0 ? wanted.pattern() : Pattern.quote(wanted.pattern());
        return Pattern.compile("(?!(?:" + own + ")$)(?:" + regex + ")", wanted.flags() & ~Pattern.LITERAL);
    }

    private void fillConsumer() {
        consumer.put("client.id", clientId);
        consumer.put("isolation.level", "read_committed");
        consumer.put("allow.auto.create.topics", false);
        consumer.put("auto.commit.interval.ms", 200);
        consumer.put("metadata.max.age.ms", 30_000);
        consumer.put("fetch.max.bytes", 8 << 20);
        consumer.put("receive.buffer.bytes", -1);
        consumer.put("max.poll.interval.ms", DrainAndCloseTimeouts.defaultPollInterval(settings));
        if (!settings.delay.isZero()) {
            // The consumer keeps one fetch of each partition that waits, outside the read-ahead.
            consumer.put("max.partition.fetch.bytes", 128 << 10);
        }
        consumer.putAll(given);
        consumer.put("enable.auto.commit", false);
        consumer.put("auto.offset.reset", "none");
        consumer.put("key.deserializer", ByteArrayDeserializer.class);
        consumer.put("value.deserializer", ByteArrayDeserializer.class);
    }

    /** A producer is made only on first need, which may be months after a mistake in its settings. */
    private void checkOwnSettings() {
        if (given.keySet().stream().anyMatch(name -> name.startsWith(PRODUCER_PREFIX))) {
            parsed(() -> new ProducerConfig(producer()));
        }
        for (String name : given.keySet()) {
            require(
                    !name.startsWith("sluice.") || name.equals(SPILL_TOPIC),
                    "'" + name + "' is not a property of Sluice: its only one is " + SPILL_TOPIC);
        }
    }

    private static <T> T parsed(Supplier<T> config) {
        try {
            return config.get();
        } catch (ConfigException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    private static @Nullable Position start(Object setting) {
        String reset = setting.toString().strip();
        String wrong =
                "auto.offset.reset must be earliest, latest, none or like by_duration:PT1H, but is '" + reset + "'";
        return switch (reset) {
            case "earliest" -> Position.beginning();
            case "latest" -> Position.end();
            case "none" -> null;
            default -> {
                try {
                    Duration age = Duration.parse(reset.replaceFirst("^by_duration:", ""));
                    require(!age.isNegative(), wrong);
                    yield Position.ago(age);
                } catch (DateTimeParseException e) {
                    throw new IllegalArgumentException(wrong, e);
                }
            }
        };
    }

    public boolean usesConsumerProtocol() {
        return !settings.standalone
                && String.valueOf(given.get("group.protocol")).strip().equalsIgnoreCase("consumer");
    }

    /** The consumer that is in the group and commits. It fetches nothing. */
    public Map<String, Object> member() {
        Map<String, Object> properties = new HashMap<>(consumer);
        if (settings.standalone) {
            OF_THE_GROUP.forEach(properties::remove);
        }
        if (settings.name != null) {
            properties.put("group.id", settings.name);
        }
        if (!usesConsumerProtocol()) {
            properties.putIfAbsent("partition.assignment.strategy", CooperativeStickyAssignor.class.getName());
        }
        return properties;
    }

    /** The consumer that fetches. It is in no group, so no rebalance, drain or commit can hold it up. */
    public Map<String, Object> reader() {
        Map<String, Object> properties = new HashMap<>(consumer);
        OF_THE_GROUP.forEach(properties::remove);
        // Each poll costs a step of the engine.
        properties.putIfAbsent("max.poll.records", 2_000);
        return properties;
    }

    /** For reading what is known to be there, so a fetch has no reason to wait. */
    public Map<String, Object> catchUpReader() {
        Map<String, Object> properties = reader();
        properties.put("client.id", clientId + "-catch-up");
        properties.put("fetch.min.bytes", 1);
        properties.put("fetch.max.wait.ms", 5);
        properties.put("max.poll.records", 5_000);
        return properties;
    }

    /** For reading spills, and for the doctor and redrives. */
    public Map<String, Object> lookupReader() {
        Map<String, Object> properties = catchUpReader();
        properties.put("client.id", clientId + "-spills");
        properties.remove("interceptor.classes");
        return properties;
    }

    /** A consumer shows its deserializers its client id and group id too. */
    public Map<String, Object> deserializers() {
        Map<String, Object> properties = new HashMap<>(given);
        properties.put("client.id", clientId);
        if (settings.name != null) {
            properties.put("group.id", settings.name);
        }
        return properties;
    }

    public Map<String, Object> admin() {
        return connection("-admin");
    }

    /** For dead letters and spills. Its timeouts are short, because its callers retry and report. */
    public Map<String, Object> producer() {
        Map<String, Object> properties = connection("-producer");
        properties.put("max.block.ms", 5_000);
        properties.put("request.timeout.ms", 10_000);
        properties.put("delivery.timeout.ms", 15_000);
        properties.put("max.request.size", MAX_RECORD_BYTES);
        properties.put("buffer.memory", (long) MAX_RECORD_BYTES);
        properties.put("batch.size", 64 << 10);
        given.forEach((name, value) -> {
            if (name.startsWith(PRODUCER_PREFIX)) {
                properties.put(name.substring(PRODUCER_PREFIX.length()), value);
            }
        });
        properties.remove("transactional.id");
        properties.put("acks", "all");
        properties.put("enable.idempotence", true);
        properties.put("key.serializer", ByteArraySerializer.class);
        properties.put("value.serializer", ByteArraySerializer.class);
        return properties;
    }

    public Map<String, Object> transactionalProducer() {
        Map<String, Object> properties = producer();
        properties.put("client.id", clientId + "-transactions");
        // After a crash, the next owner and read_committed readers wait this long for the open transaction.
        properties.putIfAbsent("transaction.timeout.ms", 10_000);
        properties.put("transactional.id", given.getOrDefault(PRODUCER_PREFIX + "transactional.id", transactionalId()));
        return properties;
    }

    /** A group fences its members' commits. With no membership, only a fixed id can fence a predecessor. */
    private String transactionalId() {
        Object source =
                settings.pattern != null ? settings.pattern.pattern() : settings.topics + " " + settings.partitions;
        Object instance = settings.standalone
                ? Integer.toHexString(source.hashCode())
                : given.getOrDefault("group.instance.id", UUID.randomUUID());
        return settings.name + "-" + instance;
    }

    /** What every client shares: how to connect and log in, and settings that only a plug-in knows. */
    private Map<String, Object> connection(String role) {
        Map<String, Object> properties = new HashMap<>();
        ConfigDef producerSettings = ProducerConfig.configDef();
        given.forEach((name, value) -> {
            boolean known = ConsumerConfig.configNames().contains(name)
                    || producerSettings.names().contains(name);
            if (!known || CONNECTION.matcher(name).matches()) {
                properties.put(name, value);
            }
        });
        properties.put("client.id", clientId + role);
        return properties;
    }
}
