package dev.sluice.server.pull;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.collect.Comparators;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.PullResponse;
import dev.sluice.Delivery;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Caller;
import dev.sluice.server.api.Futures;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.subscriber.ActiveSubscriber;
import dev.sluice.server.subscriber.SubscriberRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One Pull call. */
public final class WaitingPull extends PullSession {
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(20);

    /** Even {@code return_immediately} gives a message that was just published the time to come from Kafka. */
    private static final Duration BRIEF_WAIT = Duration.ofMillis(150);

    /** And a subscriber that has just started the time for its first fetch. */
    private static final Duration WARM_UP = Duration.ofSeconds(1);

    /** A busy topic always has some message that waits for a commit, so that wait needs an end. */
    private static final Duration COMMIT_WAIT = Duration.ofSeconds(5);

    private final long began = System.nanoTime();
    private final PullRequest request;
    private final Caller caller;
    private final CompletableFuture<PullResponse> reply = new CompletableFuture<>();
    private final List<Future<?>> timers = new ArrayList<>();
    private @Nullable ActiveSubscriber polled;

    private WaitingPull(SubscriberRegistry registry, ResourceName name, PullRequest request, Caller caller) {
        super(registry, name, caller);
        this.request = request;
        this.caller = caller;
    }

    /** Call it on the caller's executor. Cancelling the future gives up the call. */
    public static CompletableFuture<PullResponse> start(
            SubscriberRegistry registry, PullRequest request, Caller caller) {
        ResourceName name = ResourceName.subscription("subscription", request.getSubscription());
        if (request.getMaxMessages() <= 0) {
            throw invalid("max_messages", "must be positive, but is " + request.getMaxMessages());
        }
        WaitingPull pull = new WaitingPull(registry, name, request, caller);
        pull.begin();
        pull.after(caller.timeLeft().map(WaitingPull::answerInTime).orElse(LONGEST_WAIT), pull::giveUp);
        Futures.whenDone(pull.reply, caller.executor(), response -> pull.finish(), failure -> pull.finish());
        return pull.reply;
    }

    @Override
    @SuppressWarnings("deprecation") // Google discourages return_immediately, and clients go on sending it.
    CompletableFuture<List<Delivery<byte[], byte[]>>> poll(ActiveSubscriber from) {
        if (request.getReturnImmediately()) {
            after(Comparators.max(BRIEF_WAIT, WARM_UP.minus(from.age())), () -> endBriefWait(from));
        }
        polled = from;
        return from.pollers().poll(from.pollers().pulls(), request.getMaxMessages());
    }

    @Override
    void deliver(ActiveSubscriber from, EncodedMessages messages) {
        if (!reply.complete(messages.forPull())) {
            EncodedMessages.giveBack(messages.deliveries());
        } else {
            caller.ifNeverSent().accept(messages.ifNeverSent(from.plan()));
        }
    }

    @Override
    void fail(ApiException reason) {
        reply.completeExceptionally(reason);
    }

    private static Duration answerInTime(Duration timeLeft) {
        Duration margin = Comparators.min(timeLeft.dividedBy(4), Duration.ofSeconds(1));
        return Comparators.min(LONGEST_WAIT, timeLeft.minus(margin));
    }

    private void after(Duration wait, Runnable step) {
        timers.add(caller.executor().schedule(step, wait.toNanos(), TimeUnit.NANOSECONDS));
    }

    /** Messages that wait only for a commit are as good as there, and a slow commit must not make every such pull come back empty. */
    private void endBriefWait(ActiveSubscriber from) {
        if (System.nanoTime() - began < COMMIT_WAIT.toNanos()
                && from.awaitsCommit()
                && from.problem().isEmpty()) {
            after(BRIEF_WAIT, () -> endBriefWait(from));
        } else {
            giveUp();
        }
    }

    /** An empty answer says that nothing is waiting, which a subscriber in trouble cannot know. */
    private void giveUp() {
        if (!tryEnd()) {
            after(BRIEF_WAIT, this::giveUp);
            return;
        }
        Optional.ofNullable(polled)
                .flatMap(ActiveSubscriber::problem)
                .ifPresentOrElse(this::fail, () -> reply.complete(PullResponse.getDefaultInstance()));
    }

    private void finish() {
        end();
        timers.forEach(timer -> timer.cancel(false));
    }
}
