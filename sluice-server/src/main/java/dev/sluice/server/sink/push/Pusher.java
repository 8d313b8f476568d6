package dev.sluice.server.sink.push;

import com.google.common.collect.Comparators;
import com.google.pubsub.v1.PubsubMessage;
import dev.sluice.Delivery;
import dev.sluice.Poller;
import dev.sluice.PollingSubscriber;
import dev.sluice.server.api.Futures;
import dev.sluice.server.kafka.Messages;
import dev.sluice.server.sink.Sink;
import dev.sluice.spi.Backoff;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes one subscription's messages from the engine as its {@link AdaptiveLimiter} allows, posts each, and acks or nacks it. Order,
 * backoff and dead letters are the engine's. Its state belongs to one event loop.
 */
final class Pusher implements Sink {
    private static final Logger LOG = LoggerFactory.getLogger(Pusher.class);

    /** Request bodies lie outside the server's memory budget, so their messages have a limit of their own. */
    private static final long MAX_BYTES_UNDER_WAY = 32 << 20;
    /** A retry that takes longer stops counting against the limit, so that messages which hang cannot fill it. */
    private static final Duration SLOW_RETRY = Duration.ofMillis(500);

    private static final Duration CLOSING_GRACE = Duration.ofSeconds(2);

    private final PollingSubscriber<byte[], byte[]> subscriber;
    private final Poller<byte[], byte[]> poller;
    private final Route route;
    private final EventLoop loop;
    private final AdaptiveLimiter limiter;
    /** Completes once it is closing and no request is under way. */
    private final CompletableFuture<Void> quiet = new CompletableFuture<>();

    private int underWay;
    private int slowRetries;
    private long cutMessages;
    private boolean polling;
    private boolean closing;
    private volatile boolean stopped;
    /** Requests that fail from now on were cut off by the close, which is no fault of their messages. */
    private boolean abandoned;

    private volatile Optional<String> trouble = Optional.empty();

    /**
     * How a subscription's messages are sent.
     *
     * @param token gives the Authorization header
     */
    record Route(
            PushFormat format,
            Optional<Supplier<String>> token,
            Connections connections,
            Duration timeout,
            Backoff backoff,
            int concurrency) {}

    Pusher(PollingSubscriber<byte[], byte[]> subscriber, Route route, EventLoop loop) {
        this.subscriber = subscriber;
        this.route = route;
        this.loop = loop;
        // The request times out well before the lease, so a key never has two under way.
        this.poller = subscriber.newPoller(
                route.concurrency(), MAX_BYTES_UNDER_WAY, route.timeout().plus(Connections.LONGEST_OVERRUN), 1);
        this.limiter = new AdaptiveLimiter(route.concurrency(), System.nanoTime());
    }

    void start() {
        loop.execute(this::pollSoon);
    }

    @Override
    public PollingSubscriber<byte[], byte[]> subscriber() {
        return subscriber;
    }

    @Override
    public Optional<String> trouble() {
        return trouble;
    }

    @Override
    public boolean hasStopped() {
        return stopped;
    }

    @Override
    public CompletableFuture<Void> close() {
        loop.execute(() -> {
            closing = true;
            poller.close();
            pollSoon();
        });
        return quiet.copy()
                .completeOnTimeout(null, CLOSING_GRACE.toMillis(), TimeUnit.MILLISECONDS)
                .thenComposeAsync(
                        graceIsOver -> {
                            abandoned = true;
                            route.connections().close();
                            return quiet.completeOnTimeout(null, CLOSING_GRACE.toMillis(), TimeUnit.MILLISECONDS);
                        },
                        loop);
    }

