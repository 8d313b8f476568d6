package dev.sluice.spi;

import java.util.Map;

/** One subscriber's access to a memory budget that many share. Thread-safe. Only {@link #open} may block. */
public interface ReadBudget {
    /**
     * Opens a source that reads only what the budget has room for. The records of a poll stay charged until the source is
     * next called, by which time {@link #hold} has counted them.
     *
     * @param onMetadata to be run at each update of the cluster's metadata
     */
    LogSource open(Map<String, Object> consumerProperties, Runnable onMetadata);

    /** Opens a source that shares its fetches with other subscribers, for one that runs in a {@link SharedRuntime}. */
    LogSource openShared();

    /** Reports the heap that the subscriber's messages take now, whether they wait or are leased. */
    void hold(long bytes);

    /**
     * Whether other subscribers wait for memory. A subscriber then drops the waiting messages that exceed its
     * read-ahead.
     */
    boolean isShort();
}
