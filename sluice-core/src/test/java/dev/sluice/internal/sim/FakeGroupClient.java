package dev.sluice.internal.sim;

import static dev.sluice.internal.sim.World.MS;
import static dev.sluice.internal.sim.World.SECOND;

import dev.sluice.internal.checkpoint.CommandProgress;
import dev.sluice.internal.checkpoint.CommitMetadata;
import dev.sluice.internal.checkpoint.PartitionReport;
import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.internal.engine.PendingCommit;
import dev.sluice.internal.kafka.CommitErrors;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.port.TransactionClient;
import dev.sluice.internal.port.TransactionClient.Refusal;
import dev.sluice.internal.sim.Scenario.Feature;
import dev.sluice.internal.sim.Scenario.Way;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.protocol.Errors;

/** One process's consumer and transactional producer, on a network that loses requests, loses answers and delays both. */
final class FakeGroupClient implements GroupClient, TransactionClient {
    /** Kafka fences a commit by this, and never by the partitions that it names. */
    int generation;

    /** While it is set, the member's thread runs this in place of the member, as it would inside Kafka's callback. */
    StepMachine handOver;

    private final Node node;
    private final World world;
    private final Group group;
    private final Set<TopicPartition> assignment = new HashSet<>();
    private final Set<TopicPartition> given = new HashSet<>();
    private final Set<TopicPartition> toRevoke = new HashSet<>();
    private boolean expelled;

    FakeGroupClient(Node node) {
        this.node = node;
        world = node.world;
        group = world.group;
    }

    boolean isMember() {
        return !expelled;
    }

    void give(TopicPartition id) {
        given.add(id);
    }

    void revoke(TopicPartition id) {
        if (assignment.contains(id) && handOver == null) {
            toRevoke.add(id);
        }
    }

    void expel() {
        expelled = true;
        group.expel(node);
    }

    @Override
    public void poll(Listener listener) {
        if (expelled) {
            rejoin(listener);
        } else if (!toRevoke.isEmpty()) {
            beginHandOver(listener);
        } else if (!given.isEmpty()) {
            assignment.addAll(given);
            listener.onAssigned(new HashSet<>(given));
            given.clear();
        }
    }

    /**
     * Under the consumer protocol, a background thread joins again by itself. An assignment from before the freeze may then
     * still reach the listener. The client drops it a little later, and tells nobody.
     */
    private void rejoin(Listener listener) {
        expelled = false;
        world.reachIf(!assignment.isEmpty(), Coverage.PARTITIONS_LOST);
        listener.onLost(new HashSet<>(assignment));
        assignment.clear();
        toRevoke.clear();
        Set<TopicPartition> stale = new HashSet<>(given);
        given.clear();
        if (world.scenario.consumerProtocol && !stale.isEmpty()) {
            world.reach(Coverage.STALE_ASSIGNMENT);
            assignment.addAll(stale);
            listener.onAssigned(stale);
            node.after(world.random.nextLong(SECOND), () -> assignment.removeIf(id -> stale.contains(id) && !owns(id)));
        }
    }

    private void beginHandOver(Listener listener) {
        Set<TopicPartition> revoked = new HashSet<>(toRevoke);
        toRevoke.clear();
        StepMachine machine = listener.onRevoked(revoked);
        node.scheduler.current.wake();
        handOver = () -> {
            long wait = machine.step();
            if (wait != StepMachine.DONE) {
                return wait;
            }
            handOver = null;
            assignment.removeAll(revoked);
            revoked.stream().filter(this::owns).forEach(id -> group.vacate(id.partition()));
            return 0;
        };
    }

    private boolean owns(TopicPartition id) {
        return group.owners[id.partition()] == node;
    }

    @Override
    public Set<TopicPartition> assignment() {
        return assignment;
    }

    @Override
    public Set<TopicPartition> confirmedAssignment() {
        boolean asked = world.sabotage != Sabotage.COORDINATOR_IS_NOT_ASKED;
        return assignment.stream().filter(id -> !asked || owns(id)).collect(Collectors.toSet());
    }

    @Override
    public Map<TopicPartition, OffsetAndMetadata> committed(Set<TopicPartition> partitions, Duration timeout) {
        node.block(world.latency());
        if (world.strikes(Feature.FAILING_COMMITS, 0.1)) {
            throw new TimeoutException("the commits could not be read");
        }
        Map<TopicPartition, OffsetAndMetadata> found = new HashMap<>();
        for (TopicPartition id : partitions) {
            OffsetAndMetadata stored = group.commits[id.partition()].stored();
            if (world.sabotage == Sabotage.LOADER_FORGETS_COMMANDS
                    && !stored.metadata().isEmpty()) {
                PartitionReport forgetful = PartitionReport.NONE.with(new CommandProgress(0, 0, false, -1, 0, "", 0));
                stored = new OffsetAndMetadata(
                        stored.offset(),
                        stored.leaderEpoch(),
                        CommitMetadata.withoutReport(stored.metadata()) + CommitMetadata.suffix(forgetful));
            }
            found.put(
                    id,
                    world.sabotage == Sabotage.LOADER_IGNORES_METADATA
                            ? new OffsetAndMetadata(stored.offset())
                            : stored);
        }
        return found;
    }

