package dev.sluice.server;

import static dev.sluice.server.Pubsub.idOf;
import static dev.sluice.server.Pubsub.mask;
import static dev.sluice.server.Pubsub.message;
import static dev.sluice.server.Pubsub.newName;
import static dev.sluice.server.Pubsub.texts;
import static dev.sluice.server.Pubsub.unique;
import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.ALREADY_EXISTS;
import static io.grpc.Status.Code.FAILED_PRECONDITION;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static io.grpc.Status.Code.NOT_FOUND;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.util.Durations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.CreateSnapshotRequest;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.DeleteSnapshotRequest;
import com.google.pubsub.v1.GetSnapshotRequest;
import com.google.pubsub.v1.ListSnapshotsRequest;
import com.google.pubsub.v1.ListTopicSnapshotsRequest;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.Snapshot;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateSnapshotRequest;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(SharedServer.class)
class SeekTest {
    private final Pubsub pubsub;
    private final String topic;

    SeekTest(Pubsub pubsub) {
        this.pubsub = pubsub;
        this.topic = pubsub.topic();
    }

    @Test
    void retainedMessagesReturnFromExactlyTheTimeButNotFromBeforeTheSubscription() {
        pubsub.publish(topic, "before");
        String subscription = pubsub.subscription(topic, s -> s.setRetainAckedMessages(true));
        List<ReceivedMessage> all = publishApart(subscription, "1", "2", "3");
        pubsub.ack(subscription, all.subList(1, 3));
        pubsub.seek(subscription, all.get(1).getMessage().getPublishTime());
        pubsub.drain(subscription, "2", "3");
        pubsub.seek(subscription, Timestamps.MIN_VALUE);
        pubsub.drain(subscription, "1", "2", "3");
    }

    @Test
    void withoutRetentionASeekAcksWhatIsEarlierAndBringsNothingBack() {
        String subscription = pubsub.subscription(topic);
        List<ReceivedMessage> all = publishApart(subscription, "1", "2", "3", "4");
        pubsub.ack(subscription, all.get(2));
        pubsub.seek(subscription, all.get(1).getMessage().getPublishTime());
        pubsub.drain(subscription, "2", "4");
        pubsub.seek(subscription, Timestamps.EPOCH);
        pubsub.drain(subscription);
    }

    @Test
    void topicRetentionReachesBackBeforeTheSubscription() {
        String retaining = pubsub.publisher
                .createTopic(Topic.newBuilder()
                        .setName(newName("topics"))
                        .setMessageRetentionDuration(Durations.fromHours(1))
                        .build())
                .getName();
        pubsub.publish(retaining, "before");
        String subscription = pubsub.subscription(retaining);
        pubsub.drain(subscription);
        pubsub.seek(subscription, Timestamps.EPOCH);
        pubsub.drain(subscription, "before");
    }

    @Test
    void aFutureTimePurgesOnlyThePresentBacklog() {
        String subscription = pubsub.subscription(topic);
        pubsub.publish(topic, "purged");
        pubsub.seek(subscription, Timestamps.MAX_VALUE);
        pubsub.publish(topic, "later");
        pubsub.drain(subscription, "later");
    }

