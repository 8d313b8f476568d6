package dev.sluice.cli.publish;

/**
 * A line of input that cannot become a message. The exception's text says why, and is printed after the line's number.
 */
public final class InvalidLineException extends Exception {
    private static final long serialVersionUID = 1;

    InvalidLineException(String reason) {
        super(reason, null, false, false);
    }
}
