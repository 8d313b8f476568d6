package dev.sluice.internal.runtime;

import dev.sluice.internal.engine.Engine;

/** One way of getting messages to the application. It takes part in every step of the engine, so it must be quick. */
public interface Dispatcher {
    /** Tells the engine what has finished since the last step, so that the step sees every ack. */
    default void beforeStep(Engine engine) {}

    /** Hands out what the step has made ready. */
    void afterStep(Engine engine);

    void setConcurrency(Engine engine, int calls);

    /** Hands out nothing more. It may be called again. */
    void close(Engine engine);
}
