package dev.sluice.bench.library;

import java.io.Serializable;
import java.util.UUID;

/** A way to consume a topic. It travels to the contender's JVM, so a lambda may capture only serializable values. */
@FunctionalInterface
public interface Driver extends Serializable {
    /** Begins to call the work for each message, on threads of its own. Closing the result stops cleanly. */
    AutoCloseable start(Source source, Work work) throws Exception;

    /** The handler, which is the same for every contender. */
    @FunctionalInterface
    interface Work {
        void handle(byte[] value) throws InterruptedException;
    }

    /** What to read, and as which group. */
    record Source(String kafka, String topic, String group) implements Serializable {
        public static Source newGroup(String kafka, String topic) {
            return new Source(kafka, topic, "group-" + UUID.randomUUID());
        }
    }
}
