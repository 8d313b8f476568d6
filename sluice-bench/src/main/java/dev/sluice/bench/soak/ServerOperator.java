package dev.sluice.bench.soak;

import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.CreateSnapshotRequest;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.DeleteSnapshotRequest;
import com.google.pubsub.v1.ModifyAckDeadlineRequest;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.SubscriberGrpc;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.bench.soak.Event.Kind;
import dev.sluice.server.proto.ListDeadLettersResponse;
import dev.sluice.server.proto.ListRequest;
import dev.sluice.server.proto.OperationsGrpc;
import dev.sluice.server.proto.RedriveRequest;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;

/**
 * Redrives and seeks an ordered, exactly-once subscription with a topic of its own, while the faults go on. It is also that
 * subscription's only client, and pulls nothing during a command. So the history says exactly which messages must come again,
 * even when a command had to be tried twice.
 */
final class ServerOperator implements AutoCloseable {
    static final String NAME = "commanded";

    private static final String TOPIC = Clients.topicName(NAME);
    private static final String LETTERS = Clients.topicName(NAME + "-letters");
    private static final String SUBSCRIPTION = Clients.subscriptionName(NAME);
    private static final int KEYS = 2 * Load.PARTITIONS;

    /** Its messages are nacked until they have been dead-lettered and redriven. */
    private static final int FAILING_KEY = 0;

    private static final int FEWEST_ATTEMPTS = 5;
    private static final Duration PAUSE = Duration.ofMillis(100);
    private static final Set<Code> RETRIED = Set.of(Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.ABORTED);

    private final List<ManagedChannel> servers;
    private final Referee referee;

    /** Creates the subscription and its topics. */
    ServerOperator(List<String> addresses, Referee referee) throws InterruptedException {
        servers = addresses.stream().map(Clients::channel).toList();
        this.referee = referee;
        for (String topic : List.of(TOPIC, LETTERS)) {
            call(
                    PublisherGrpc.getCreateTopicMethod(),
                    Topic.newBuilder().setName(topic).build(),
                    Code.ALREADY_EXISTS);
        }
        var subscription = Subscription.newBuilder()
                .setName(SUBSCRIPTION)
                .setTopic(TOPIC)
                .setEnableMessageOrdering(true)
                .setEnableExactlyOnceDelivery(true)
                .setAckDeadlineSeconds((int) Clients.LEASE.toSeconds())
                .setDeadLetterPolicy(DeadLetterPolicy.newBuilder()
                        .setDeadLetterTopic(LETTERS)
                        .setMaxDeliveryAttempts(FEWEST_ATTEMPTS));
        call(SubscriberGrpc.getCreateSubscriptionMethod(), subscription.build(), Code.ALREADY_EXISTS);
    }

    /** Runs at least one cycle. A call that goes wrong is recorded as a breakdown, and ends the work. */
    void run(BooleanSupplier running) throws InterruptedException {
        try {
            for (int number = 0; number == 0 || running.getAsBoolean(); number++) {
                new Cycle(number).run();
            }
        } catch (IllegalStateException e) {
            referee.history.add(Kind.BROKE, NAME, "a command went wrong: " + e.getMessage());
        }
    }

    @Override
    public void close() {
        servers.forEach(ManagedChannel::shutdownNow);
    }

    /**
     * Tries the call on servers picked at random until one answers it.
     *
     * @param harmless refusals that an earlier try or a fault can cause
     * @return empty after such a refusal
     */
    private <Q, R> Optional<R> call(MethodDescriptor<Q, R> method, Q request, Code... harmless)
            throws InterruptedException {
        return repeat(method.getBareMethodName() + " was not answered", () -> {
            try {
                ManagedChannel server = servers.get(ThreadLocalRandom.current().nextInt(servers.size()));
                server.resetConnectBackoff();
                CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(Clients.LEASE);
                return Optional.of(Optional.of(ClientCalls.blockingUnaryCall(server, method, options, request)));
            } catch (StatusRuntimeException e) {
                String failure = method.getBareMethodName() + " failed: " + e.getMessage();
                referee.history.add(Kind.NOTE, NAME, failure);
                if (List.of(harmless).contains(e.getStatus().getCode())) {
                    return Optional.of(Optional.empty());
                } else if (RETRIED.contains(e.getStatus().getCode())) {
                    return Optional.empty();
                }
                throw new IllegalStateException(failure, e);
            }
        });
    }

    /** One try at something, which is empty if it must be tried again. */
    private interface Attempt<T> {
        Optional<T> make() throws InterruptedException;
    }

    private static <T> T repeat(String complaint, Attempt<T> attempt) throws InterruptedException {
        for (long began = System.nanoTime();
                System.nanoTime() - began < Fleet.PATIENCE.toNanos();
                Thread.sleep(PAUSE.toMillis())) {
            Optional<T> result = attempt.make();
            if (result.isPresent()) {
                return result.get();
            }
        }
        throw new IllegalStateException(complaint + " in " + Fleet.PATIENCE.toSeconds() + " s");
    }

    /** Takes a snapshot, publishes a message for each key, redrives the one that failed, and seeks back over them all. */
    private final class Cycle {
        private final int sequence;
        private final String snapshot;
        /** The key of each of this cycle's messages that was handled, by its id. A repeated publish adds more. */
        private final Map<String, Integer> handled = new HashMap<>();

