package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.FlowControl;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.runtime.Dispatcher;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.WakeupException;

/** Answers the polls that wait for messages, in the order in which they came and those of silent receivers last. */
public final class PollDispatcher<K, V> implements Dispatcher {
    /** One waiting poll. Whoever takes it out of the queue completes it. */
    static final class Poll<K, V> {
        final FlowControl flow;
        final int maxMessages;
        final long maxBytes;
        final CompletableFuture<List<DeliveryHandle<K, V>>> answer = new CompletableFuture<>();

        Poll(FlowControl flow, int maxMessages, long maxBytes) {
            this.flow = flow;
            this.maxMessages = maxMessages;
            this.maxBytes = maxBytes;
        }
    }

    final DispatchContext context;

    // These need the lock, as do all methods.
    private final Supplier<RuntimeException> closing;
    private final Set<Poll<K, V>> waiting = new LinkedHashSet<>();
    private final List<LaneEntry> taken = new ArrayList<>();
    private boolean closed;

    /** The supplier gives what a poll throws once the subscriber is closing. */
    public PollDispatcher(DispatchContext context, Supplier<RuntimeException> closing) {
        this.context = context;
        this.closing = closing;
    }

    void add(Poll<K, V> poll) {
        if (closed) {
            refuse(poll, closing.get());
        } else {
            waiting.add(poll);
        }
    }

    /** Returns false if the poll has been answered already, or is about to be. */
    boolean withdraw(Poll<K, V> poll) {
        return waiting.remove(poll);
    }

    /** Ends a receiver's polls as a wake-up does. Returns whether it had any. */
    boolean wake(FlowControl flow) {
        List<Poll<K, V>> woken =
                waiting.stream().filter(poll -> poll.flow == flow).toList();
        for (Poll<K, V> poll : woken) {
            waiting.remove(poll);
            refuse(poll, new WakeupException());
        }
        return !woken.isEmpty();
    }

    void refuse(Poll<K, V> poll, RuntimeException why) {
        context.lock.later(() -> poll.answer.completeExceptionally(why));
    }

    @Override
    public void afterStep(Engine engine) {
        context.noticeOutage(engine);
        if (!waiting.isEmpty() && serve(engine, false)) {
            serve(engine, true);
        }
    }

    /** Serves the polls of the silent receivers, or of the others. Returns whether it passed over any. */
    private boolean serve(Engine engine, boolean silent) {
        boolean passedOver = false;
        for (Iterator<Poll<K, V>> polls = waiting.iterator(); polls.hasNext() && engine.mayHaveWork(); ) {
            Poll<K, V> poll = polls.next();
            // A probe keeps its place in the queue, or receivers that always have room would never leave it a message.
            boolean probe = !silent && engine.isProbeDue(poll.flow);
            if (poll.flow.isSilent() != silent && !probe) {
                passedOver = true;
                continue;
            }
            engine.takeRuns(poll.flow, probe ? 1 : poll.maxMessages, poll.maxBytes, false, taken);
            if (!taken.isEmpty()) {
                polls.remove();
                answer(poll);
            }
        }
        return passedOver;
    }

    private void answer(Poll<K, V> poll) {
        List<DeliveryHandle<K, V>> handles = new ArrayList<>(taken.size());
        taken.forEach(entry -> handles.add(new DeliveryHandle<>(entry, context)));
        taken.clear();
        context.lock.later(() -> poll.answer.complete(handles));
    }

    @Override
    public void setConcurrency(Engine engine, int calls) {
        throw new IllegalStateException("concurrency: a polling subscriber runs no handler, so poll from more threads");
    }

    @Override
    public void close(Engine engine) {
        closed = true;
        waiting.forEach(poll -> refuse(poll, closing.get()));
        waiting.clear();
    }
}
