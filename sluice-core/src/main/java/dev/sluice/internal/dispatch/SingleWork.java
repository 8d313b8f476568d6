package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.Entry;
import dev.sluice.internal.engine.Leases;
import org.jspecify.annotations.Nullable;

/** Work whose calls have one message each. */
abstract class SingleWork<K, V> extends Work {
    SingleWork(Desk desk, boolean settledByHandle) {
        super(desk, 1, settledByHandle);
    }

    abstract Single jobFor(Entry entry);

    @Override
    final @Nullable Job take() {
        Entry entry = desk.leases.take(taker);
        if (entry == null) {
            return null;
        }
        Single job = jobFor(entry);
        desk.leases.beginCall(entry, job);
        return job;
    }

    /** Decodes, calls, and acks unless either threw. */
    abstract class Single extends Job {
        final Received<K, V> message;

        @Nullable
        String error;

        Single(Received<K, V> message) {
            this.message = message;
            message.job = this;
        }

        abstract void call() throws Exception;

        @Override
        final void run() {
            try {
                if (desk.decode(message)) {
                    call();
                }
            } catch (Throwable e) {
                error = desk.describe(message, e);
            }
        }

        @Override
        void finish() {
            if (error == null) {
                succeed();
            } else {
                desk.leases.nack(message.entry, message.token, error, Leases.BACKOFF);
            }
            desk.leases.endCall(message.entry, this);
        }

        void succeed() {
            desk.leases.ack(message.entry, message.token);
        }
    }
}