    @Override
    public CompletableFuture<Void> commit(Map<TopicPartition, OffsetAndMetadata> offsets, Duration timeout) {
        Sent sent = send(List.of(offsets), false);
        if (!world.scenario.answersLater || sent.tooLarge()) {
            await(sent);
            return CompletableFuture.completedFuture(null);
        }
        CompletableFuture<Void> answer = new CompletableFuture<>();
        node.after(sent.roundTrip(), () -> {
            world.reach(Coverage.COMMIT_ANSWERED_LATER);
            try {
                sent.answer().run();
            } catch (KafkaException e) {
                answer.completeExceptionally(e);
            }
            answer.complete(null);
        });
        return answer;
    }

    @Override
    public void commit(Collection<PendingCommit> commits, List<Map<TopicPartition, OffsetAndMetadata>> requests) {
        await(send(requests, true));
    }

    /** A commit on its way. Its answer throws if the commit has failed. */
    private record Sent(long roundTrip, boolean tooLarge, Runnable answer) {}

    private void await(Sent sent) {
        node.block(sent.roundTrip());
        sent.answer().run();
    }

    private Sent send(List<Map<TopicPartition, OffsetAndMetadata>> requests, boolean transaction) {
        List<CommitWatch.Request> parts = new ArrayList<>();
        requests.forEach(request -> request.forEach((id, offset) -> parts.add(node.commits.sent(id, offset))));
        int sentIn = expelled ? -1 : generation;
        KafkaException tooLarge = refusalOf(requests);
        boolean lost = world.strikes(Feature.FAILING_COMMITS, 0.15);
        boolean late = world.strikes(Feature.LATE_COMMITS, 0.1);
        boolean unanswered = world.strikes(Feature.FAILING_COMMITS, 0.15);
        boolean[] applied = {false};
        long there = world.latency();
        if (tooLarge == null && late) {
            applyLate(parts, sentIn);
        } else if (tooLarge == null && !lost) {
            world.after(there, () -> applied[0] = apply(parts, sentIn));
        }
        return new Sent(there + world.latency(), tooLarge != null, () -> {
            world.reachIf(lost, Coverage.COMMIT_FAILED);
            world.reachIf(applied[0] && unanswered, Coverage.COMMIT_OUTCOME_UNKNOWN);
            if (tooLarge != null) {
                CommitErrors.translate(() -> {
                    throw tooLarge;
                });
            }
            if (transaction && unanswered && world.sabotage != Sabotage.UNKNOWN_TRANSACTION_IS_RETRIED) {
                world.reach(Coverage.TRANSACTION_RELOAD);
                throw new MustReload(new TimeoutException("the transaction's outcome is unknown"));
            }
            if (lost || late || unanswered) {
                throw new TimeoutException("the commit was not answered");
            }
            if (!applied[0]) {
                throw new CommitFailedException();
            }
        });
    }

    /** These are the exceptions that Kafka's consumer throws for a broker's two limits. */
    private KafkaException refusalOf(List<Map<TopicPartition, OffsetAndMetadata>> requests) {
        for (Map<TopicPartition, OffsetAndMetadata> request : requests) {
            if (request.values().stream()
                    .anyMatch(offset -> offset.metadata().length() > world.scenario.metadataLimit)) {
                return Errors.OFFSET_METADATA_TOO_LARGE.exception();
            }
            long bytes = request.values().stream()
                    .mapToLong(offset -> world.scenario.settings.name.length()
                            + offset.metadata().length())
                    .sum();
            if (bytes > Scenario.MAX_COMMIT_BYTES) {
                world.reach(Coverage.COMMIT_TOO_LARGE);
                return new KafkaException("Unexpected error in commit: " + Errors.UNKNOWN_SERVER_ERROR.message());
            }
        }
        return null;
    }

    private void applyLate(List<CommitWatch.Request> parts, int sentIn) {
        int first = parts.get(0).partition();
        Group.Commit before = group.commits[first];
        world.after(world.random.nextLong(600 * MS), () -> {
            boolean overtaken = !group.commits[first].equals(before);
            world.reachIf(world.stormy && apply(parts, sentIn) && overtaken, Coverage.COMMIT_REORDERED);
        });
    }

    private boolean apply(List<CommitWatch.Request> parts, int sentIn) {
        world.reachIf(sentIn != generation, Coverage.COMMIT_FENCED);
        for (CommitWatch.Request part : sentIn == generation ? parts : List.<CommitWatch.Request>of()) {
            world.trace("stored", node, part.partition(), part.commit().stored().offset());
            group.commits[part.partition()] = part.commit();
            if (world.scenario.way == Way.TRANSACTIONAL) {
                world.reachIf(!part.outputs().isEmpty(), Coverage.TRANSACTION);
                world.exactlyOnce.committed(part.outputs(), part.acks());
            }
        }
        return sentIn == generation;
    }

    @Override
    public void fencePredecessor() {}

    @Override
    public Refusal refusal(LaneEntry cause, ProducerRecord<byte[], byte[]> record) {
        return null;
    }

    @Override
    public void wakeup() {}
}
