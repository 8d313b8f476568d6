package dev.sluice.cli.publish;

/** A line of input that cannot become a message. The message says why, and follows the line's number. */
public final class BadLine extends Exception {
    private static final long serialVersionUID = 1;

    BadLine(String reason) {
        super(reason, null, false, false);
    }
}
