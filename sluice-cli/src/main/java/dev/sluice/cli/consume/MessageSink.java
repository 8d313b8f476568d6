package dev.sluice.cli.consume;

import java.io.IOException;

/** Where {@code consume} puts messages. It takes them from a subscriber and settles them. */
interface MessageSink {
    /** Runs until it has acked this many, or the subscriber closes. */
    void drain(long count) throws IOException, InterruptedException;

    /** Abandons the work that is still running after the subscriber has closed. */
    default void abandon() {}
}
