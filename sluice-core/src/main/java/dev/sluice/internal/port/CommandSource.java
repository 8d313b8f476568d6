package dev.sluice.internal.port;

import dev.sluice.internal.checkpoint.CommandLog;

/** Reads a subscription's command topic. */
public interface CommandSource {
    /**
     * Returns the log up to its present end, which is the given object if nothing is new. A topic that is missing or empty gives {@link
     * CommandLog#NONE}. It throws what a Kafka client would.
     */
    CommandLog read(CommandLog known);
}
