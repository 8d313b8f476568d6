package dev.sluice.spi;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntPredicate;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.CreateTopicsResult;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Creates a topic with as many of the wanted settings as the cluster's policy allows.
 *
 * <p>A policy gives its reason for a refusal only as free text. So after a refusal, dry runs find out which settings it
 * accepts.
 */
final class TopicCreator {
    private static final Logger LOG = LoggerFactory.getLogger("dev.sluice");
    static final String MAX_BYTES = "max.message.bytes";

    /** A limit below Kafka's default is not worth asking for, so the topic then gets the cluster's own. */
    private static final int LEAST_MAX_BYTES = 1 << 20;

    private final Admin admin;

    TopicCreator(Admin admin) {
        this.admin = admin;
    }

    /**
     * Returns once the controller has confirmed the topic.
     *
     * @param leastReplicas the replication factor of the topic whose records or state this one will hold, or zero
     */
    CreateTopicsResult create(TopicSpec spec, int leastReplicas) {
        ReplicaPlanner planner = new ReplicaPlanner(admin, spec);
        ReplicaPlanner.Plan plan = planner.plan(leastReplicas);
        Map<String, String> wanted = new HashMap<>(spec.preferred());
        wanted.putAll(spec.required().get(0));
        if (spec.maxMessageBytes() > 0) {
            wanted.put(MAX_BYTES, String.valueOf(spec.maxMessageBytes()));
        }
        try {
            return send(admin, plan.request().apply(wanted), false);
        } catch (KafkaException e) {
            if (!isRefusal(e)) {
                throw e;
            }
            NewTopic allowed = negotiate(spec, plan.request());
            boolean byDefault = allowed.replicationFactor() < 0 && allowed.replicasAssignments() == null;
            if (byDefault && planner.replicasOf(allowed) < plan.replicas()) {
                throw new PolicyViolationException("Topic '" + spec.name() + "' needs " + plan.replicas()
                        + " replicas. The cluster refuses that, and its default does not assure as many. Start any"
                        + " broker that is down, or create the topic yourself. The refusal was: " + e.getMessage());
            }
            CreateTopicsResult result = send(admin, allowed, false);
            LOG.info(
                    "Made topic {} with {}, because the cluster refused more: {}",
                    spec.name(),
                    allowed.configs(),
                    e.getMessage());
            return result;
        }
    }

    /** Finds the best request that the cluster accepts. If there is none, it returns one whose refusal will say why. */
    private NewTopic negotiate(TopicSpec spec, Function<Map<String, String>, NewTopic> planned) {
        Function<Map<String, String>, NewTopic> byDefault =
                settings -> new NewTopic(spec.name(), spec.partitions(), Optional.empty()).configs(settings);
        // A policy that refuses the planned replication may accept the cluster's default.
        for (Function<Map<String, String>, NewTopic> request : List.of(planned, byDefault)) {
            for (Map<String, String> required : spec.required()) {
                if (accepts(request.apply(required))) {
                    return request.apply(widened(spec, required, request));
                }
            }
        }
        return planned.apply(spec.required().get(spec.required().size() - 1));
    }

    private Map<String, String> widened(
            TopicSpec spec, Map<String, String> required, Function<Map<String, String>, NewTopic> request) {
        Map<String, String> settings = new HashMap<>(required);
        spec.preferred().forEach((name, value) -> {
            if (accepts(request.apply(with(settings, name, value)))) {
                settings.put(name, value);
            }
        });
        IntPredicate allowed = bytes -> accepts(request.apply(with(settings, MAX_BYTES, String.valueOf(bytes))));
        int most = spec.maxMessageBytes() == 0 ? 0 : largest(allowed, spec.maxMessageBytes());
        return most == 0 ? settings : with(settings, MAX_BYTES, String.valueOf(most));
    }

    /** The largest allowed size up to the wanted one, or zero if not even the least is allowed. */
    private static int largest(IntPredicate allowed, int wanted) {
        if (allowed.test(wanted)) {
            return wanted;
        }
        if (wanted <= LEAST_MAX_BYTES || !allowed.test(LEAST_MAX_BYTES)) {
            return 0;
        }
        int taken = LEAST_MAX_BYTES;
        int refused = wanted;
        while (refused - taken > 1) {
            int middle = (taken + refused) >>> 1;
            if (allowed.test(middle)) {
                taken = middle;
            } else {
                refused = middle;
            }
        }
        return taken;
    }

    private static Map<String, String> with(Map<String, String> settings, String name, String value) {
        Map<String, String> more = new HashMap<>(settings);
        more.put(name, value);
        return more;
    }

    private boolean accepts(NewTopic request) {
        try {
            send(admin, request, true);
            return true;
        } catch (KafkaException e) {
            if (!isRefusal(e)) {
                throw e;
            }
            return false;
        }
    }

    /** Whether the cluster objects to what was asked. Kafka 4 puts many other errors below InvalidConfigurationException. */
    static boolean isRefusal(KafkaException failure) {
        return failure instanceof PolicyViolationException
                || failure instanceof InvalidRequestException
                || failure.getClass() == InvalidConfigurationException.class;
    }

    static CreateTopicsResult send(Admin admin, NewTopic request, boolean dryRun) {
        CreateTopicsResult result =
                admin.createTopics(List.of(request), new CreateTopicsOptions().validateOnly(dryRun));
        KafkaAdmin.await(result.all());
        return result;
    }
}
