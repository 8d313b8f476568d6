package dev.sluice.internal.dispatch;

import dev.sluice.Interceptor;
import dev.sluice.Message;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.engine.OwnedPartition;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes jobs whose calls have one message each. */
abstract class SingleMessageJobs<K, V> extends JobFactory {
    private final List<InterceptorChain.Link<Message<K, V>>> interceptors = new ArrayList<>();

    @SuppressWarnings("unchecked") // They were given to a subscription with these type arguments.
    SingleMessageJobs(DispatchContext context, boolean settledByHandle) {
        super(context, 1, settledByHandle);
        context.settings.interceptors.forEach(each -> interceptors.add(((Interceptor<K, V>) each)::intercept));
    }

    abstract SingleJob jobFor(LaneEntry entry);

    @Override
    void setConcurrency(int calls) {
        flow.setMaxMessages(
                context.settings.outstandingFor((int) Math.min((long) calls + maxPrefetch(), Integer.MAX_VALUE), 1));
    }

    @Override
    final @Nullable Job lease(Engine engine, boolean ahead) {
        LaneEntry entry = engine.take(flow, ahead);
        if (entry == null) {
            return null;
        }
        SingleJob job = jobFor(entry);
        engine.beginCall(entry, job);
        return job;
    }

    /** Decodes, calls, and acks unless either threw. Its {@code run} calls the handler. */
    abstract class SingleJob extends Job implements Interceptor.Call {
        final LeasedMessage<K, V> message;
        private boolean filteredOut;
        private boolean called;
        private @Nullable FailureAction action;

        SingleJob(LeasedMessage<K, V> message) {
            this.message = message;
            message.belongTo(this);
        }

        @Override
        final LaneEntry firstEntry() {
            return message.entry;
        }

        @Override
        final boolean prepare(long now) {
            OwnedPartition partition = message.entry.partition();
            if (!partition.mayBeginCall(now)) {
                return false;
            }
            try {
                filteredOut = !context.decode(message);
            } catch (Throwable e) {
                fail(e);
                return false;
            }
            // The application's code may have taken long enough for the answer to change.
            boolean ranCustomCode = context.hasCustomDeserializer || message.entry.classificationFailed;
            return !filteredOut
                    && (!ranCustomCode || (partition.mayBeginCall(context.lock.now()) && !wasInterrupted()));
        }

        @Override
        void call() {
            called = true;
            calledAt = limitsKeys ? context.lock.now() : 0;
            try {
                if (interceptors.isEmpty()) {
                    run();
                } else {
                    new InterceptorChain<>(interceptors, 0, message, this).run();
                }
            } catch (Throwable e) {
                fail(e);
            }
        }

        final void fail(Throwable cause) {
            action = context.failed(message, cause);
        }

        @Override
        final void settle(Engine engine) {
            if (action != null) {
                action.apply(engine, message);
            } else if (called) {
                succeed(engine);
            } else if (filteredOut) {
                engine.ack(message.entry, message.token);
            } else {
                engine.cancel(message.entry, message.token);
            }
            engine.endCall(message.entry, this);
        }

        void succeed(Engine engine) {
            engine.ack(message.entry, message.token);
        }
    }
}
