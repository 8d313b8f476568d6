package dev.sluice.cli.consume;

import dev.sluice.Position;
import dev.sluice.Sluice;
import dev.sluice.Subscription;
import dev.sluice.cli.kafka.KafkaQueries;
import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.Converters;
import dev.sluice.cli.terminal.Progress;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.spi.KafkaAdmin;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The options that say what {@code consume} reads, under which name, and from where. */
final class SourceOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec spec;

    @Parameters(paramLabel = "TOPIC", description = "The topics to read.")
    List<String> topics = new ArrayList<>();

    @Option(
            names = "--subscription",
            paramLabel = "NAME",
            description = "The Kafka group that remembers what was acked. Commands with the same name share the work.")
    @Nullable
    String name;

    @Option(names = "--no-subscription", description = "Only look: join no group and remember nothing.")
    boolean anonymous;

    @Option(names = "--pattern", paramLabel = "REGEX", description = "Read every topic that matches, now or later.")
    @Nullable
    Pattern pattern;

    @Option(
            names = "--partition",
            paramLabel = "N",
            split = ",",
            description = "Read only these partitions, without joining the group.")
    List<Integer> partitions = new ArrayList<>();

    @Option(
            names = "--from",
            paramLabel = "WHERE",
            converter = Converters.ToPosition.class,
            description = "Where a new subscription begins: earliest (the default), latest, an offset, an age such as"
                    + " 2h, or a time such as 2026-05-01T09:00:00Z.")
    @Nullable
    Position from;

    @Option(names = "--seek", description = "Move an existing subscription to --from as well.")
    boolean seek;

    private boolean resumes;

    void check() {
        require((name == null) == anonymous, "Give either --subscription NAME or --no-subscription");
        require(topics.isEmpty() == (pattern != null), "Give either a TOPIC or --pattern");
        require(partitions.isEmpty() || pattern == null, "--partition needs a TOPIC, not --pattern");
        require(!seek || from != null, "--seek needs --from");
    }

    void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new ParameterException(spec.commandLine(), otherwise);
        }
    }

    /** Looks the topics up, and describes a subscription to them. */
    Subscription<byte[], byte[]> subscription(Map<String, Object> settings, Terminal terminal) {
        var subscription = (name == null ? Sluice.withoutGroup() : Sluice.subscription(name)).kafka(settings);
        List<TopicPartition> chosen = new ArrayList<>();
        resumes = KafkaQueries.run(settings, terminal, admin -> {
            topics.forEach(topic -> chosen.addAll(chosenPartitions(admin, topic)));
            return name != null && !seek && KafkaQueries.hasCommits(admin, name);
        });
        if (resumes && from != null) {
            terminal.note("Subscription " + name + " goes on where it stopped. Add --seek to move it to --from.");
        }
        if (pattern != null) {
            subscription.topics(pattern);
        } else if (chosen.isEmpty()) {
            subscription.topics(topics);
        } else {
            subscription.partitions(chosen);
        }
        return from == null ? subscription : subscription.startAt(from);
    }

    /** Whether {@link #subscription} found a position to go on from. */
    boolean resumes() {
        return resumes;
    }

    void seekIfAsked(Subscription<?, ?> subscription) {
        if (seek && from != null && name != null) {
            subscription.seek(from);
        }
    }

    private List<TopicPartition> chosenPartitions(KafkaAdmin admin, String topic) {
        int count = KafkaQueries.partitions(admin, topic)
                .orElseThrow(() -> new CommandFailure(
                        "Topic " + topic + " does not exist. 'sluice publish " + topic + "' makes it."));
        for (int partition : partitions) {
            if (partition < 0 || partition >= count) {
                throw new CommandFailure("Topic " + topic + " has no partition " + partition + ": it has "
                        + Progress.count(count, "partition") + ", numbered from 0");
            }
        }
        List<TopicPartition> chosen = new ArrayList<>();
        partitions.stream().distinct().forEach(partition -> chosen.add(new TopicPartition(topic, partition)));
        return chosen;
    }
}
