package dev.sluice.internal.coordinator;

import dev.sluice.CommandPendingException;
import dev.sluice.SluiceException;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.port.CommitTooLarge;
import dev.sluice.internal.port.SpillStore;
import dev.sluice.internal.port.Ticker;
import dev.sluice.internal.port.TopicClient;
import dev.sluice.internal.runtime.Problems;
import dev.sluice.spi.CommitStore;
import dev.sluice.spi.KafkaErrors;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;

/** Holds what is needed to load and store a subscription's checkpoints, whether by a member of its group or from outside. */
public final class CoordinatorContext {
    /** The default of offset.metadata.max.bytes. */
    private static final int BROKERS_METADATA_LIMIT = 4096;

    public final Settings settings;
    public final ClientConfig config;
    public final Problems problems;
    public final KafkaErrors errors;
    public final PositionResolver positions;
    public final CheckpointEncoder encoder;
    public final CommitSplitter splitter;
    public final CommitMarkers markers;

    final TopicClient topics;
    final SpillStore spills;

    public CoordinatorContext(
            Settings settings,
            ClientConfig config,
            Problems problems,
            Ticker ticker,
            TopicClient topics,
            SpillStore spills) {
        this.settings = settings;
        this.config = config;
        this.problems = problems;
        this.topics = topics;
        this.spills = spills;
        errors = new KafkaErrors(config.servers, config.given.get("group.instance.id"));
        positions = new PositionResolver(settings, config, topics);
        encoder = new CheckpointEncoder(
                spills,
                config.spillTopic,
                errors,
                problems,
                ticker,
                settings.isStrict(),
                settings.isHosted() ? CommitStore.MAX_METADATA : BROKERS_METADATA_LIMIT);
        splitter = new CommitSplitter(String.valueOf(settings.name));
        markers = new CommitMarkers(settings, spills, config.spillTopic, errors, problems, ticker);
    }

    /** Does something that a caller of the API waits for, and fails in plain words. */
    public <T> T plainly(String doing, Supplier<T> action) {
        try {
            return action.get();
        } catch (CommandPendingException e) {
            throw new CommandPendingException(subject() + " is yet to " + doing + ": " + e.getMessage());
        } catch (KafkaException | SluiceException e) {
            String hint = e instanceof TimeoutException ? ". Check the address, and security.protocol" : "";
            throw new SluiceException(subject() + " cannot " + doing + ": " + errors.explain(e) + hint, e);
        }
    }

    /** Names the subscription at the start of a sentence. */
    public String subject() {
        return settings.name == null
                ? (settings.namesTopics() ? "The subscriber" : "Sluice")
                : "Subscription '" + settings.name + "'";
    }

    /** Has later commits be smaller. Returns false if there is nothing smaller to try. */
    public boolean shrinkCommits(CommitTooLarge refusal, List<Map<TopicPartition, OffsetAndMetadata>> requests) {
        return refusal.ofMetadata
                ? encoder.shrink(requests.stream()
                        .flatMap(request -> request.values().stream())
                        .toList())
                : splitter.shrink(requests);
    }
}
