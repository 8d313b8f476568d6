package dev.sluice.spi;

import static dev.sluice.spi.KafkaAdmin.await;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.CreateTopicsResult;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/**
 * Chooses a new topic's replicas: three, or one on each broker of a smaller cluster, and never fewer than its source
 * topic has or the cluster's default. Brokers that are down are counted, because the topic keeps its replication
 * factor.
 */
final class ReplicaPlanner {
    private static final int USUAL = 3;

    private final Admin admin;
    private final TopicSpec spec;

    ReplicaPlanner(Admin admin, TopicSpec spec) {
        this.admin = admin;
        this.spec = spec;
    }

    /** @param request makes the request for a topic with given settings */
    record Plan(int replicas, Function<Map<String, String>, NewTopic> request) {}

    Plan plan(int least) {
        Set<Integer> up = ids(await(admin.describeCluster().nodes()));
        Set<Integer> all = new TreeSet<>(up);
        int usual = Math.min(USUAL, up.size());
        Optional<Set<Integer>> registered = registered();
        registered.ifPresent(all::addAll);
        if (registered.isEmpty() && up.size() <= Math.max(USUAL, least)) {
            // Without that list, a broker that is down shows only as a replica of some topic, or in how many replicas
            // the controller accepts.
            all.addAll(replicaHolders());
            while (usual < USUAL && controllerPlaces(usual + 1)) {
                usual++;
            }
        }
        usual = Math.max(least, Math.max(usual, Math.min(USUAL, all.size())));
        int replicas = all.size() > usual ? Math.max(usual, defaultReplicas(up.size(), all.size())) : usual;
        if (replicas <= up.size() || replicas > all.size() || controllerPlaces(replicas)) {
            return new Plan(
                    replicas, settings -> request(Optional.of((short) replicas)).configs(settings));
        }
        all.removeAll(up);
        Map<Integer, List<Integer>> placed = place(replicas, up, all);
        return new Plan(replicas, settings -> new NewTopic(spec.name(), placed).configs(settings));
    }

    private int defaultReplicas(int up, int all) {
        try {
            return replicasOf(request(Optional.empty()));
        } catch (InvalidReplicationFactorException moreThanAreUp) {
            // The refusal does not give the default. But if only one broker is down, the default must be the number of
            // all brokers.
            if (all == up + 1) {
                return all;
            }
            throw moreThanAreUp;
        }
    }

    /** How many replicas the cluster would give a request that leaves them to it. */
    int replicasOf(NewTopic request) {
        return byDefault(request, CreateTopicsResult::replicationFactor);
    }

    /** The ids of all brokers, up or down. Empty if the brokers or the client are older than Kafka 4.0. */
    private Optional<Set<Integer>> registered() {
        try {
            DescribeClusterOptions options = new DescribeClusterOptions();
            DescribeClusterOptions.class
                    .getMethod("includeFencedBrokers", boolean.class)
                    .invoke(options, true);
            return Optional.of(ids(await(admin.describeCluster(options).nodes())));
        } catch (ReflectiveOperationException | UnsupportedVersionException beforeKafka4) {
            return Optional.empty();
        }
    }

    private Set<Integer> replicaHolders() {
        Set<Integer> holders = new TreeSet<>();
        Set<String> topics = await(
                admin.listTopics(new ListTopicsOptions().listInternal(true)).names());
        admin.describeTopics(topics).topicNameValues().values().forEach(topic -> {
            try {
                await(topic).partitions().forEach(partition -> holders.addAll(ids(partition.replicas())));
            } catch (UnknownTopicOrPartitionException deletedMeanwhile) {
                // The remaining topics show the same brokers.
            }
        });
        return holders;
    }

    private static Set<Integer> ids(Collection<Node> brokers) {
        return brokers.stream().map(Node::id).collect(Collectors.toSet());
    }

    private NewTopic request(Optional<Short> replicas) {
        return new NewTopic(spec.name(), spec.partitions(), replicas);
    }

    /**
     * Whether the controller can place this many replicas. It ignores some or all of the brokers that are down,
     * depending on its version and on how they stopped.
     */
    private boolean controllerPlaces(int replicas) {
        try {
            TopicCreator.send(admin, request(Optional.of((short) replicas)), true);
            return true;
        } catch (InvalidReplicationFactorException tooFewAreUp) {
            return false;
        } catch (KafkaException e) {
            if (!TopicCreator.isRefusal(e)) {
                throw e;
            }
            return true;
        }
    }

    /** The brokers that are up take turns to lead, and those that are down catch up when they return. */
    private Map<Integer, List<Integer>> place(int replicas, Set<Integer> up, Set<Integer> down) {
        int partitions = spec.partitions()
                .orElseGet(() -> byDefault(request(Optional.of((short) up.size())), CreateTopicsResult::numPartitions));
        Map<Integer, List<Integer>> placed = new HashMap<>();
        for (int partition = 0; partition < partitions; partition++) {
            List<Integer> brokers = new ArrayList<>(up);
            Collections.rotate(brokers, partition);
            brokers.addAll(down);
            placed.put(partition, brokers.subList(0, replicas));
        }
        return placed;
    }

    private interface Figure {
        KafkaFuture<Integer> of(CreateTopicsResult result, String topic);
    }

    /** The value that the cluster would choose, or Kafka's default of one if it does not say. */
    private int byDefault(NewTopic request, Figure figure) {
        try {
            return await(figure.of(TopicCreator.send(admin, request, true), spec.name()));
        } catch (KafkaException e) {
            if (TopicCreator.isRefusal(e) || e instanceof AuthorizationException) {
                return 1;
            }
            throw e;
        }
    }
}
