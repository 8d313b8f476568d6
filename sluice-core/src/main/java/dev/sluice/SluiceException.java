package dev.sluice;

import org.jspecify.annotations.Nullable;

/**
 * Thrown when a subscriber or a subscription cannot do what was asked. The message is written for people and names the
 * cause.
 */
public sealed class SluiceException extends RuntimeException permits CommandPendingException {
    private static final long serialVersionUID = 1L;

    public SluiceException(String message) {
        super(message);
    }

    public SluiceException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
