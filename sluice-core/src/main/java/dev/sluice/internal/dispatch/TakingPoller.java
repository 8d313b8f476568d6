package dev.sluice.internal.dispatch;

import static dev.sluice.internal.config.Checks.atLeast;

import dev.sluice.Delivery;
import dev.sluice.Poller;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.dispatch.Polls.Poll;
import dev.sluice.internal.engine.Taker;
import dev.sluice.internal.hub.Hub;
import dev.sluice.internal.hub.Problems;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.WakeupException;

/** A poller: one taker, whose polls queue up with every other's. */
public final class TakingPoller<K, V> implements Poller<K, V> {
    private final Polls<K, V> polls;
    private final Desk desk;
    private final Hub hub;
    private final Taker taker;
    private final int maxPollRecords;
    private boolean wakeNext;
    private boolean closed;

    public TakingPoller(Polls<K, V> polls, Taker taker, int maxPollRecords) {
        this.polls = polls;
        this.taker = taker;
        this.maxPollRecords = maxPollRecords;
        desk = polls.desk;
        hub = desk.hub;
    }

    @Override
    public List<Delivery<K, V>> poll(Duration timeout) {
        long deadline = hub.now() + Checks.nanos("timeout", timeout);
        while (true) {
            List<Handle<K, V>> handles = await(enqueue(maxPollRecords, Long.MAX_VALUE), deadline - hub.now());
            List<Delivery<K, V>> decoded = decode(handles);
            if (!decoded.isEmpty() || hub.now() >= deadline) {
                return decoded;
            }
        }
    }

    private Poll<K, V> enqueue(int maxMessages, long maxBytes) {
        Poll<K, V> poll = new Poll<>(taker, maxMessages, maxBytes);
        hub.run(() -> {
            if (wakeNext || closed) {
                wakeNext = false;
                polls.refuse(poll, new WakeupException());
            } else {
                polls.add(poll);
            }
        });
        return poll;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Giving back cannot fail.
    private List<Handle<K, V>> await(Poll<K, V> poll, long nanos) {
        try {
            return poll.answer.get(nanos, TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            return hub.get(() -> polls.withdraw(poll)) ? List.of() : await(poll, Long.MAX_VALUE);
        } catch (InterruptedException e) {
            hub.run(() -> polls.withdraw(poll));
            poll.answer.thenAccept(this::giveBack);
            throw new InterruptException(e);
        } catch (ExecutionException e) {
            throw (RuntimeException) Problems.unwrap(e);
        }
    }

    @Override
    public CompletableFuture<List<Delivery<K, V>>> pollAsync(int maxMessages, long maxBytes) {
        CompletableFuture<List<Delivery<K, V>>> result = new CompletableFuture<>();
        pollInto(result, atLeast("maxMessages", maxMessages, 1), atLeast("maxBytes", maxBytes, 1));
        return result;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Every outcome goes to the result.
    private void pollInto(CompletableFuture<List<Delivery<K, V>>> result, int maxMessages, long maxBytes) {
        Poll<K, V> poll = enqueue(maxMessages, maxBytes);
        result.whenComplete((messages, failure) -> {
            if (!poll.answer.isDone()) {
                hub.run(() -> polls.withdraw(poll));
            }
        });
        hub.threads.whenComplete(poll.answer, failure -> {
            if (failure != null) {
                result.completeExceptionally(failure);
                return;
            }
            Runnable answer = () -> answer(result, poll.answer.join(), () -> pollInto(result, maxMessages, maxBytes));
            // This is whichever thread left the lock, and an application's deserializer may block.
            if (desk.runsForeignCode()) {
                hub.threads.errand(answer);
            } else {
                answer.run();
            }
        });
    }

    private void answer(CompletableFuture<List<Delivery<K, V>>> result, List<Handle<K, V>> handles, Runnable again) {
        try {
            List<Delivery<K, V>> decoded = decode(handles);
            if (decoded.isEmpty()) {
                hub.threads.errand(again);
            } else if (!result.complete(decoded)) {
                giveBack(handles);
            }
        } catch (InterruptException e) {
            result.completeExceptionally(e);
        } catch (Error e) {
            result.completeExceptionally(e);
            throw e;
        }
    }

    /** A message that does not decode is nacked here, which recalls the rest of its run. */
    private List<Delivery<K, V>> decode(List<Handle<K, V>> handles) {
        List<Delivery<K, V>> decoded = new ArrayList<>(handles.size());
        boolean anyFailed = false;
        for (Handle<K, V> handle : handles) {
            try {
                if (anyFailed && handle.isStale()) {
                    continue;
                }
                if (desk.decode(handle)) {
                    decoded.add(handle);
                } else {
                    handle.ack();
                }
            } catch (InterruptedException e) {
                giveBack(handles);
                throw new InterruptException(e);
            } catch (Throwable e) {
                handle.nack(e);
                anyFailed = true;
            }
        }
        return decoded;
    }

    private void giveBack(List<Handle<K, V>> handles) {
        hub.run(() -> handles.forEach(handle -> desk.leases.giveBack(handle.entry, handle.token)));
    }

    @Override
    public void wakeup() {
        hub.run(() -> wakeNext = !polls.wake(taker));
    }

    @Override
    public void lease(Duration lease) {
        long nanos = Checks.positive("lease", lease).toNanos();
        hub.run(() -> taker.leaseNanos = nanos);
    }

    @Override
    public void close() {
        hub.run(() -> {
            closed = true;
            polls.wake(taker);
        });
    }
}
