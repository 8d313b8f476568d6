package dev.sluice.spi;

/** Every {@link dev.sluice.Poller} that {@code newPoller} makes implements this. Thread-safe. */
public interface ResizablePoller {
    /** Changes the limits that it was made with. What it holds beyond the new ones stays leased. */
    void resize(int maxMessages, long maxBytes, int perKey);
}
