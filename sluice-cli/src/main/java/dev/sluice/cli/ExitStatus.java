package dev.sluice.cli;

/** What the command tells the shell. */
final class ExitStatus {
    static final int OK = 0;
    static final int FAILED = 1;
    static final int MISUSED = 2;

    /** The doctor has found something to change. */
    static final int NEEDS_ACTION = 3;

    /** Stopped by a signal before the job was done. */
    static final int INTERRUPTED = 130;

    /** The reader of standard output went away, as the shell reports it for any other program. */
    static final int PIPE_CLOSED = 141;

    private ExitStatus() {}
}
