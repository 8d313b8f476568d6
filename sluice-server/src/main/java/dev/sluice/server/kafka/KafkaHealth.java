package dev.sluice.server.kafka;

import dev.sluice.server.api.ApiException;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InterruptException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks Kafka every second whether it is there, so that while it is not, calls fail at once instead of piling up. */
public final class KafkaHealth {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaHealth.class);
    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(2);
    private static final int MISSES_ALLOWED = 1;
    private static final int MISSES_PER_CLIENT = 10;

    private final KafkaAdmin admin;
    private final AtomicInteger misses = new AtomicInteger();

    public KafkaHealth(KafkaAdmin admin) {
        this.admin = admin;
    }

    public boolean isUp() {
        return misses.get() <= MISSES_ALLOWED;
    }

    public void requireUp() {
        if (!isUp()) {
            throw outage();
        }
    }

    public static ApiException outage() {
        return ApiException.unavailable("The server cannot reach Kafka. It carries on by itself once it can.");
    }

    /** One round. It blocks while Kafka does not answer. */
    public void probe() {
        try {
            var options = new DescribeClusterOptions().timeoutMs((int) PROBE_TIMEOUT.toMillis());
            admin.call(client -> client.describeCluster(options).nodes());
            if (misses.getAndSet(0) > MISSES_ALLOWED) {
                LOG.info("Kafka answers again");
            }
        } catch (InterruptException stopping) {
            LOG.debug("The probe was interrupted", stopping);
        } catch (KafkaException e) {
            if (misses.getAndIncrement() == MISSES_ALLOWED) {
                LOG.warn("Kafka does not answer, so calls get UNAVAILABLE until it does: {}", e.getMessage());
            }
            if (misses.get() % MISSES_PER_CLIENT == 0) {
                reconnect();
            }
        }
    }

    /** A client whose thread has died of an Error fails every call from then on, just as if Kafka were down. */
    private void reconnect() {
        try {
            admin.reconnect();
        } catch (KafkaException e) {
            LOG.debug("The admin client stays as it is", e);
        }
    }
}
