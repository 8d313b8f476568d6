package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P4_ISOLATION;

import dev.sluice.internal.history.Sent;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** P4: while some keys are stuck, every message of every other key is settled. */
final class Isolation {
    private Isolation() {}

    static void check(World world) {
        Set<Object> stuck = new HashSet<>();
        List<Sent> others = new ArrayList<>();
        for (Log log : world.logs) {
            for (Log.Message message : log.everPublished) {
                if (message.sent != null && message.nature == Log.Nature.STUCK) {
                    stuck.add(message.sent.lane());
                } else if (message.sent != null && !(message.rewritten && message.sent.key == null)) {
                    // A message with no key is known by its offset, so it waits for a call on the one that it replaced.
                    others.add(message.sent);
                }
            }
        }
        Set<Object> waiting = new HashSet<>();
        Scenario scenario = world.scenario;
        if (scenario.has(Scenario.Feature.HANGING_CALLS) && scenario.has(Scenario.Feature.BYTE_LIMIT)) {
            // A message over the byte limit goes alone: it waits for a hung call, and when it hangs all wait for it.
            for (Log log : world.logs) {
                for (Log.Message message : log.everPublished) {
                    if (message.sent != null && message.record.value().length == Log.LARGEST_VALUE) {
                        if (message.nature == Log.Nature.STUCK) {
                            return;
                        }
                        waiting.add(message.sent.lane());
                    }
                }
            }
        }
        waiting.addAll(stuck);
        others.removeIf(message -> waiting.contains(message.lane()));
        if (waiting.size() >= scenario.engineConfig.sizes().maxStuckKeys()
                || (scenario.has(Scenario.Feature.HANGING_CALLS) && stuck.size() >= scenario.concurrency)) {
            return;
        }
        if (!world.noZombies.runUntil(() -> others.stream().noneMatch(Sent::isOwed))) {
            P4_ISOLATION.require(
                    false,
                    "a stuck key holds up "
                            + others.stream().filter(Sent::isOwed).toList(),
                    world.noZombies.statuses());
        }
        world.reachIf(!stuck.isEmpty() && !others.isEmpty(), Coverage.ISOLATION_SHOWN);
    }
}
