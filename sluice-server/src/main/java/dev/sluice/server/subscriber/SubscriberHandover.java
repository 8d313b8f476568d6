package dev.sluice.server.subscriber;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Tasks;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Stops and starts subscribers as their subscriptions move between servers, and as this server stops. Its methods block. */
public final class SubscriberHandover implements Ownership.Listener {
    private static final Duration SETTLING = Duration.ofSeconds(2);

    private final SubscriberRegistry registry;
    private final CompletableFuture<ActiveSubscriber> refusal = new CompletableFuture<>();

    public SubscriberHandover(SubscriberRegistry registry) {
        this.registry = registry;
    }

    @Override
    public void settle(Predicate<String> names) {
        drain(names, SETTLING);
    }

    /** Their streams end, and the clients find the next owner. */
    @Override
    public void close(Predicate<String> names) {
        stopAll(names, slot -> slot.stopIf(any -> true));
    }

    @Override
    public void start() {
        if (!registry.isStopping()) {
            registry.sinks.tend(any -> true);
        }
    }

    /** Stops handing out messages, gives clients this long to settle what they hold, and commits. */
    public void closeAll(Duration grace) {
        registry.stopStarting();
        drain(any -> true, grace);
        registry.answerOpensWith(refusal);
        stopAll(any -> true, SubscriberSlot::retire);
    }

    /** Call it after {@link #closeAll}. Clients are kept waiting until now, so that they find the next owner at their first try. */
    public void sendClientsAway() {
        registry.clients().abortAll(ApiException.stopping());
        refusal.completeExceptionally(ApiException.stopping());
    }

    private void drain(Predicate<String> names, Duration grace) {
        List<ActiveSubscriber> chosen = registry.allRunning()
                .filter(active -> names.test(active.subscription().name()))
                .toList();
        chosen.forEach(active -> active.pause(grace));
        long deadline = System.nanoTime() + grace.toNanos();
        while (System.nanoTime() - deadline < 0 && chosen.stream().anyMatch(ActiveSubscriber::hasMessagesOut)) {
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(20));
        }
    }

    /** All begin to stop before any is waited for, so that their last commits share a few transactions. */
    private void stopAll(Predicate<String> names, Consumer<SubscriberSlot> stop) {
        List<SubscriberSlot> stopping =
                registry.slots().stream().filter(slot -> names.test(slot.key())).toList();
        stopping.forEach(slot -> Tasks.guarded(() -> stop.accept(slot)).run());
        stopping.forEach(SubscriberSlot::awaitStopped);
    }
}
