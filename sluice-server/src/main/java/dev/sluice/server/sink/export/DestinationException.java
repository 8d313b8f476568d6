package dev.sluice.server.sink.export;

import java.util.Optional;
import java.util.stream.Stream;

/** The destination cannot be written to at present. No message is to blame, so none loses an attempt. */
public final class DestinationException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Named as the states of Google's export configurations are. */
    public enum Kind {
        NOT_FOUND,
        PERMISSION_DENIED,
        SCHEMA_MISMATCH,
        STATE_UNSPECIFIED
    }

    public DestinationException(Kind kind, String reason) {
        super(kind == Kind.STATE_UNSPECIFIED ? reason : kind + ": " + reason, null, false, false);
    }

    /** The name of the configuration's state, given the subscription's trouble. */
    public static String state(Optional<String> trouble) {
        return trouble.map(text -> Stream.of(Kind.values())
                        .filter(kind -> text.startsWith(kind + ": "))
                        .findFirst()
                        .orElse(Kind.STATE_UNSPECIFIED)
                        .name())
                .orElse("ACTIVE");
    }
}
