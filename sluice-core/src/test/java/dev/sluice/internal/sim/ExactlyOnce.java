package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P7_EXACTLY_ONCE;

import dev.sluice.internal.history.Sent;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** P7: no owner delivers during a lease that any owner granted, and each output is committed once, with its ack. */
final class ExactlyOnce {
    private final Map<Sent, Long> leasedUntil = new HashMap<>();
    private final Set<Sent> written = new HashSet<>();
    private final Set<Integer> sought = new HashSet<>();

    void granted(Sent message, long now, long until) {
        Long earlier = leasedUntil.put(message, until);
        P7_EXACTLY_ONCE.require(earlier == null || earlier <= now, "it came again during its lease", message);
    }

    /** A request for a shorter lease holds at once, and one for a longer lease when it is confirmed. */
    void shortened(Sent message, long until) {
        leasedUntil.computeIfPresent(message, (unused, before) -> Math.min(before, until));
    }

    void extended(Sent message, long until) {
        leasedUntil.put(message, until);
    }

    void ended(Sent message) {
        leasedUntil.remove(message);
    }

    /** A seek ends leases, and asks for messages to be handled again. */
    void sought(int partition) {
        leasedUntil.keySet().removeIf(message -> message.partition == partition);
        sought.add(partition);
    }

    void committed(List<Sent> outputs, List<Sent> acks) {
        P7_EXACTLY_ONCE.require(outputs.equals(acks), "a transaction's outputs are not those of its acks", acks);
        for (Sent output : outputs) {
            P7_EXACTLY_ONCE.require(
                    written.add(output) || sought.contains(output.partition), "its output appears twice", output);
        }
    }
}