    @Test
    void aSeekReplaysOnAnOpenStreamResetsAttemptsAndIgnoresAnEarlierAck() {
        String graveyard = pubsub.topic();
        String subscription = pubsub.subscription(
                topic, s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(graveyard)));
        pubsub.publish(topic, "one");
        try (TestStream stream = pubsub.stream(subscription)) {
            pubsub.nack(subscription, stream.take(1).get(0));
            ReceivedMessage second = stream.take(1).get(0);
            assertThat(second.getDeliveryAttempt()).isEqualTo(2);
            pubsub.seek(subscription, Timestamps.EPOCH);
            pubsub.ack(subscription, second);
            ReceivedMessage replayed = stream.take(1).get(0);
            assertThat(replayed.getDeliveryAttempt()).isOne();
            pubsub.nack(subscription, replayed);
            assertThat(texts(stream.take(1))).containsExactly("one");
        }
    }

    @Test
    void aSnapshotHoldsTheUnackedSetAndAllLaterForAnySubscriptionOfTheTopic() {
        String subscription = pubsub.subscription(topic);
        pubsub.publish(topic, "unacked", "acked");
        pubsub.publish(topic, message("tagged").putAttributes("tag", ""));
        List<ReceivedMessage> all = pubsub.pull(subscription, 3);
        pubsub.ack(subscription, all.get(1));
        Snapshot snapshot = pubsub.snapshot(subscription);
        assertThat(snapshot.getTopic()).isEqualTo(topic);
        assertThat(Timestamps.between(all.get(0).getMessage().getPublishTime(), snapshot.getExpireTime()))
                .isEqualTo(Durations.fromDays(7));

        pubsub.ack(subscription, all);
        pubsub.publish(topic, "later");
        pubsub.drain(subscription, "later");
        pubsub.seek(subscription, snapshot);
        pubsub.drain(subscription, "unacked", "tagged", "later");

        String newer = pubsub.subscription(
                topic, s -> s.setFilter("NOT attributes:tag").setEnableMessageOrdering(true));
        pubsub.seek(newer, snapshot);
        pubsub.drain(newer, "unacked", "later");
        String stranger = pubsub.subscription(pubsub.topic());
        assertRefused(FAILED_PRECONDITION, "another topic", () -> pubsub.seek(stranger, snapshot));
    }

    @Test
    void snapshotsAreListedUpdatedAndDeleted() {
        String project = "projects/" + unique("snaps");
        String subscription = pubsub.subscription(topic, s -> s.setName(project + "/subscriptions/source"));
        CreateSnapshotRequest.Builder request =
                CreateSnapshotRequest.newBuilder().setSubscription(subscription);
        Snapshot created =
                pubsub.subscriber.createSnapshot(request.putLabels("a", "b").build());
        String name = created.getName();
        assertRefused(
                ALREADY_EXISTS,
                idOf(name),
                () -> pubsub.subscriber.createSnapshot(request.setName(name).build()));

        UpdateSnapshotRequest.Builder update = UpdateSnapshotRequest.newBuilder()
                .setSnapshot(Snapshot.newBuilder().setName(name).putLabels("c", "d"));
        Snapshot updated = pubsub.subscriber.updateSnapshot(
                update.setUpdateMask(mask("labels")).build());
        assertThat(updated)
                .isEqualTo(created.toBuilder().clearLabels().putLabels("c", "d").build());
        assertRefused(
                INVALID_ARGUMENT,
                "topic",
                () -> pubsub.subscriber.updateSnapshot(
                        update.setUpdateMask(mask("topic")).build()));
        assertThat(pubsub.subscriber.getSnapshot(
                        GetSnapshotRequest.newBuilder().setSnapshot(name).build()))
                .isEqualTo(updated);
        assertThat(pubsub.subscriber
                        .listSnapshots(ListSnapshotsRequest.newBuilder()
                                .setProject(project)
                                .build())
                        .getSnapshotsList())
                .containsExactly(updated);
        assertThat(pubsub.publisher
                        .listTopicSnapshots(ListTopicSnapshotsRequest.newBuilder()
                                .setTopic(topic)
                                .build())
                        .getSnapshotsList())
                .containsExactly(name);

        pubsub.subscriber.deleteSnapshot(
                DeleteSnapshotRequest.newBuilder().setSnapshot(name).build());
        assertRefused(NOT_FOUND, idOf(name), () -> pubsub.seek(subscription, created));
        assertRefused(
                INVALID_ARGUMENT,
                "time or snapshot",
                () -> pubsub.subscriber.seek(
                        SeekRequest.newBuilder().setSubscription(subscription).build()));
    }

    /** Publishes each in a millisecond of its own, and pulls it. */
    private List<ReceivedMessage> publishApart(String subscription, String... texts) {
        List<ReceivedMessage> received = new ArrayList<>();
        for (String text : texts) {
            pubsub.publish(topic, text);
            received.add(pubsub.pullOne(subscription));
            long now = System.currentTimeMillis();
            Awaiting.until(() -> System.currentTimeMillis() > now);
        }
        return received;
    }
}
