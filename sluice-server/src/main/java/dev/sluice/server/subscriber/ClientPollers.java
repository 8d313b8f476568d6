package dev.sluice.server.subscriber;

import dev.sluice.Delivery;
import dev.sluice.Poller;
import dev.sluice.PollingSubscriber;
import dev.sluice.spi.ResizablePoller;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** The pollers through which clients take one subscriber's messages. Their limits follow its share of the memory. Thread-safe. */
public final class ClientPollers {
    /** A key's batch takes at most this part of a client's flow control, so that a stuck key leaves room for the others. */
    private static final int KEY_SHARE = 10;

    private final PollingSubscriber<byte[], byte[]> subscriber;
    private final Poller<byte[], byte[]> pulls;
    private final Map<Poller<byte[], byte[]>, FlowControl> streams = new ConcurrentHashMap<>();
    private volatile MemoryShare share;

    /** The limits that a stream's client asked for. */
    private record FlowControl(int messages, long bytes) {}

    ClientPollers(
            PollingSubscriber<byte[], byte[]> subscriber, Duration lease, boolean exactlyOnce, MemoryShare share) {
        this.subscriber = subscriber;
        this.share = share;
        pulls = subscriber.newPoller(
                Integer.MAX_VALUE, Long.MAX_VALUE, lease, exactlyOnce ? 1 : MemoryShare.MAX_RESPONSE_MESSAGES);
    }

    /** Returns the poller that all Pull calls share. */
    public Poller<byte[], byte[]> pulls() {
        return pulls;
    }

    public Poller<byte[], byte[]> openStream(int maxMessages, long maxBytes, Duration lease) {
        Poller<byte[], byte[]> poller = subscriber.newPoller(1, 1, lease, 1);
        FlowControl asked = new FlowControl(maxMessages, maxBytes);
        streams.put(poller, asked);
        resize(poller, asked);
        return poller;
    }

    public void closeStream(Poller<byte[], byte[]> poller) {
        streams.remove(poller);
        poller.close();
    }

    /** Asks one of these pollers for as much as one response may hold, or for fewer messages. */
    public CompletableFuture<List<Delivery<byte[], byte[]>>> poll(Poller<byte[], byte[]> poller, int maxMessages) {
        MemoryShare now = share;
        int most = poller.equals(pulls) ? now.responseMessages() : now.streamResponseMessages();
        return poller.pollAsync(Math.min(maxMessages, most), now.responseBytes());
    }

    MemoryShare share() {
        return share;
    }

    void follow(MemoryShare latest) {
        share = latest;
        streams.forEach(this::resize);
    }

    private synchronized void resize(Poller<byte[], byte[]> poller, FlowControl asked) {
        int messages = Math.min(asked.messages(), share.streamMessages());
        int perKey = Math.max(1, Math.min(messages / KEY_SHARE, MemoryShare.MAX_RESPONSE_MESSAGES));
        ((ResizablePoller) poller).resize(messages, Math.min(asked.bytes(), share.streamBytes()), perKey);
    }
}
