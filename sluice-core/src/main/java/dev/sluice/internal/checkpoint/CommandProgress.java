package dev.sluice.internal.checkpoint;

import java.util.Optional;
import java.util.function.Function;
import org.apache.kafka.common.TopicPartition;

/**
 * How far one partition has followed its subscription's commands. It is committed together with the checkpoint that those commands
 * changed, which is why each takes effect exactly once.
 *
 * @param log the {@link CommandLog#id} that the numbers refer to
 * @param next the number of the first command that is not applied yet, or -1 if the partition has never seen the log
 * @param refused the number of the latest command that could not be applied, or -1
 * @param refusedBefore one bit for each of the 63 numbers before that one, the nearest lowest, which is set if it was refused too
 * @param redrive the id of the latest redrive that was committed from outside with no command, or zero
 */
public record CommandProgress(
        long log, long next, boolean paused, long refused, long refusedBefore, String refusal, long redrive) {
    public static final CommandProgress UNKNOWN = new CommandProgress(0, -1, false, -1, 0, "", 0);

    /** What came of one command on one partition. A refusal changes nothing, and says why. */
    public record Result(boolean mustWait, String refusal) {
        public static final Result APPLIED = new Result(false, "");
        public static final Result MUST_WAIT = new Result(true, "");

        public static Result refused(String why) {
            return new Result(false, why);
        }
    }

    public boolean isKnown() {
        return next >= 0;
    }

    public boolean hasPassed(CommandLog of, long number) {
        return log == of.id() && next > number;
    }

    /**
     * Gives the partition each command that it has not had, in order, until one must wait. The log must have been read after this
     * progress was stored.
     */
    public CommandProgress advance(CommandLog commands, TopicPartition partition, Function<Command, Result> apply) {
        CommandProgress progress = startIn(commands);
        if (progress.log != commands.id()) {
            return progress;
        }
        for (CommandLog.Entry entry : commands.from(progress.next)) {
            Command command = entry.command();
            Result result = command instanceof Command.Unreadable unreadable
                    ? Result.refused("this release cannot read the command, because " + unreadable.why())
                    : command.partitions().contains(partition) ? apply.apply(command) : Result.APPLIED;
            if (result.mustWait()) {
                if (commands.from(entry.number() + 1).stream().noneMatch(later -> seeks(later.command(), partition))) {
                    return progress.at(entry.number(), progress.paused);
                }
                result = Result.refused("a seek came before it could be applied");
            }
            if (!result.refusal().isEmpty()) {
                progress = progress.refusing(entry.number(), result.refusal());
            }
            progress = progress.at(
                    entry.number() + 1, command instanceof Command.Pause pause ? pause.paused() : progress.paused);
        }
        return progress.at(commands.end(), progress.paused);
    }

    /** A partition that is new, or whose offsets were reset, must not replay old commands. It takes over only a pause. */
    private CommandProgress startIn(CommandLog commands) {
        if (!isKnown()) {
            return new CommandProgress(commands.id(), commands.end(), commands.isPaused(), -1, 0, "", redrive);
        }
        return commands.id() == 0 || commands.id() == log
                ? this
                : new CommandProgress(commands.id(), 0, paused, -1, 0, "", redrive);
    }

    private static boolean seeks(Command command, TopicPartition partition) {
        return command instanceof Command.Seek && command.partitions().contains(partition);
    }

    private CommandProgress refusing(long number, String why) {
        long distance = number - refused;
        long before = refused < 0 || distance >= Long.SIZE
                ? 0
                : ((refusedBefore << 1 | 1) << (distance - 1)) & Long.MAX_VALUE;
        return new CommandProgress(log, next, paused, number, before, why, redrive);
    }

    /** Returns why this command was refused, if it was. Only the latest refusal keeps its reason. */
    public Optional<String> refusalOf(CommandLog of, long number) {
        long distance = refused - number;
        if (log != of.id()
                || distance < 0
                || distance >= Long.SIZE
                || (distance > 0 && (refusedBefore >>> (distance - 1) & 1) == 0)) {
            return Optional.empty();
        }
        return Optional.of(distance > 0 || refusal.isEmpty() ? "it could not be applied" : refusal);
    }

    /** Returns this progress without the reason for its refusal. */
    CommandProgress shortest() {
        return new CommandProgress(log, next, paused, refused, refusedBefore, "", redrive);
    }

    private CommandProgress at(long number, boolean pause) {
        return new CommandProgress(log, number, pause, refused, refusedBefore, refusal, redrive);
    }

    public CommandProgress withRedrive(long id) {
        return new CommandProgress(log, next, paused, refused, refusedBefore, refusal, id);
    }

    void write(Envelope.Writer out) {
        out.optionalLong(log);
        out.varLong(next + 1);
        out.flag(paused);
        out.varLong(refused + 1);
        out.varLong(refusedBefore);
        out.text(refusal);
        out.optionalLong(redrive);
    }

    static CommandProgress read(Envelope.Reader in) {
        return new CommandProgress(
                in.optionalLong(),
                in.varLong(Long.MAX_VALUE) - 1,
                in.flag(),
                in.varLong(Long.MAX_VALUE) - 1,
                in.varLong(Long.MAX_VALUE),
                in.text(),
                in.optionalLong());
    }
}
