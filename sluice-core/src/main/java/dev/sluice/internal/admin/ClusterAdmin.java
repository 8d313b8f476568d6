package dev.sluice.internal.admin;

import dev.sluice.CommandResult;
import dev.sluice.DeadLetterQueue;
import dev.sluice.Description;
import dev.sluice.Position;
import dev.sluice.SeekEffect;
import dev.sluice.SluiceAdmin;
import dev.sluice.internal.checkpoint.CommitMetadata;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.PropertyParser;
import dev.sluice.internal.config.SecurityConfigValidator;
import dev.sluice.internal.config.Settings;
import dev.sluice.spi.GroupReader;
import dev.sluice.spi.ReadBudget;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Implements {@link SluiceAdmin}. All its calls share one admin client, one producer and a few consumers. */
public final class ClusterAdmin implements SluiceAdmin, GroupReader {
    private final OfflineGroup shared;
    private final ClusterReader reader;

    public ClusterAdmin(Map<String, ?> properties) {
        Settings settings = new Settings(null);
        properties.forEach(SecurityConfigValidator::validateJaasConfig);
        settings.kafka.putAll(PropertyParser.parse(new HashMap<>(properties)));
        settings.kafka.remove("group.id");
        settings.kafka.computeIfPresent("client.id", (name, id) -> id + "-operator");
        shared = new OfflineGroup(settings);
        reader = new ClusterReader(shared);
    }

    private OfflineGroup group(String name) {
        return shared.sibling(new Settings(Checks.subscription(name)), shared.kafka.admin);
    }

    @Override
    public List<String> subscriptions() {
        return shared.context.plainly(
                "list subscriptions",
                () -> shared.kafka.admin.committedByGroup().entrySet().stream()
                        .filter(group -> group.getValue().values().stream()
                                .anyMatch(commit ->
                                        commit != null && commit.metadata().startsWith(CommitMetadata.PREFIX)))
                        .map(Map.Entry::getKey)
                        .sorted()
                        .toList());
    }

    @Override
    public Description describe(String subscription) {
        return GroupInspector.describe(group(subscription));
    }

    @Override
    public Descriptions describeAll(List<Group> groups, ReadBudget budget) {
        return reader.describeAll(groups, budget);
    }

    @Override
    public void readUnacked(
            Group group,
            Map<TopicPartition, Long> from,
            ReadBudget budget,
            Predicate<ConsumerRecord<byte[], byte[]>> action) {
        reader.readUnacked(group, from, budget, action);
    }

    @Override
    public SeekEffect previewSeek(String subscription, Position position) {
        return new GroupCommands(group(subscription)).previewSeek(position);
    }

    @Override
    public CommandResult seek(String subscription, Position position) {
        return new GroupCommands(group(subscription)).seek(position);
    }

    @Override
    public CommandResult pause(String subscription) {
        return new GroupCommands(group(subscription)).setPaused(true);
    }

    @Override
    public CommandResult resume(String subscription) {
        return new GroupCommands(group(subscription)).setPaused(false);
    }

    @Override
    public CommandResult deadLetter(String subscription, TopicPartition partition, long offset) {
        return new GroupCommands(group(subscription)).deadLetter(partition, offset);
    }

    @Override
    public DeadLetterQueue deadLetters(String subscription, String topic) {
        return new DeadLetterRedriver(() -> group(subscription), Checks.topic("deadLetters", topic));
    }

    @Override
    public void close() {
        shared.close();
    }
}
