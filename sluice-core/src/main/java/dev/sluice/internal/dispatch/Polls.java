package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Taker;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.WakeupException;

/** The polls that wait for messages, served in the order in which they came, and silent takers' last. Every method needs the lock. */
public final class Polls<K, V> implements Dispatcher {
    /** One waiting poll. Whoever takes it out of the queue completes it. */
    static final class Poll<K, V> {
        final Taker taker;
        final int maxMessages;
        final long maxBytes;
        final CompletableFuture<List<Handle<K, V>>> answer = new CompletableFuture<>();

        Poll(Taker taker, int maxMessages, long maxBytes) {
            this.taker = taker;
            this.maxMessages = maxMessages;
            this.maxBytes = maxBytes;
        }
    }

    final Desk desk;
    private final Supplier<RuntimeException> closing;
    private final Set<Poll<K, V>> waiting = new LinkedHashSet<>();
    private final List<Entry> taken = new ArrayList<>();
    private boolean closed;

    /** The supplier gives what a poll throws once the subscriber is closing. */
    public Polls(Desk desk, Supplier<RuntimeException> closing) {
        this.desk = desk;
        this.closing = closing;
    }

    void add(Poll<K, V> poll) {
        if (closed) {
            refuse(poll, closing.get());
        } else {
            waiting.add(poll);
        }
    }

    /** Returns false if it has been answered already, or is about to be. */
    boolean withdraw(Poll<K, V> poll) {
        return waiting.remove(poll);
    }

    /** Returns whether the taker had a poll waiting. */
    boolean wake(Taker taker) {
        List<Poll<K, V>> woken =
                waiting.stream().filter(poll -> poll.taker == taker).toList();
        for (Poll<K, V> poll : woken) {
            waiting.remove(poll);
            refuse(poll, new WakeupException());
        }
        return !woken.isEmpty();
    }

    void refuse(Poll<K, V> poll, RuntimeException why) {
        desk.hub.later(() -> poll.answer.completeExceptionally(why));
    }

    @Override
    public void dispatch() {
        if (waiting.isEmpty()) {
            return;
        }
        boolean anySilent = false;
        for (Iterator<Poll<K, V>> polls = waiting.iterator(); polls.hasNext() && desk.leases.mayHaveWork(); ) {
            Poll<K, V> poll = polls.next();
            if (poll.taker.isSilent()) {
                anySilent = true;
                continue;
            }
            desk.leases.noteActive(poll.taker);
            if (serve(poll, poll.maxMessages)) {
                polls.remove();
            }
        }
        if (anySilent) {
            serveSilent();
        }
    }

    private void serveSilent() {
        for (Iterator<Poll<K, V>> polls = waiting.iterator(); polls.hasNext() && desk.leases.mayHaveWork(); ) {
            Poll<K, V> poll = polls.next();
            int allowed = poll.taker.isSilent() ? desk.leases.allowanceWhileSilent(poll.taker) : 0;
            if (allowed > 0 && serve(poll, Math.min(allowed, poll.maxMessages))) {
                polls.remove();
            }
        }
    }

    /** Returns whether there was anything to answer the poll with. */
    private boolean serve(Poll<K, V> poll, int maxMessages) {
        desk.hub.engine.runs.take(poll.taker, maxMessages, poll.maxBytes, false, taken);
        if (taken.isEmpty()) {
            return false;
        }
        List<Handle<K, V>> handles = new ArrayList<>(taken.size());
        for (Entry entry : taken) {
            handles.add(new Handle<>(entry, desk));
        }
        taken.clear();
        desk.hub.later(() -> poll.answer.complete(handles));
        return true;
    }

    @Override
    public void concurrency(int calls) {
        throw new IllegalStateException("concurrency: a polling subscriber runs no handler, so poll from more threads");
    }

    @Override
    public void close() {
        closed = true;
        waiting.forEach(poll -> refuse(poll, closing.get()));
        waiting.clear();
    }
}
