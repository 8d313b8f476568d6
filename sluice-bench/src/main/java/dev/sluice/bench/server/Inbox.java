package dev.sluice.bench.server;

import dev.sluice.bench.library.Progress;
import dev.sluice.bench.library.Tally;
import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;

/** What a client has received and acked, and the first thing that went wrong. */
final class Inbox {
    private final Tally tally;
    private final LongAdder acked = new LongAdder();
    private final AtomicReference<Throwable> failure = new AtomicReference<>();

    Inbox(int messages, boolean ordered) {
        tally = Tally.inMemory(messages, ordered);
    }

    static void awaitFirstAcks(List<Inbox> inboxes) throws InterruptedException {
        for (Inbox inbox : inboxes) {
            inbox.check();
            Progress.awaitFirst(inbox::acked);
        }
    }

    void receive(byte[] value) {
        tally.begin(value);
        tally.finish(value);
    }

    void addAcked(int messages) {
        acked.add(messages);
    }

    long acked() {
        return acked.sum();
    }

    long received() {
        return tally.count();
    }

    void fail(Throwable cause) {
        failure.compareAndSet(null, cause);
    }

    /** Hears a call's replies, and fails this inbox if the call does. */
    <T> StreamObserver<T> observer(Consumer<T> onReply) {
        return new StreamObserver<>() {
            @Override
            public void onNext(T reply) {
                onReply.accept(reply);
            }

            @Override
            public void onError(Throwable cause) {
                fail(cause);
            }

            @Override
            public void onCompleted() {}
        };
    }

    void awaitExactly(long messages) throws InterruptedException {
        tally.awaitExactly(messages);
        check();
    }

    /** Call it before hanging up, which fails the open calls. */
    void check() {
        Throwable cause = failure.get();
        if (cause != null) {
            throw new IllegalStateException("a call failed: " + cause, cause);
        }
        tally.requireOrderAndNoRepeats();
    }
}
