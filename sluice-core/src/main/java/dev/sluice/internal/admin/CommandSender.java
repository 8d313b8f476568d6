package dev.sluice.internal.admin;

import dev.sluice.CommandPendingException;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.checkpoint.CommandLog;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.kafka.CommandTopic;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownMemberIdException;
import org.jspecify.annotations.Nullable;

/**
 * Gives a subscription one command, and waits until every partition has committed its effect. Once the command is in the command topic it
 * will take effect, whoever dies.
 */
final class CommandSender {
    /** Another caller might overwrite a commit with an older one, so a command stays in the topic long after it is applied. */
    private static final Duration KEEP = Duration.ofDays(1);

    /** Makes the command from the latest state. It returns null if there is nothing to do, and throws to refuse. */
    interface Planner {
        @Nullable
        Command plan(GroupState state, CommandLog log);
    }

    private final GroupWatch group;
    private final CommandRouter router;

    private final OfflineGroup offline;
    private final CommandTopic topic;
    private final RedriveLog redrives;
    private final OfflineCommands fromOutside;
    private boolean byMembers;

    CommandSender(OfflineGroup offline) {
        this.offline = offline;
        topic = new CommandTopic(offline.kafka);
        redrives = new RedriveLog(offline.kafka);
        fromOutside = new OfflineCommands(offline);
        group = new GroupWatch(offline);
        router = new CommandRouter(offline, group, topic);
    }

    /** Says whether members, and not this caller, carried the command out. */
    boolean byMembers() {
        return byMembers;
    }

    void send(Planner planner) {
        while (!trySend(planner)) {
            if (group.isLate()) {
                throw new SluiceException("members or other commands kept coming in between; nothing was changed");
            }
            group.refresh();
        }
    }

    /** Returns false if nothing was changed, because something came in between. */
    private boolean trySend(Planner planner) {
        // It is planned before the topic is opened, since a command that is bound to be refused must not create that.
        Command draft = planner.plan(group.state(), offline.commandsIfPermitted());
        if (draft == null) {
            return true;
        }
        CommandLog log = router.route(draft);
        if (log == null) {
            return commitDirectly(draft);
        }
        Command command = planner.plan(group.state(), log);
        if (command == null) {
            return true;
        }
        long number;
        try {
            number = topic.append(command, log);
        } catch (TopicAuthorizationException e) {
            if (router.needsTopic(command)) {
                throw router.denied(e);
            }
            return commitDirectly(command);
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

    private boolean commitDirectly(Command command) {
        CommandLog log = router.readBeforeDirectCommit();
        GroupState state = group.state();
        try {
            if (!(command instanceof Command.Redrive redrive)) {
                fromOutside.apply(state, log, command, 0);
                return true;
            }
            // Kafka cannot refuse a commit for being based on an old one, so the commits are read again at the last
            // moment.
            return redrives.around(redrive, state, id -> {
                boolean unchanged = offline.state().commits().equals(state.commits());
                if (unchanged) {
                    fromOutside.apply(state, log, redrive, id);
                }
                return unchanged;
            });
        } catch (UnknownMemberIdException memberJoined) {
            return false;
        }
    }

    private void awaitEffect(Command command, CommandLog log, long number) {
        Optional<String> refusal;
        try {
            awaitCommits(command, log, number);
            refusal = group.state().reports().entrySet().stream()
                    .flatMap(each -> each
                            .getValue()
                            .commands()
                            .refusalOf(log, number)
                            .map(why ->
                                    command instanceof Command.DeadLetter ? why : "in " + each.getKey() + ", " + why)
                            .stream())
                    .findFirst();
            if (refusal.isEmpty() && command instanceof Command.DeadLetter letter) {
                awaitLetter(letter);
            }
        } catch (KafkaException | SluiceException e) {
            throw new CommandPendingException("the command is stored and will take effect, but " + explain(e));
        }
        if (refusal.isPresent()) {
            throw new SluiceException(refusal.get());
        }
    }

    private void awaitCommits(Command command, CommandLog log, long number) {
        while (true) {
            group.refresh();
            byMembers = group.isRunning();
            if (!byMembers) {
                applyFromOutside(log);
            }
            List<TopicPartition> waiting =
                    group.where(command, report -> !report.commands().hasPassed(log, number)).stream()
                            .filter(id -> command instanceof Command.Pause
                                    ? mayDeliver(group.state().report(id))
                                    : command.partitions().contains(id))
                            .toList();
            if (waiting.isEmpty()) {
                return;
            }
            if (group.isLate()) {
                throw new SluiceException("it is not confirmed yet for " + group.describe(waiting));
            }
        }
    }

    /** A partition that is halted, or has no owner and no report, follows a pause before it delivers anything. */
    private boolean mayDeliver(PartitionReport report) {
        return byMembers && !report.trouble().halted();
    }

    private void applyFromOutside(CommandLog known) {
        try {
            fromOutside.apply(group.state(), topic.read(known), null, 0);
        } catch (UnknownMemberIdException memberJoined) {
            byMembers = true;
        }
        group.refresh();
    }

    /** The member has stored that the message's attempts are used up. That note goes when the letter is written. */
    private void awaitLetter(Command.DeadLetter letter) {
        while (offline.checkpoints(group.state(), Set.of(letter.partition())).values().stream()
                .flatMap(checkpoint -> checkpoint.ledger().notes().stream())
                .anyMatch(note -> note.offset() == letter.offset())) {
            if (group.isLate()) {
                String problem =
                        group.state().report(letter.partition()).trouble().problem();
                throw new SluiceException(
                        "the dead letter is not written yet" + (problem.isEmpty() ? "" : ": " + problem));
            }
            group.refresh();
        }
    }

    /** Removes old commands that every partition has had. A redrive's letters are first marked in the redrive log, which outlasts it. */
    private void tidy(Command done, CommandLog log) {
        List<CommandLog.Entry> old = log.entries().stream()
                .filter(entry -> !(entry.command() instanceof Command.Pause)
                        && entry.timestamp() < System.currentTimeMillis() - KEEP.toMillis()
                        && entry.command().partitions().stream()
                                .allMatch(id ->
                                        group.state().report(id).commands().hasPassed(log, entry.number())))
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

    private String explain(RuntimeException failure) {
        return offline.context.errors.explain(failure);
    }
}
