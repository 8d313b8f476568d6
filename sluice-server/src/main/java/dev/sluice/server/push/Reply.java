package dev.sluice.server.push;

import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpHeaderNames;
import com.linecorp.armeria.common.HttpObject;
import com.linecorp.armeria.common.HttpStatusClass;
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

    /** Takes a status before the headers that follow it, which may never be whole. */
    void onStatus(int status) {
        decide(status, null);
    }

    /** A success stands. A failure is told twice, the second time with its headers. */
    private void decide(int status, @Nullable String retryAfter) {
        if (Outcome.isSuccess(status)) {
            outcome = Outcome.ACKED;
        } else if (!Outcome.ACKED.equals(outcome) && !HttpStatusClass.INFORMATIONAL.contains(status)) {
            outcome = Outcome.ofFailure(status, retryAfter, Instant.now());
        }
    }

    @Override
    public void onSubscribe(Subscription subscription) {
        stream = subscription;
        subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(HttpObject part) {
        if (part instanceof ResponseHeaders headers) {
            decide(headers.status().code(), headers.get(HttpHeaderNames.RETRY_AFTER));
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