    /** After the other replies that have arrived, so that one poll replaces them all. */
    private void pollSoon() {
        if (closing && underWay == 0) {
            quiet.complete(null);
        } else if (!polling) {
            polling = true;
            loop.execute(this::poll);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A poll after the close does nothing.
    private void poll() {
        long pause = limiter.pauseLeft(System.nanoTime());
        if (closing || room() <= 0) {
            polling = false;
        } else if (pause > 0) {
            loop.schedule(this::poll, pause, TimeUnit.NANOSECONDS);
        } else {
            Futures.whenDone(poller.pollAsync(room(), MAX_BYTES_UNDER_WAY), loop, this::received, this::stop);
        }
    }

    private int room() {
        return limiter.limit() + slowRetries - underWay;
    }

    private void received(List<Delivery<byte[], byte[]>> deliveries) {
        long now = System.nanoTime();
        for (Delivery<byte[], byte[]> delivery : deliveries) {
            // The limit may have dropped while the poll waited.
            if (closing || room() <= 0 || limiter.pauseLeft(now) > 0) {
                delivery.release();
            } else {
                new Attempt(delivery, now).send();
            }
        }
        polling = false;
        pollSoon();
    }

    private void stop(Throwable cause) {
        if (!closing) {
            trouble = Optional.of(cause.toString());
            stopped = true;
        }
    }

    /** Warns of the first such message, and then ever more rarely. */
    private void warnOfOmission(String messageId) {
        if (Long.bitCount(++cutMessages) == 1) {
            LOG.warn(
                    "{} pushed message {} without its largest attributes, because they do not fit in the headers that the"
                            + " endpoint takes ({} such messages so far). Raise its limit, or use the wrapped format.",
                    route.format().subscription(),
                    messageId,
                    cutMessages);
        }
    }

    /** One delivery of a message. It is one request, unless the endpoint refuses the size of the headers. */
    private final class Attempt {
        private final Delivery<byte[], byte[]> delivery;
        private final long sentAt;
        private final HeaderLimits limits;
        private @Nullable Future<?> slowTimer;
        private boolean slow;

        Attempt(Delivery<byte[], byte[]> delivery, long sentAt) {
            this.delivery = delivery;
            this.sentAt = sentAt;
            this.limits = new HeaderLimits(delivery.attempt());
        }

        void send() {
            limiter.sent(++underWay);
            if (delivery.attempt() > 1) {
                slowTimer = loop.schedule(this::becomeSlow, SLOW_RETRY.toNanos(), TimeUnit.NANOSECONDS);
            }
            post();
        }

        private void post() {
            try {
                PubsubMessage message = Messages.toMessage(delivery.record());
                PushFormat.Headers made = route.format().headers(message, limits.room());
                route.token().ifPresent(token -> made.all().add(HttpHeaderNames.AUTHORIZATION, token.get()));
                route.connections()
                        .post(
                                route.format().request(made, message, delivery.attempt()),
                                outcome -> answered(outcome, made));
            } catch (RuntimeException e) {
                finish(Outcome.of(Outcome.Kind.REJECTED, "no request can be made of the message: " + e));
            }
        }

        private void answered(Outcome outcome, PushFormat.Headers sent) {
            boolean acked = outcome.kind() == Outcome.Kind.ACKED;
            if (acked && sent.omitted() > 0) {
                warnOfOmission(Messages.id(
                        delivery.record().partition(), delivery.record().offset()));
            }
            if (!acked && !closing && limits.sendsAgain(outcome, sent, Duration.ofNanos(System.nanoTime() - sentAt))) {
                post();
            } else {
                finish(outcome);
            }
        }

        private void becomeSlow() {
            slow = true;
            slowRetries++;
            pollSoon();
        }

        private void finish(Outcome outcome) {
            underWay--;
            slowRetries -= slow ? 1 : 0;
            if (slowTimer != null) {
                slowTimer.cancel(false);
            }
            limiter.answered(outcome, delivery.attempt() == 1, sentAt, System.nanoTime());
            if (!stopped && !trouble.equals(limiter.trouble())) {
                trouble = limiter.trouble();
            }
            settle(outcome);
            pollSoon();
        }

        private void settle(Outcome outcome) {
            if (outcome.kind() == Outcome.Kind.ACKED) {
                delivery.ack();
            } else if (abandoned) {
                delivery.release();
            } else if (outcome.retryAfter().compareTo(route.backoff().first()) > 0) {
                delivery.nack(
                        Comparators.max(outcome.retryAfter(), route.backoff().after(delivery.attempt())));
            } else {
                delivery.nack(new PushFailure(outcome.reason()));
            }
        }
    }
}
