package dev.sluice.server.sink.export;

import org.jspecify.annotations.Nullable;

/** One message cannot be exported. The reason goes into its dead letter. */
public final class Rejection extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public Rejection(@Nullable String reason) {
        super(reason, null, false, false);
    }

    @Override
    @SuppressWarnings("OverrideThrowableToString") // The library shows this text, where a class name is noise.
    public String toString() {
        return String.valueOf(getMessage());
    }
}
