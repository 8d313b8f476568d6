package dev.sluice.internal.checkpoint;

import static dev.sluice.internal.checkpoint.Envelope.Reader.require;

import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * Writes and reads the value of a record in a subscription's command topic.
 *
 * <p>The value names the log and the offset that it was written for. A copy in another cluster therefore does nothing, and of two
 * callers who redrive at the same moment only one succeeds.
 */
public final class CommandFormat {
    private static final int SEEK = 0;
    private static final int PAUSE = 1;
    private static final int DEAD_LETTER = 2;
    private static final int REDRIVE = 3;

    private CommandFormat() {}

    /** Returns the value to append to this log. */
    public static byte[] write(Command command, CommandLog log) {
        Envelope.Writer out = new Envelope.Writer(Envelope.Kind.COMMAND);
        out.fixedLong(log.id());
        out.varLong(log.end());
        if (command instanceof Command.Seek seek) {
            out.varLong(SEEK);
            out.bytes(SnapshotFormat.write(seek.targets()));
        } else if (command instanceof Command.Pause pause) {
            out.varLong(PAUSE);
            out.flag(pause.paused());
        } else if (command instanceof Command.DeadLetter letter) {
            out.varLong(DEAD_LETTER);
            out.partition(letter.partition());
            out.varLong(letter.offset());
        } else {
            out.varLong(REDRIVE);
            write((Command.Redrive) command, out);
        }
        return out.finish();
    }

    private static void write(Command.Redrive redrive, Envelope.Writer out) {
        out.varLong(redrive.originals().size());
        redrive.originals().forEach((partition, offsets) -> {
            out.partition(partition);
            offsets.write(out, 0);
        });
        out.uuid(redrive.letterTopic());
        out.varLong(redrive.letters().size());
        redrive.letters().forEach((partition, offsets) -> {
            out.varLong(partition);
            offsets.write(out, 0);
        });
    }

    /** Returns null if the command is void where it stands. It never throws. */
    static @Nullable Command read(byte[] value, long log, long offset) {
        try {
            Envelope.Reader in = new Envelope.Reader(value);
            require(in.kind == Envelope.Kind.COMMAND, "it is not a command");
            long writtenForLog = in.fixedLong();
            long writtenForOffset = in.varLong(Long.MAX_VALUE);
            Command command =
                    switch ((int) in.varLong(REDRIVE)) {
                        case SEEK -> new Command.Seek(SnapshotFormat.read(in.bytes()));
                        case PAUSE -> new Command.Pause(in.flag());
                        case DEAD_LETTER -> new Command.DeadLetter(in.partition(), in.varLong(Long.MAX_VALUE));
                        default -> readRedrive(in);
                    };
            in.finish();
            return writtenForLog == log && (writtenForOffset == offset || !(command instanceof Command.Redrive))
                    ? command
                    : null;
        } catch (IllegalArgumentException e) {
            return new Command.Unreadable(String.valueOf(e.getMessage()));
        }
    }

    private static Command readRedrive(Envelope.Reader in) {
        Map<TopicPartition, Ranges> originals = new HashMap<>();
        for (int left = in.count(); left > 0; left--) {
            originals.put(in.partition(), Ranges.read(in, 0, Long.MAX_VALUE));
        }
        Uuid letterTopic = in.uuid();
        Map<Integer, Ranges> letters = new HashMap<>();
        for (int left = in.count(); left > 0; left--) {
            letters.put((int) in.varLong(Integer.MAX_VALUE), Ranges.read(in, 0, Long.MAX_VALUE));
        }
        return new Command.Redrive(originals, letterTopic, letters);
    }
}
