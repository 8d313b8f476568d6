package dev.sluice.server.transport;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.cluster.Servers;
import dev.sluice.server.kafka.KafkaHealth;
import dev.sluice.server.subscriber.SubscriberRegistry;
import java.util.Optional;

/** Says whether this server can take calls. Thread-safe, and never blocks. */
public record Readiness(KafkaHealth kafka, Servers servers, SubscriberRegistry registry) {
    /** A server that is stopping passes, since it still takes calls while it drains. */
    void require() {
        kafka.requireUp();
        servers.requireServing();
    }

    /** Why a load balancer should send callers elsewhere, if it should. */
    Optional<ApiException> whyUnready() {
        if (registry.isStopping()) {
            return Optional.of(ApiException.stopping());
        }
        try {
            require();
            return Optional.empty();
        } catch (ApiException reason) {
            return Optional.of(reason);
        }
    }
}
