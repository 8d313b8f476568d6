package dev.sluice.internal.kafka;

import dev.sluice.SluiceException;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.ListenerProbe;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.hub.Problems;
import dev.sluice.spi.ConsumerSource;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.KafkaClients;
import dev.sluice.spi.KafkaErrors;
import dev.sluice.spi.LogSource;
import dev.sluice.spi.RangeReader;
import dev.sluice.spi.ReadBudget;
import java.time.Duration;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TimeoutException;

/** A subscription's access to Kafka, apart from its consumers. A running subscriber and an offline seek both have one. */
final class Connection {
    private static final long TICK_IN_A_SHORTAGE = Duration.ofMillis(50).toNanos();
    private static final Duration LONGEST_TIMEOUT = Duration.ofSeconds(10);

    /** How long one try at anything waits for Kafka. */
    final Duration timeout;

    final Settings settings;
    final ClientConfig config;
    final Problems problems;
    final KafkaAdmin admin;
    final KafkaErrors errors;
    final Writer writer;
    final Spills spills;
    final CheckpointStore store;
    final CommitRequests requests;
    final CommitMarkers markers = new CommitMarkers(this);
    final Positions positions;

    Connection(Settings settings, ClientConfig config, Problems problems) {
        this.settings = settings;
        this.config = config;
        this.problems = problems;
        timeout = config.apiTimeout.compareTo(LONGEST_TIMEOUT) < 0 ? config.apiTimeout : LONGEST_TIMEOUT;
        errors = new KafkaErrors(config.servers, config.given.get("group.instance.id"));
        admin = new KafkaAdmin(
                this::openAdmin,
                config.readCommitted ? IsolationLevel.READ_COMMITTED : IsolationLevel.READ_UNCOMMITTED);
        writer = new Writer(config);
        positions = new Positions(settings, config, admin);
        spills = new Spills(String.valueOf(settings.name), config, admin, timeout, writer, positions::topics);
        store = new CheckpointStore(spills, errors, problems, settings.isStrict());
        requests = new CommitRequests(String.valueOf(settings.name));
    }

    private Admin openAdmin() {
        Map<String, Object> properties = config.admin();
        properties.put("default.api.timeout.ms", (int) timeout.toMillis());
        properties.put("request.timeout.ms", (int) timeout.toMillis());
        ListenerProbe.check(properties);
        return KafkaClients.open(() -> Admin.create(properties));
    }

    /** Does something that a caller of the API waits for, and fails in plain words. */
    <T> T plainly(String doing, Supplier<T> action) {
        try {
            return action.get();
        } catch (KafkaException | SluiceException e) {
            String hint = e instanceof TimeoutException ? ". Check the address, and security.protocol" : "";
            throw new SluiceException(prefix() + "cannot " + doing + ": " + errors.explain(e) + hint, e);
        }
    }

    LogSource openSource(Map<String, Object> properties, Runnable onMetadata) {
        ReadBudget budget = settings.budget;
        return KafkaClients.open(() -> budget == null
                ? new ConsumerSource(properties, settings.readAhead, onMetadata, Duration.ofMillis(200))
                : budget.open(properties, onMetadata));
    }

    /** For the doctor, redrives and commit markers. */
    RangeReader newRangeReader() {
        Map<String, Object> properties = config.lookupReader();
        properties.put("auto.offset.reset", "earliest");
        properties.put("max.partition.fetch.bytes", 256 << 10);
        return new RangeReader(() -> openSource(properties, () -> {}), timeout);
    }

    /** Tells the shared budget, if there is one, what the engine holds. Call it with the lock held. */
    void reportHeld(Engine engine) {
        if (settings.budget != null) {
            settings.budget.hold(engine.heldBytes());
        }
    }

    /** Reports, and gives memory back while other subscribers wait for it. Call it at each tick, with the lock held. */
    void shareMemory(Engine engine) {
        if (settings.budget != null && settings.budget.isShort() && engine.heldBytes() > 0) {
            engine.parking.evictExcess();
            engine.wakeBy(engine.now() + TICK_IN_A_SHORTAGE);
        } else {
            engine.parking.postponeEviction();
        }
        reportHeld(engine);
    }

    String prefix() {
        return settings.name == null ? "The subscriber " : "Subscription '" + settings.name + "' ";
    }

    void close(Duration limit) {
        try (admin) {
            writer.close(limit);
        }
    }
}
