package dev.sluice.internal.dispatch;

import dev.sluice.Batch;
import dev.sluice.BatchHandler;
import dev.sluice.BatchInterceptor;
import dev.sluice.Message;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.LaneEntry;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes jobs whose calls have many messages. A call that throws is tried again in halves, until the bad message is alone. */
public final class BatchJobs<K, V> extends JobFactory {
    /** After this many new messages have failed in a row, the rest of a batch goes back, since the fault may be an outage. */
    private static final int MAX_FAILURES_IN_A_ROW = 4;

    private final List<InterceptorChain.Link<Batch<K, V>>> interceptors = new ArrayList<>();
    private final int maxMessages;
    private final long maxBytes;
    private final long longestWait;
    private final BatchHandler<K, V> handler;
    private final List<LaneEntry> taken = new ArrayList<>();

    @SuppressWarnings("unchecked") // The interceptors were given to a subscription with these type arguments.
    public BatchJobs(
            DispatchContext context, int maxMessages, long maxBytes, long longestWait, BatchHandler<K, V> handler) {
        super(context, maxMessages, false);
        this.maxMessages = maxMessages;
        this.maxBytes = maxBytes;
        this.longestWait = longestWait;
        this.handler = handler;
        context.settings.interceptors.forEach(
                each -> interceptors.add(((BatchInterceptor<K, V>) each)::interceptBatch));
    }

    @Override
    void setConcurrency(int calls) {
        flow.setMaxMessages(context.settings.outstandingFor(calls, maxMessages));
    }

    /** A batch is formed as late as possible, because it is then fuller. */
    @Override
    int maxPrefetch() {
        return 0;
    }

    @Override
    @Nullable
    Job lease(Engine engine, boolean ahead) {
        if (engine.isBatchDue(flow, maxMessages, maxBytes, longestWait)) {
            engine.takeRuns(flow, maxMessages, maxBytes, true, taken);
        }
        if (taken.isEmpty()) {
            return null;
        }
        BatchJob job = new BatchJob(taken);
        taken.forEach(entry -> engine.beginCall(entry, job));
        taken.clear();
        return job;
    }

    /** A message of a batch, and what has come of it so far. */
    private static final class Item<K, V> extends LeasedMessage<K, V> {
        /** The message before it in the batch, if that has the same key. */
        final @Nullable Item<K, V> earlier;

        boolean done;

        /** It failed, may no longer be delivered, or must wait for such a message of its key. */
        boolean blocked;

        volatile @Nullable FailureAction action;

        /** The size of the call that deferred it together with others, or zero. */
        int deferredAmong;

        Item(LaneEntry entry, @Nullable Item<K, V> before) {
            super(entry);
            boolean sameKey =
                    before != null && before.entry.hash == entry.hash && before.entry.partition() == entry.partition();
            earlier = sameKey ? before : null;
        }

        /** It must be asked in the order of the batch. */
        boolean isBlocked(long now) {
            blocked |= action != null
                    || (earlier != null && earlier.blocked)
                    || (!done && !entry.partition().mayBeginCall(now));
            return blocked;
        }
    }

    private final class BatchJob extends Job {
        private final List<Item<K, V>> items;
        private List<Item<K, V>> firstCall = List.of();
        private int failuresInARow;

        BatchJob(List<LaneEntry> entries) {
            items = new ArrayList<>(entries.size());
            Item<K, V> item = null;
            for (LaneEntry entry : entries) {
                item = new Item<>(entry, item);
                item.belongTo(this);
                items.add(item);
            }
        }

        @Override
        LaneEntry firstEntry() {
            return items.get(0).entry;
        }

        @Override
        int messages() {
            return items.size();
        }

        @Override
        boolean prepare(long now) {
            for (Item<K, V> item : items) {
                item.blocked = item.isBlocked(now) || shouldStop();
                try {
                    if (!item.blocked) {
                        item.done = !context.decode(item);
                        failuresInARow = 0;
                    }
                } catch (Throwable e) {
                    fail(item, e);
                }
            }
            failuresInARow = 0;
            firstCall = deliverable(items);
            return !firstCall.isEmpty();
        }

        private boolean shouldStop() {
            return failuresInARow >= MAX_FAILURES_IN_A_ROW || (context.inOutage && items.size() > 1);
        }

        private void fail(Item<K, V> item, Throwable cause) {
            FailureAction action = wasInterrupted() ? null : context.failed(item, cause);
            item.action = action;
            failuresInARow += action instanceof FailureAction.Failed && item.attempt() == 1 ? 1 : 0;
        }

        private List<Item<K, V>> deliverable(List<Item<K, V>> part) {
            long now = context.lock.now();
            List<Item<K, V>> shown = new ArrayList<>(part.size());
            for (Item<K, V> item : part) {
                if (!item.isBlocked(now) && !item.done) {
                    shown.add(item);
                }
            }
            return wasInterrupted() || shouldStop() ? List.of() : shown;
        }

        @Override
        void call() {
            attempt(items, firstCall);
        }

        private void attempt(List<Item<K, V>> part, List<Item<K, V>> shown) {
            if (shown.isEmpty()) {
                return;
            }
            try {
                Batch<K, V> batch = new HandlerBatch(shown);
                calledAt = limitsKeys ? context.lock.now() : 0;
                new InterceptorChain<>(interceptors, 0, batch, () -> handler.handle(batch)).run();
                shown.forEach(item -> item.done = true);
                failuresInARow = 0;
            } catch (Throwable e) {
                if (FailureAction.of(e, List.of()) instanceof FailureAction.Deferred deferred) {
                    for (Item<K, V> item : shown) {
                        item.action = deferred;
                        item.deferredAmong = shown.size();
                    }
                } else if (shown.size() > 1) {
                    int middle = part.size() / 2;
                    for (List<Item<K, V>> half : List.of(part.subList(0, middle), part.subList(middle, part.size()))) {
                        attempt(half, deliverable(half));
                    }
                } else {
                    fail(shown.get(0), e);
                }
            }
            long now = context.lock.now();
            part.forEach(item -> item.isBlocked(now));
        }

        @Override
        void settle(Engine engine) {
            for (Item<K, V> item : items) {
                FailureAction action = item.action;
                if (action != null) {
                    if (action.apply(engine, item) && item.deferredAmong > 0) {
                        // One message may have caused the deferral, so the batch comes again in halves.
                        engine.limitBatch(item.entry, (item.deferredAmong + 1) / 2);
                    }
                } else if (item.done) {
                    engine.ack(item.entry, item.token);
                } else if (hasStarted()) {
                    engine.giveBack(item.entry, item.token);
                } else {
                    engine.cancel(item.entry, item.token);
                }
            }
            items.forEach(item -> engine.endCall(item.entry, this));
        }
    }

    private final class HandlerBatch implements Batch<K, V> {
        private final List<Message<K, V>> messages;

        HandlerBatch(List<Item<K, V>> items) {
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
            item.action = context.failed(item, cause);
        }
    }
}
