package dev.sluice.cli.terminal;

/** The command's exit statuses. */
public final class ExitStatus {
    public static final int OK = 0;
    public static final int FAILED = 1;
    public static final int MISUSED = 2;

    /** The doctor has found something to change. */
    public static final int NEEDS_ACTION = 3;

    /** A command is stored and will take effect, but is not confirmed yet. */
    public static final int PENDING = 4;

    /** Stopped by a signal before the job was done. */
    public static final int INTERRUPTED = 130;

    /** The reader of standard output went away. A shell reports the same status for any program that SIGPIPE ends. */
    public static final int PIPE_CLOSED = 141;

    private ExitStatus() {}
}
