package dev.sluice.internal.engine;

/** Application code that is running for a key. The key's next message waits for it, whatever becomes of the lease. */
public interface Call {
    /** Asks the code to stop. It must neither block nor call the engine. */
    void interrupt();
}
