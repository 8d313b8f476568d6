package dev.sluice.internal.checkpoint;

import static dev.sluice.internal.checkpoint.Envelope.Reader.require;

import java.util.ArrayList;
import java.util.List;

/**
 * What a partition's owner tells operators. It follows the checkpoint in a commit's metadata, so it can be read with no spill and no
 * running member, and it is no part of a snapshot.
 */
@SuppressWarnings("EnumOrdinal") // The stored fixtures pin the order.
public record PartitionReport(CommandProgress commands, Owner owner, Trouble trouble) {
    /** Stands in for the report of a commit that has none. */
    public static final PartitionReport NONE = new PartitionReport(
            CommandProgress.UNKNOWN, new Owner(Kind.UNKNOWN, Access.FOLLOWS, 0, false, 0, false, ""), Trouble.NONE);

    private static final int BRIEF_PROBLEM = 60;

    /** How the owner hands out messages. The order is part of the stored format. */
    public enum Kind {
        UNKNOWN,
        HANDLER,
        POLLER,
        SERVER
    }

    /** Whether the owner takes commands. The order is part of the stored format. */
    public enum Access {
        FOLLOWS,
        /** Kafka's ACLs keep it from the command topic. */
        DENIED,
        UNREADABLE,
        /** Its position is kept elsewhere, by a server or by the application. */
        DECLINES
    }

    /**
     * The subscriber that committed.
     *
     * @param commandTopic the {@link #hashOf} its command topic's name
     * @param wholeTopics whether it reads every partition of its topics
     * @param runningUntil for a standalone subscriber, the second since the epoch by which it commits again if it is running; else zero
     * @param deadLetterTopic empty if there is none, or a sink takes the letters
     */
    public record Owner(
            Kind kind,
            Access access,
            int commandTopic,
            boolean wholeTopics,
            long runningUntil,
            boolean hasDeadLetters,
            String deadLetterTopic) {}

    /**
     * What is wrong.
     *
     * @param halted whether the partition delivers nothing until a seek
     * @param problem that of the owner's status, or empty
     * @param fault whether that problem is in the subscriber or in Kafka
     */
    public record Trouble(boolean halted, String problem, boolean fault, List<Stuck> stuck) {
        public static final Trouble NONE = new Trouble(false, "", false, List.of());
    }

    /** A message that holds up its key. The key is left out, since whoever may describe the group may not read the topic. */
    public record Stuck(long offset, int attempts, long backlog, String error) {}

    public PartitionReport with(CommandProgress other) {
        return new PartitionReport(other, owner, trouble);
    }

    /** Returns the report and ever shorter forms of it, for when it does not fit. The last has no names and no reasons. */
    public List<PartitionReport> forms() {
        Trouble brief =
                new Trouble(trouble.halted(), cut(trouble.problem(), BRIEF_PROBLEM), trouble.fault(), List.of());
        return List.of(this, new PartitionReport(commands, owner, brief), shortest());
    }

    public PartitionReport shortest() {
        return new PartitionReport(
                commands.shortest(),
                new Owner(
                        owner.kind(),
                        owner.access(),
                        owner.commandTopic(),
                        owner.wholeTopics(),
                        owner.runningUntil(),
                        owner.hasDeadLetters(),
                        ""),
                new Trouble(trouble.halted(), cut(trouble.problem(), 0), trouble.fault(), List.of()));
    }

    public static int hashOf(String topic) {
        return topic.hashCode() & Integer.MAX_VALUE;
    }

    public static String cut(String text, int length) {
        return text.length() <= length ? text : text.substring(0, length) + "...";
    }

    byte[] write() {
        Envelope.Writer out = new Envelope.Writer(Envelope.Kind.REPORT);
        commands.write(out);
        out.varLong(owner.kind().ordinal());
        out.varLong(owner.access().ordinal());
        out.varLong(owner.commandTopic());
        out.flag(owner.wholeTopics());
        out.varLong(owner.runningUntil());
        out.flag(owner.hasDeadLetters());
        out.text(owner.deadLetterTopic());
        out.flag(trouble.halted());
        out.text(trouble.problem());
        out.flag(trouble.fault());
        out.varLong(trouble.stuck().size());
        for (Stuck message : trouble.stuck()) {
            out.varLong(message.offset());
            out.varLong(message.attempts());
            out.varLong(message.backlog());
            out.text(message.error());
        }
        return out.finish();
    }

    static PartitionReport read(Envelope.Reader in) {
        require(in.kind == Envelope.Kind.REPORT, "it is not a report");
        CommandProgress commands = CommandProgress.read(in);
        Owner owner = new Owner(
                in.oneOf(Kind.values()),
                in.oneOf(Access.values()),
                (int) in.varLong(Integer.MAX_VALUE),
                in.flag(),
                in.varLong(Long.MAX_VALUE),
                in.flag(),
                in.text());
        Trouble trouble = new Trouble(in.flag(), in.text(), in.flag(), readStuck(in));
        in.finish();
        return new PartitionReport(commands, owner, trouble);
    }

    private static List<Stuck> readStuck(Envelope.Reader in) {
        List<Stuck> stuck = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            stuck.add(new Stuck(
                    in.varLong(Long.MAX_VALUE),
                    (int) in.varLong(Integer.MAX_VALUE),
                    in.varLong(Long.MAX_VALUE),
                    in.text()));
        }
        return stuck;
    }
}
