package dev.sluice.server.fetch;

import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.memory.MemoryBudget.Reservation;
import dev.sluice.spi.LogSource;
import dev.sluice.spi.ReadBudget;
import java.util.Map;

/** Charges one subscriber's fetches and messages to the server's budget. */
public final class SubscriberMemory implements ReadBudget {
    /** Push and export work on about this many bytes of messages at a time. */
    private static final long WORKED_ON_BYTES = 16 << 20;

    private static final long MOST_POLL_BYTES = 512 << 10;

    private final MemoryBudget budget;
    private final Reservation messages;
    private final int copies;
    private int openSources;
    private volatile boolean used;
    private final SharedFetcher fetcher;
    private volatile long pollBytes = MOST_POLL_BYTES;

    /** @param copies how many times over the messages being delivered are copied outside any call, as into a push's body */
    public SubscriberMemory(MemoryBudget budget, SharedFetcher fetcher, int copies) {
        this.fetcher = fetcher;
        this.budget = budget;
        this.copies = copies;
        messages = budget.open(MemoryBudget.Use.MESSAGES);
    }

    @Override
    public LogSource open(Map<String, Object> consumerProperties, Runnable onMetadata) {
        FetchMemory memory = new FetchMemory(budget, messages.openBeside(), this::withCopies);
        LogSource source = new BudgetedSource(consumerProperties, memory, onMetadata, () -> countSources(-1));
        countSources(1);
        return source;
    }

    @Override
    public LogSource openShared() {
        countSources(1);
        return new SharedSource(fetcher, this, messages.openBeside(), () -> countSources(-1));
    }

    /** A poll may overshoot the read-ahead, so it takes only a part of that, or one record. */
    public void readAhead(long bytes) {
        pollBytes = Math.max(1, Math.min(MOST_POLL_BYTES, bytes / 4));
    }

    /** Says whether the subscriber has held a message since the last call. */
    public boolean wasUsed() {
        boolean since = used || messages.bytes() > 0;
        if (used) {
            used = false;
        }
        return since;
    }

    long pollBytes() {
        return pollBytes;
    }

    @Override
    public synchronized void hold(long bytes) {
        used = used || bytes > 0;
        messages.resize(openSources == 0 ? 0 : withCopies(bytes));
    }

    /** A subscriber closes its sources as it stops, however it stops, so that is when its messages are freed. */
    private synchronized void countSources(int change) {
        openSources += change;
        if (openSources == 0) {
            messages.resize(0);
        }
    }

    @Override
    public boolean isShort() {
        return budget.isShort();
    }

    long withCopies(long bytes) {
        return bytes + copies * Math.min(bytes, WORKED_ON_BYTES);
    }
}
