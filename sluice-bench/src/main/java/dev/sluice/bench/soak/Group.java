package dev.sluice.bench.soak;

import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.RangeAssignor;

/** One of the subscriptions. Every subscriber process is a member of each, so every fault hits them all. */
record Group(Protocol protocol, boolean transactional) implements Serializable {
    static final int SESSION_MILLIS = 2_000;
    static final int HEARTBEAT_MILLIS = 400;

    enum Protocol {
        EAGER,
        COOPERATIVE,
        CONSUMER
    }

    static List<Group> under(List<Protocol> protocols) {
        return protocols.stream()
                .distinct()
                .flatMap(protocol -> List.of(new Group(protocol, false), new Group(protocol, true)).stream())
                .toList();
    }

    /** The group id, and for a transactional group also its output topic. */
    String name() {
        return protocol.name().toLowerCase(Locale.ROOT) + (transactional ? "-transactional" : "-plain");
    }

    Map<String, String> settings() {
        return switch (protocol) {
            case EAGER -> classic(RangeAssignor.class);
            case COOPERATIVE -> classic(CooperativeStickyAssignor.class);
            case CONSUMER -> Map.of("group.protocol", "consumer");
        };
    }

    private static Map<String, String> classic(Class<?> assignor) {
        return Map.of(
                "group.protocol",
                "classic",
                "partition.assignment.strategy",
                assignor.getName(),
                "session.timeout.ms",
                "" + SESSION_MILLIS,
                "heartbeat.interval.ms",
                "" + HEARTBEAT_MILLIS);
    }
}
