package dev.sluice.server.subscriber;

import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Closes subscribers that are idle, outdated or ended, and divides the memory among the rest. It is for one thread. */
public final class SubscriberUpkeep {
    private static final Duration IDLE = Duration.ofMinutes(1);

    /** About so many subscribers that hold no message are checked each second, so that thousands cost little. */
    private static final int IDLE_CHECKS = 500;

    private final SubscriberRegistry registry;
    private long passes;

    public SubscriberUpkeep(SubscriberRegistry registry) {
        this.registry = registry;
    }

    /** Call it every second. Blocks. */
    public void tend() {
        int stride = 1 + registry.catalog.count(Kind.SUBSCRIPTION) / IDLE_CHECKS;
        long turn = passes++ % stride;
        Predicate<String> hasTurn = name -> Math.floorMod(name.hashCode(), stride) == turn;
        List<ActiveSubscriber> busy = new ArrayList<>();
        List<ActiveSubscriber> idle = new ArrayList<>();
        for (SubscriberSlot slot : registry.slots()) {
            Optional<ActiveSubscriber> active = slot.running();
            boolean isBusy = active.filter(ActiveSubscriber::wasBusy).isPresent();
            if (isBusy
                    || hasTurn.test(slot.key())
                    || active.filter(ActiveSubscriber::wasFaulty).isPresent()) {
                registry.catalog
                        .find(Kind.SUBSCRIPTION, slot.key())
                        .ifPresentOrElse(
                                latest -> active.ifPresent(running -> check(slot, running, latest)),
                                () -> registry.remove(slot));
                active.ifPresent((isBusy ? busy : idle)::add);
            }
        }
        if (!registry.isStopping()) {
            registry.sinks.tend(hasTurn);
        }
        registry.budget.countBusy(busy.size());
        busy.forEach(active -> active.limitMemory(registry.budget.share(true)));
        idle.forEach(active -> active.limitMemory(registry.budget.share(false)));
    }

    @SuppressWarnings("ReferenceEquality") // The catalogue replaces an entry that changes.
    private void check(SubscriberSlot slot, ActiveSubscriber active, SubscriptionEntry latest) {
        // Only a dead-letter topic can come or go with no change to the entry.
        if (latest != active.followed() || active.plan().countsAttempts() || active.isLeftPaused()) {
            registry.beginToFollow(slot.name());
        }
        if (isSpent(active)) {
            // Its trouble is logged while there still is a subscriber to ask.
            registry.sinks.log(latest);
            slot.stopIf(SubscriberUpkeep::isSpent);
            registry.sinks.start(slot.name());
        }
        active.expiryLog().reportIfDue();
        active.lastingProblem().ifPresent(problem -> {
            registry.clients().abort(slot.name(), problem);
            // One that ended before it had partitions was never polled, so no client has discarded it.
            slot.stopIf(ActiveSubscriber::hasEnded);
        });
    }

    private static boolean isSpent(ActiveSubscriber active) {
        return active.hasSinkStopped() || active.isIdle(IDLE);
    }
}
