package dev.sluice.cli.terminal;

import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** A failure whose message is all that the user needs. */
public final class CommandFailure extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final int exitStatus;

    public CommandFailure(String message) {
        this(message, null, ExitStatus.FAILED);
    }

    public CommandFailure(String message, Throwable cause) {
        this(message, cause, ExitStatus.FAILED);
    }

    private CommandFailure(String message, @Nullable Throwable cause, int exitStatus) {
        super(message, cause);
        this.exitStatus = exitStatus;
    }

    /** A command that was not confirmed in time, and that must not be taken for one that changed nothing. */
    public static CommandFailure pending(String message) {
        return new CommandFailure(
                "Pending. " + message.replaceFirst("\\.$", "")
                        + ". Look with 'sluice subscription describe' before you send it again.",
                null,
                ExitStatus.PENDING);
    }

    public int exitStatus() {
        return exitStatus;
    }

    /** The library puts this text in dead letters and in the status, where a class name would tell the user nothing. */
    @Override
    @SuppressWarnings("OverrideThrowableToString")
    public String toString() {
        return String.valueOf(getMessage());
    }

    public static CommandFailure cannotRead(Object source, IOException e) {
        String reason;
        if (e instanceof NoSuchFileException) {
            reason = "no such file";
        } else if (e instanceof AccessDeniedException) {
            reason = "permission denied";
        } else if (e instanceof CharacterCodingException) {
            reason = "it is not UTF-8 text; save it as UTF-8";
        } else {
            reason = describe(e);
        }
        return new CommandFailure("Cannot read " + source + ": " + reason, e);
    }

    /** Any failure in one line: its message, and those of its causes that add something. */
    public static String describe(Throwable failure) {
        StringBuilder text = new StringBuilder();
        for (Throwable e = failure; e != null; e = e.getCause()) {
            String message = e.getMessage() == null ? e.getClass().getSimpleName() : e.getMessage();
            boolean wrapper = e instanceof ExecutionException || e instanceof CompletionException;
            if (!wrapper && text.indexOf(message) < 0) {
                text.append(text.isEmpty() ? "" : ": ").append(message);
            }
            if (e instanceof CommandFailure) {
                break;
            }
        }
        return text.toString();
    }
}
