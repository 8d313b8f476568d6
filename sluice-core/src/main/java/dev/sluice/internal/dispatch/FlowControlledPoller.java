package dev.sluice.internal.dispatch;

import static dev.sluice.internal.config.Checks.atLeast;

import dev.sluice.Delivery;
import dev.sluice.Poller;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.dispatch.PollDispatcher.Poll;
import dev.sluice.internal.engine.FlowControl;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.spi.ResizablePoller;
import dev.sluice.spi.Throwables;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.WakeupException;

/** A poller with its own flow control. Its polls wait in one queue with those of all other pollers. */
public final class FlowControlledPoller<K, V> implements Poller<K, V>, ResizablePoller {
    private final PollDispatcher<K, V> polls;
    private final DispatchContext context;
    private final EngineLock lock;
    private final FlowControl flow;
    private final int maxPollRecords;
    private boolean wakeNext;
    private boolean closed;

    public FlowControlledPoller(PollDispatcher<K, V> polls, FlowControl flow, int maxPollRecords) {
        this.polls = polls;
        this.flow = flow;
        this.maxPollRecords = maxPollRecords;
        context = polls.context;
        lock = context.lock;
    }

    @Override
    public List<Delivery<K, V>> poll(Duration timeout) {
        long deadline = lock.now() + Checks.nanos("timeout", timeout);
        while (true) {
            List<DeliveryHandle<K, V>> handles = await(enqueue(maxPollRecords, Long.MAX_VALUE), deadline - lock.now());
            List<Delivery<K, V>> decoded = decode(handles);
            if (!decoded.isEmpty() || lock.now() >= deadline) {
                return decoded;
            }
        }
    }

    private Poll<K, V> enqueue(int maxMessages, long maxBytes) {
        Poll<K, V> poll = new Poll<>(flow, maxMessages, maxBytes);
        lock.run(engine -> {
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
    private List<DeliveryHandle<K, V>> await(Poll<K, V> poll, long nanos) {
        try {
            return poll.answer.get(nanos, TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            return lock.call(engine -> polls.withdraw(poll)) ? List.of() : await(poll, Long.MAX_VALUE);
        } catch (InterruptedException e) {
            lock.run(engine -> polls.withdraw(poll));
            poll.answer.thenAccept(this::giveBack);
            throw new InterruptException(e);
        } catch (ExecutionException e) {
            throw (RuntimeException) Throwables.unwrap(e);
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
                lock.run(engine -> polls.withdraw(poll));
            }
        });
        lock.scheduler.whenComplete(poll.answer, failure -> {
            if (failure != null) {
                result.completeExceptionally(failure);
                return;
            }
            Runnable answer = () -> answer(result, poll.answer.join(), () -> pollInto(result, maxMessages, maxBytes));
            // This runs on whichever thread left the lock, and an application's deserializer may block.
            if (context.hasCustomDeserializer) {
                lock.scheduler.callback(answer);
            } else {
                answer.run();
            }
        });
    }

    private void answer(
            CompletableFuture<List<Delivery<K, V>>> result, List<DeliveryHandle<K, V>> handles, Runnable again) {
        try {
            List<Delivery<K, V>> decoded = decode(handles);
            if (decoded.isEmpty()) {
                lock.scheduler.callback(again);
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
    private List<Delivery<K, V>> decode(List<DeliveryHandle<K, V>> handles) {
        List<Delivery<K, V>> decoded = new ArrayList<>(handles.size());
        boolean anyFailed = false;
        for (DeliveryHandle<K, V> handle : handles) {
            try {
                if (anyFailed && handle.isStale()) {
                    continue;
                }
                if (anyFailed && context.inOutage) {
                    handle.release();
                } else if (context.decode(handle)) {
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

    private void giveBack(List<DeliveryHandle<K, V>> handles) {
        lock.run(engine -> handles.forEach(handle -> engine.giveBack(handle.entry, handle.token)));
    }

    @Override
    public void wakeup() {
        lock.run(engine -> wakeNext = !polls.wake(flow));
    }

    @Override
    public void lease(Duration lease) {
        long nanos = Checks.positive("lease", lease).toNanos();
        lock.run(engine -> flow.setLease(nanos));
    }

    @Override
    public void resize(int maxMessages, long maxBytes, int perKey) {
        lock.run(engine -> flow.resize(maxMessages, maxBytes, perKey));
    }

    @Override
    public void close() {
        lock.run(engine -> {
            closed = true;
            polls.wake(flow);
        });
    }
}
