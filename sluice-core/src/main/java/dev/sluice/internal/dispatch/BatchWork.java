package dev.sluice.internal.dispatch;

import dev.sluice.Batch;
import dev.sluice.BatchHandler;
import dev.sluice.Message;
import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Leases;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Calls with many messages. A call that throws is tried again in halves until the bad message stands alone. */
public final class BatchWork<K, V> extends Work {
    private final int maxMessages;
    private final long maxBytes;
    private final long longestWait;
    private final BatchHandler<K, V> handler;
    private final List<Entry> taken = new ArrayList<>();

    public BatchWork(Desk desk, int maxMessages, long maxBytes, long longestWait, BatchHandler<K, V> handler) {
        super(desk, maxMessages, false);
        this.maxMessages = maxMessages;
        this.maxBytes = maxBytes;
        this.longestWait = longestWait;
        this.handler = handler;
    }

    @Override
    int outstandingFor(int calls) {
        return desk.settings.outstandingFor(calls, maxMessages);
    }

    @Override
    boolean isReady() {
        return desk.hub.engine.runs.isBatchDue(taker, maxMessages, maxBytes, longestWait);
    }

    @Override
    int jobsReady() {
        return 1;
    }

    @Override
    @Nullable
    Job take() {
        if (!isReady()) {
            return null;
        }
        desk.hub.engine.runs.take(taker, maxMessages, maxBytes, true, taken);
        if (taken.isEmpty()) {
            return null;
        }
        Bisection job = new Bisection(taken);
        taken.clear();
        return job;
    }

    /** A message of a batch, and what has come of it so far. */
    private static final class Item<K, V> extends Received<K, V> {
        /** The message before it in the batch, if that has the same key. */
        final @Nullable Item<K, V> earlier;

        boolean done;

        /** It failed, or must wait for one of its key that did. */
        boolean blocked;

        volatile @Nullable String error;

        Item(Entry entry, @Nullable Item<K, V> before) {
            super(entry);
            boolean sameKey =
                    before != null && before.entry.hash == entry.hash && before.entry.partition() == entry.partition();
            earlier = sameKey ? before : null;
        }

        /** Ask in the batch's order. */
        boolean isBlocked() {
            blocked |= error != null || (earlier != null && earlier.blocked);
            return blocked;
        }
    }

    private final class Bisection extends Job {
        private final List<Item<K, V>> items;

        Bisection(List<Entry> entries) {
            items = new ArrayList<>(entries.size());
            Item<K, V> item = null;
            for (Entry entry : entries) {
                item = new Item<>(entry, item);
                item.job = this;
                items.add(item);
                desk.leases.beginCall(entry, this);
            }
        }

        @Override
        int messages() {
            return items.size();
        }

        @Override
        void run() {
            for (Item<K, V> item : items) {
                try {
                    item.done = !desk.decode(item);
                } catch (Throwable e) {
                    item.error = wasInterrupted() ? null : desk.describe(item, e);
                }
            }
            attempt(items);
        }

        private void attempt(List<Item<K, V>> part) {
            List<Item<K, V>> shown = new ArrayList<>(part.size());
            for (Item<K, V> item : part) {
                if (!item.isBlocked() && !item.done) {
                    shown.add(item);
                }
            }
            if (shown.isEmpty() || wasInterrupted()) {
                return;
            }
            try {
                handler.handle(new Shown(shown));
                shown.forEach(item -> item.done = true);
            } catch (Throwable e) {
                if (shown.size() > 1) {
                    attempt(part.subList(0, part.size() / 2));
                    attempt(part.subList(part.size() / 2, part.size()));
                } else if (!wasInterrupted()) {
                    shown.get(0).error = desk.describe(shown.get(0), e);
                }
            }
            part.forEach(Item::isBlocked);
        }

        @Override
        void finish() {
            for (Item<K, V> item : items) {
                String error = item.error;
                if (error != null) {
                    desk.leases.nack(item.entry, item.token, error, Leases.BACKOFF);
                } else if (item.done) {
                    desk.leases.ack(item.entry, item.token);
                } else {
                    desk.leases.giveBack(item.entry, item.token);
                }
            }
            items.forEach(item -> desk.leases.endCall(item.entry, this));
        }
    }

    private final class Shown implements Batch<K, V> {
        private final List<Message<K, V>> messages;

        Shown(List<Item<K, V>> items) {
            messages = Collections.unmodifiableList(items);
        }

        @Override
        public List<Message<K, V>> messages() {
            return messages;
        }

        @Override
        public void fail(Message<K, V> message, Throwable cause) {
            if (!(message instanceof Item<K, V> item)) {
                throw new IllegalArgumentException(message + " is not from a batch");
            }
            item.error = desk.describe(item, cause);
        }
    }
}
