package dev.sluice.internal.admin;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.checkpoint.CommandLog;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.checkpoint.PartitionReport.Access;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.kafka.CommandTopic;
import dev.sluice.spi.StateTopic;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a command goes through the command topic or straight into the commits, or refuses it. The topic is chosen only once it is
 * known that someone will carry the command out: the members if they are running, and otherwise the caller.
 */
final class CommandRouter {
    /** A member that has just joined has committed a report by this time. */
    private static final long FIRST_REPORT = TimeUnit.SECONDS.toNanos(5);

    /** A live member has noticed a new command topic by this time. One that has not is dead, and its successor will follow. */
    private static final long NOTICE = TimeUnit.MILLISECONDS.toNanos(900);

    private final OfflineGroup offline;
    private final Settings settings;
    private final GroupWatch group;
    private final CommandTopic topic;

    CommandRouter(OfflineGroup offline, GroupWatch group, CommandTopic topic) {
        this.offline = offline;
        settings = offline.context.settings;
        this.group = group;
        this.topic = topic;
    }

    /** A pause needs the topic even while no member runs, since it must hold for partitions that have no commit yet. */
    boolean needsTopic(Command command) {
        return group.isRunning() || command instanceof Command.Pause;
    }

    /** Returns the log to append the command to, or null if the caller is to commit its effect directly. */
    @Nullable
    CommandLog route(Command command) {
        GroupState state = group.state();
        int own = PartitionReport.hashOf(topic.name);
        if (state.owner().access() != Access.DECLINES
                && state.owner().kind() != PartitionReport.Kind.UNKNOWN
                && state.owner().commandTopic() != own) {
            throw refusal("its members have another " + StateTopic.SPILL_TOPIC + ", so give this caller the same");
        }
        if (needsTopic(command)) {
            return openForMembers(command);
        }
        // An application that names its topics may be about to start with Kafka's position, so it may still seek.
        if (state.access() == Access.DECLINES
                && !settings.isOfServer()
                && !(settings.namesTopics() && command instanceof Command.Seek)) {
            throw refusal(whyNoCommands(Access.DECLINES, topic.name));
        }
        boolean followed = settings.takesCommands()
                && state.access() == Access.FOLLOWS
                && !state.inUse().isEmpty()
                && group.where(command, report -> !report.commands().isKnown()).isEmpty();
        try {
            // A seek needs no order among callers, so it is not worth a new topic.
            CommandLog log = !followed
                    ? CommandLog.NONE
                    : command instanceof Command.Seek ? topic.read(CommandLog.NONE) : open();
            return log.id() == 0 ? null : log;
        } catch (TopicAuthorizationException | PolicyViolationException | InvalidTopicException unusable) {
            return null;
        }
    }

    /** Returns the commands so far. Where members have had some, a direct commit must know those that are still to be applied. */
    CommandLog readBeforeDirectCommit() {
        boolean commanded = group.state().access() == Access.FOLLOWS
                && !group.state().where(report -> report.commands().log() != 0).isEmpty();
        try {
            return commanded ? offline.commands() : offline.commandsIfPermitted();
        } catch (TopicAuthorizationException e) {
            throw denied(e);
        }
    }

    private CommandLog open() {
        return topic.open(group.state().inUse().stream()
                .map(TopicPartition::topic)
                .distinct()
                .toList());
    }

    /** Opens the topic, and waits until the reports show that the running members follow it. */
    private CommandLog openForMembers(Command command) {
        awaitReports(command);
        CommandLog log;
        try {
            log = open();
        } catch (TopicAuthorizationException e) {
            throw denied(e);
        }
        for (long began = System.nanoTime(); ; group.refresh()) {
            awaitReports(command);
            List<TopicPartition> behind =
                    group.where(command, report -> report.commands().log() != log.id());
            boolean someFollow = !group.where(
                            command, report -> report.commands().log() == log.id())
                    .isEmpty();
            if (!group.isRunning() || (someFollow && (behind.isEmpty() || System.nanoTime() - began > NOTICE))) {
                return log;
            }
            if (group.isLate()) {
                throw refusal("no member has answered for " + group.describe(behind));
            }
        }
    }

    /** Returns once the last owner of each partition has said that it takes commands. */
    private void awaitReports(Command command) {
        for (long began = System.nanoTime(); ; group.refresh()) {
            GroupState state = group.state();
            // A stopped subscription can be resumed even if its members have since lost the right to the topic.
            if (state.access() != Access.FOLLOWS && (group.isRunning() || !state.isPaused())) {
                throw refusal(whyNoCommands(state.access(), topic.name));
            }
            if (!group.isRunning()
                    && state.owner().kind() == PartitionReport.Kind.UNKNOWN
                    && command.equals(new Command.Pause(true))) {
                throw refusal("no member that takes commands has committed to it");
            }
            List<TopicPartition> unknown =
                    group.where(command, report -> !report.commands().isKnown());
            if (!group.isRunning() || unknown.isEmpty()) {
                return;
            }
            if (System.nanoTime() - began > FIRST_REPORT || group.isLate()) {
                throw refusal("no member that takes commands has committed " + group.describe(unknown)
                        + ". Members of release 0.1.0 and plain consumers take none, and neither does a partition that is new or whose offsets have expired."
                        + " Stop the members, and try again");
            }
        }
    }

    private static SluiceException refusal(String why) {
        return new SluiceException(why + "; nothing was changed");
    }

    SluiceException denied(TopicAuthorizationException cause) {
        return new SluiceException(
                "this login may not command it, which takes Read, Write and at first Create on topic '" + topic.name
                        + "'; nothing was changed",
                cause);
    }

    static String whyNoCommands(Access access, String topic) {
        return switch (access) {
            case DENIED -> "its members take no commands, because they may not read topic '" + topic + "'";
            case UNREADABLE -> "its members take no commands, because they fail to read topic '" + topic + "'";
            default -> "its members take no commands, because a server or the application keeps their position";
        };
    }
}
