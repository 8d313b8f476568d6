package dev.sluice.internal.admin;

import dev.sluice.CommandPendingException;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.checkpoint.CommandLog;
import dev.sluice.internal.checkpoint.PartitionReport.Access;
import dev.sluice.internal.kafka.CommandTopic;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownMemberIdException;
import org.jspecify.annotations.Nullable;

/**
 * Gives a subscription one command, and waits until every partition has committed its effect.
 *
 * <p>The command is appended to the command topic only once it is known that someone will carry it out: the members if they are running,
 * and otherwise this caller. From then on it will take effect, whoever dies. A stopped subscription that cannot use the topic is changed
 * by a plain commit.
 */
final class CommandSender {
    private static final long POLL_INTERVAL = TimeUnit.MILLISECONDS.toNanos(20);

    /** A member that has just joined has committed a report by this time. */
    private static final long FIRST_REPORT = TimeUnit.SECONDS.toNanos(5);

    /** A live member has noticed a new command topic by this time. One that has not is dead, and its successor will follow. */
    private static final long NOTICE = TimeUnit.MILLISECONDS.toNanos(900);

    /** Another caller might overwrite a commit with an older one, so a command stays in the topic long after it is applied. */
    private static final Duration KEEP = Duration.ofDays(1);

    private static final int PARTITIONS_NAMED = 5;

    /** Makes the command from the latest state. It returns null if there is nothing to do, and throws to refuse. */
    interface Planner {
        @Nullable
        Command plan(GroupState state, CommandLog log);
    }

    private final OfflineGroup offline;
    private final CommandTopic topic;
    private final RedriveLog redrives;
    private final OfflineCommands fromOutside;
    private final long deadline;
    private GroupState state;
    private boolean byMembers;

    CommandSender(OfflineGroup offline) {
        this.offline = offline;
        topic = new CommandTopic(offline.kafka);
        redrives = new RedriveLog(offline.kafka);
        fromOutside = new OfflineCommands(offline);
        deadline = System.nanoTime() + offline.context.config.apiTimeout.toNanos();
        state = offline.state();
    }

    GroupState state() {
        return state;
    }

    /** Says whether members, and not this caller, carried the command out. */
    boolean byMembers() {
        return byMembers;
    }

    /** Returns the commands so far, or none if this login may not read them. */
    CommandLog readLog() {
        try {
            return offline.context.settings.takesCommands() ? topic.read(CommandLog.NONE) : CommandLog.NONE;
        } catch (TopicAuthorizationException e) {
            return CommandLog.NONE;
        }
    }

    /** A pause needs the command topic even while no member runs, since it must hold for partitions that have no commit yet. */
    void send(Planner planner, boolean needsTopic) {
        // A command that is bound to be refused must not create the topic.
        if (planner.plan(state, readLog()) == null) {
            return;
        }
        while (!trySend(planner, needsTopic)) {
            if (isLate()) {
                throw new SluiceException("members or other commands kept coming in between; nothing was changed");
            }
            refresh();
        }
    }

    /** Returns false if nothing was changed, because something came in between. */
    private boolean trySend(Planner planner, boolean needsTopic) {
        CommandLog log = isRunning() || needsTopic ? openForMembers() : openIfUsable();
        if (log == null) {
            return commitDirectly(planner);
        }
        Command command = planner.plan(state, log);
        if (command == null) {
            return true;
        }
        long number;
        try {
            number = topic.append(command, log);
        } catch (TopicAuthorizationException e) {
            if (isRunning() || needsTopic) {
                throw denied(e);
            }
            return commitDirectly(planner);
        } catch (RetriableException | InterruptException e) {
            throw new CommandPendingException(
                    "Kafka did not confirm the command, so it may or may not take effect: " + explain(e));
        }
        if (command instanceof Command.Redrive && number != log.end()) {
            return false;
        }
        awaitEffect(command, log, number);
        tidy(command, log);
        return true;
    }

    /** A server stops its subscriber before it redrives, and a report of one that was killed must not keep it waiting. */
    private boolean isRunning() {
        return offline.context.settings.isOfServer() ? !state.members().isEmpty() : state.running();
    }

    private @Nullable CommandLog openIfUsable() {
        if (!offline.context.settings.takesCommands()
                || state.inUse().isEmpty()
                || state.access() != Access.FOLLOWS
                || !state.where(report -> !report.commands().isKnown()).isEmpty()) {
            return null;
        }
        try {
            return open();
        } catch (TopicAuthorizationException | PolicyViolationException e) {
            return null;
        }
    }

    private CommandLog open() {
        return topic.open(
                state.inUse().stream().map(TopicPartition::topic).distinct().toList());
    }

    /** Opens the topic, and waits until the reports show that the running members follow it. */
    private CommandLog openForMembers() {
        long began = System.nanoTime();
        CommandLog log = null;
        for (; ; refresh()) {
            if (state.access() != Access.FOLLOWS && (isRunning() || !state.isPaused())) {
                throw new SluiceException(whyNoCommands(state.access(), topic.name) + "; nothing was changed");
            }
            List<TopicPartition> unknown =
                    isRunning() ? state.where(report -> !report.commands().isKnown()) : List.of();
            if (!unknown.isEmpty() && (System.nanoTime() - began > FIRST_REPORT || isLate())) {
                throw new SluiceException(
                        "no member that takes commands has committed " + describe(unknown)
                                + ". Members of release 0.1.0 and plain consumers take none: stop them, and try again. Nothing was changed");
            }
            if (unknown.isEmpty()) {
                if (log == null) {
                    log = openOrRefuse();
                    began = System.nanoTime();
                }
                long id = log.id();
                List<TopicPartition> behind =
                        state.where(report -> report.commands().log() != id);
                boolean someFollow = behind.size() < state.inUse().size();
                if (!isRunning() || (someFollow && (behind.isEmpty() || System.nanoTime() - began > NOTICE))) {
                    return log;
                }
                if (isLate()) {
                    throw new SluiceException(
                            "no member has answered for " + describe(behind) + "; nothing was changed");
                }
            }
        }
    }