        private boolean redriven;

        Cycle(int sequence) {
            this.sequence = sequence;
            snapshot = "projects/local/snapshots/cycle-" + sequence;
        }

        void run() throws InterruptedException {
            var creation = CreateSnapshotRequest.newBuilder().setName(snapshot).setSubscription(SUBSCRIPTION);
            call(SubscriberGrpc.getCreateSnapshotMethod(), creation.build(), Code.ALREADY_EXISTS);
            for (int key = 0; key < KEYS; key++) {
                var request = PublishRequest.newBuilder().setTopic(TOPIC).addMessages(Clients.message(key, sequence));
                var response = call(PublisherGrpc.getPublishMethod(), request.build());
                record(Kind.SENT, key, response.orElseThrow().getMessageIds(0));
            }
            drain();
            redrive();
            drain();
            seek();
            drain();
        }

        private void redrive() throws InterruptedException {
            // An earlier cycle's letter may have been written twice, so only this cycle's are chosen.
            List<String> letters = repeat(
                    "no dead letter appeared",
                    () -> Optional.of(call(OperationsGrpc.getListDeadLettersMethod(), listing())
                                    .orElseThrow()
                                    .getLettersList()
                                    .stream()
                                    .filter(letter -> isOwn(letter.getPreview().getMessage()))
                                    .map(ListDeadLettersResponse.Letter::getId)
                                    .toList())
                            .filter(ids -> !ids.isEmpty()));
            var request =
                    RedriveRequest.newBuilder().setSubscription(SUBSCRIPTION).addAllIds(letters);
            call(OperationsGrpc.getRedriveMethod(), request.build());
            redriven = true;
            confirmed("redrive");
        }

        private void seek() throws InterruptedException {
            var request = SeekRequest.newBuilder().setSubscription(SUBSCRIPTION).setSnapshot(snapshot);
            call(SubscriberGrpc.getSeekMethod(), request.build());
            // A try that timed out may still be on its way. Without the snapshot it can do nothing.
            var deletion = DeleteSnapshotRequest.newBuilder().setSnapshot(snapshot);
            call(SubscriberGrpc.getDeleteSnapshotMethod(), deletion.build(), Code.NOT_FOUND);
            handled.forEach((id, key) -> record(Kind.REWOUND, key, id));
            confirmed("seek");
        }

        private void confirmed(String command) {
            referee.history.add(Kind.NOTE, NAME, command + " confirmed");
            referee.commands.increment();
        }

        /** Pulls until the server says that nothing is unacked. */
        @SuppressWarnings("deprecation") // A pull that waits for a message would not end once all are acked.
        private void drain() throws InterruptedException {
            var pull = PullRequest.newBuilder()
                    .setSubscription(SUBSCRIPTION)
                    .setMaxMessages(KEYS)
                    .setReturnImmediately(true)
                    .build();
            repeat("the backlog did not empty", () -> {
                settle(call(SubscriberGrpc.getPullMethod(), pull).orElseThrow().getReceivedMessagesList());
                return call(OperationsGrpc.getPeekMethod(), listing())
                        .filter(page -> page.getMessagesCount() == 0
                                && page.getNextPageToken().isEmpty());
            });
        }

        private void settle(List<ReceivedMessage> received) throws InterruptedException {
            var acks = AcknowledgeRequest.newBuilder().setSubscription(SUBSCRIPTION);
            var nacks = ModifyAckDeadlineRequest.newBuilder().setSubscription(SUBSCRIPTION);
            List<PubsubMessage> own = new ArrayList<>();
            for (ReceivedMessage each : received) {
                PubsubMessage message = each.getMessage();
                Clients.record(referee.history, Kind.BEGAN, NAME, message);
                if (isOwn(message) && Clients.key(message) == FAILING_KEY && !redriven) {
                    Clients.record(referee.history, Kind.THREW, NAME, message);
                    nacks.addAckIds(each.getAckId());
                    continue;
                }
                Clients.record(referee.history, Kind.DONE, NAME, message);
                acks.addAckIds(each.getAckId());
                // Nothing is expected of an earlier cycle's late message, which may lie on either side of the snapshot.
                if (isOwn(message)) {
                    own.add(message);
                    handled.put(message.getMessageId(), Clients.key(message));
                }
            }
            // An ack id that a fault has made stale is an invalid argument, and its message comes again.
            if (acks.getAckIdsCount() > 0
                    && call(SubscriberGrpc.getAcknowledgeMethod(), acks.build(), Code.INVALID_ARGUMENT)
                            .isPresent()) {
                own.forEach(message -> Clients.record(referee.history, Kind.CONFIRMED, NAME, message));
            }
            if (nacks.getAckIdsCount() > 0) {
                call(SubscriberGrpc.getModifyAckDeadlineMethod(), nacks.build(), Code.INVALID_ARGUMENT);
            }
        }

        private boolean isOwn(PubsubMessage message) {
            return Clients.sequence(message) == sequence;
        }

        private void record(Kind kind, int key, String id) {
            referee.history.add(kind, NAME, key, sequence, id);
        }

        private static ListRequest listing() {
            return ListRequest.newBuilder().setSubscription(SUBSCRIPTION).build();
        }
    }
}
