package dev.sluice.server.push;

import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpHeaderNames;
import com.linecorp.armeria.common.HttpObject;
import com.linecorp.armeria.common.ResponseHeaders;
import java.time.Instant;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscriber;
import org.reactivestreams.Subscription;

/**
 * Reads one response. The status alone decides. A short body is read and dropped, which keeps the connection for the next
 * request, and a longer one closes it.
 */
final class Reply implements Subscriber<HttpObject> {
    private static final int MAX_BODY_BYTES = 64 << 10;

    private final Consumer<Outcome> onOutcome;
    private final Consumer<Throwable> onSilence;
    private @Nullable Subscription stream;
    private @Nullable Outcome outcome;
    private long bodyBytes;
    private boolean over;

    /** Calls one of the two, once, when the exchange is over. */
    Reply(Consumer<Outcome> onOutcome, Consumer<Throwable> onSilence) {
        this.onOutcome = onOutcome;
        this.onSilence = onSilence;
    }

    @Override
    public void onSubscribe(Subscription subscription) {
        stream = subscription;
        subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(HttpObject part) {
        if (part instanceof ResponseHeaders headers && outcome == null) {
            int status = headers.status().code();
            if (Outcome.isSuccess(status)) {
                outcome = Outcome.ACKED;
            } else if (!headers.status().isInformational()) {
                outcome = Outcome.ofFailure(status, headers.get(HttpHeaderNames.RETRY_AFTER), Instant.now());
            }
        } else if (part instanceof HttpData data) {
            bodyBytes += data.length();
            if (bodyBytes > MAX_BODY_BYTES) {
                onComplete();
                Objects.requireNonNull(stream).cancel();
            }
        }
    }

    @Override
    public void onError(Throwable failure) {
        if (over) {
            return;
        }
        over = true;
        if (outcome == null) {
            onSilence.accept(failure);
        } else {
            onOutcome.accept(outcome);
        }
    }

    @Override
    public void onComplete() {
        if (outcome == null) {
            onError(new PushFailure("the reply has no status"));
        } else if (!over) {
            over = true;
            onOutcome.accept(outcome);
        }
    }
}
