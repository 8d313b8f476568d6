package dev.sluice.cli.terminal;

/** What the command tells the shell. */
public final class ExitStatus {
    public static final int OK = 0;
    public static final int FAILED = 1;
    public static final int MISUSED = 2;

    /** The doctor has found something to change. */
    public static final int NEEDS_ACTION = 3;

    /** Stopped by a signal before the job was done. */
    public static final int INTERRUPTED = 130;

    /** The reader of standard output went away, as the shell reports it for any other program. */
    public static final int PIPE_CLOSED = 141;

    private ExitStatus() {}
}