    private CommandLog openOrRefuse() {
        try {
            return open();
        } catch (TopicAuthorizationException e) {
            throw denied(e);
        }
    }

    private SluiceException denied(TopicAuthorizationException cause) {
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

    private boolean commitDirectly(Planner planner) {
        CommandLog log = readLog();
        Command command = planner.plan(state, log);
        try {
            if (command instanceof Command.Redrive redrive) {
                redrives.around(redrive, state, id -> fromOutside.apply(state, log, redrive, id));
            } else if (command != null) {
                fromOutside.apply(state, log, command, 0);
            }
            return true;
        } catch (UnknownMemberIdException memberJoined) {
            return false;
        }
    }

    private void awaitEffect(Command command, CommandLog log, long number) {
        String refusal;
        try {
            awaitCommits(command, log, number);
            refusal = state.reports().entrySet().stream()
                    .filter(each -> each.getValue().commands().log() == log.id()
                            && each.getValue().commands().refused() == number)
                    .map(each -> "in " + each.getKey() + ", "
                            + (each.getValue().commands().refusal().isEmpty()
                                    ? "it could not be applied"
                                    : each.getValue().commands().refusal()))
                    .findFirst()
                    .orElse(null);
            if (refusal == null && command instanceof Command.DeadLetter letter) {
                awaitLetter(letter);
            }
        } catch (KafkaException | SluiceException e) {
            throw new CommandPendingException("the command is stored and will take effect, but " + explain(e));
        }
        if (refusal != null) {
            throw new SluiceException(refusal);
        }
    }

    private void awaitCommits(Command command, CommandLog log, long number) {
        for (refresh(); ; refresh()) {
            byMembers = isRunning();
            if (!byMembers && applyFromOutside(log)) {
                state = offline.state();
                return;
            }
            // A halted partition delivers nothing, and follows a pause as soon as it is moved on.
            List<TopicPartition> waiting = state
                    .where(report -> !report.commands().hasPassed(log, number)
                            && !(command instanceof Command.Pause
                                    && report.trouble().halted()))
                    .stream()
                    .filter(id -> command instanceof Command.Pause
                            || command.partitions().contains(id))
                    .toList();
            if (waiting.isEmpty()) {
                return;
            }
            if (isLate()) {
                throw new SluiceException("it is not confirmed yet for " + describe(waiting));
            }
        }
    }

    private boolean applyFromOutside(CommandLog known) {
        try {
            fromOutside.apply(state, topic.read(known), null, 0);
            return true;
        } catch (UnknownMemberIdException memberJoined) {
            return false;
        }
    }

    /** The member has stored that the message's attempts are used up. That note goes when the letter is written. */
    private void awaitLetter(Command.DeadLetter letter) {
        while (offline.checkpoints(state, Set.of(letter.partition())).values().stream()
                .flatMap(checkpoint -> checkpoint.ledger().notes().stream())
                .anyMatch(note -> note.offset() == letter.offset())) {
            if (isLate()) {
                String problem = state.report(letter.partition()).trouble().problem();
                throw new SluiceException(
                        "the dead letter is not written yet" + (problem.isEmpty() ? "" : ": " + problem));
            }
            refresh();
        }
    }

    /** Removes old commands that every partition has had. A redrive's letters are first marked in the redrive log, which outlasts it. */
    private void tidy(Command done, CommandLog log) {
        List<CommandLog.Entry> old = log.entries().stream()
                .filter(entry -> !(entry.command() instanceof Command.Pause)
                        && entry.timestamp() < System.currentTimeMillis() - KEEP.toMillis()
                        && entry.command().partitions().stream()
                                .allMatch(id -> state.report(id).commands().hasPassed(log, entry.number())))
                .toList();
        try {
            Stream.concat(Stream.of(done), old.stream().map(CommandLog.Entry::command))
                    .forEach(command -> {
                        if (command instanceof Command.Redrive redrive) {
                            redrives.markSent(redrive);
                        }
                    });
            topic.remove(old.stream().map(CommandLog.Entry::key).toList());
        } catch (KafkaException | SluiceException e) {
            offline.context.problems.warn(
                    "the command took effect, but finished commands stay in " + topic.name + ": " + explain(e));
        }
    }

    private String describe(List<TopicPartition> partitions) {
        return partitions.stream()
                        .limit(PARTITIONS_NAMED)
                        .map(id -> id
                                + state.member(id)
                                        .map(member -> " (" + member + ")")
                                        .orElse(""))
                        .collect(Collectors.joining(", "))
                + (partitions.size() > PARTITIONS_NAMED
                        ? " and " + (partitions.size() - PARTITIONS_NAMED) + " more"
                        : "");
    }

    private String explain(RuntimeException failure) {
        return offline.context.errors.explain(failure);
    }

    private boolean isLate() {
        return System.nanoTime() - deadline > 0;
    }

    private void refresh() {
        LockSupport.parkNanos(POLL_INTERVAL);
        state = offline.state();
    }
}
