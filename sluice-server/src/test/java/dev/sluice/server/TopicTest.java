package dev.sluice.server;

import static dev.sluice.server.Pubsub.idOf;
import static dev.sluice.server.Pubsub.mask;
import static dev.sluice.server.Pubsub.newName;
import static dev.sluice.server.Pubsub.text;
import static dev.sluice.server.Pubsub.unique;
import static dev.sluice.server.Refusals.assertRefused;
import static io.grpc.Status.Code.ALREADY_EXISTS;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static io.grpc.Status.Code.NOT_FOUND;
import static io.grpc.Status.Code.OK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.util.concurrent.ListenableFuture;
import com.google.protobuf.util.Durations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.ListTopicsRequest;
import com.google.pubsub.v1.ListTopicsResponse;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.Topic;
import com.google.pubsub.v1.UpdateTopicRequest;
import dev.sluice.embedded.EmbeddedKafka;
import io.grpc.Status;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(SharedServer.class)
class TopicTest {
    private final Pubsub pubsub;

    TopicTest(Pubsub pubsub) {
        this.pubsub = pubsub;
    }

    @Test
    void isCreatedReadUpdatedAndDeleted() {
        Topic topic = Topic.newBuilder()
                .setName(newName("topics"))
                .putLabels("team", "billing")
                .setMessageRetentionDuration(Durations.fromDays(20))
                .build();
        String id = idOf(topic.getName());
        assertThat(pubsub.publisher.createTopic(topic)).isEqualTo(topic);
        assertThat(get(topic.getName())).isEqualTo(topic);
        assertRefused(
                ALREADY_EXISTS,
                "Resource already exists in the project (resource=" + id + ").",
                () -> pubsub.topic(topic.getName()));

        Topic update = Topic.newBuilder()
                .setName(topic.getName())
                .putLabels("owner", "ann")
                .build();
        assertThat(update(update, "labels").getLabelsMap()).containsOnlyKeys("owner");
        assertThat(get(topic.getName()).hasMessageRetentionDuration()).isTrue();
        assertThat(update(update, "message_retention_duration")).isEqualTo(update);
        assertRefused(INVALID_ARGUMENT, "update_mask", () -> update(update));
        assertRefused(INVALID_ARGUMENT, "colour", () -> update(update, "colour"));
        assertRefused(INVALID_ARGUMENT, "cannot be changed", () -> update(update, "name"));

        pubsub.deleteTopic(topic.getName());
        assertRefused(NOT_FOUND, "Resource not found (resource=" + id + ").", () -> get(topic.getName()));
        assertRefused(NOT_FOUND, id, () -> pubsub.publish(topic.getName(), "late"));
        assertRefused(NOT_FOUND, id, () -> pubsub.deleteTopic(topic.getName()));
    }

    @Test
    void aBadNameIsRefusedBeforeExistence() {
        assertRefused(INVALID_ARGUMENT, "topic must end in an id", () -> get("projects/local/topics/goog-x"));
        assertRefused(INVALID_ARGUMENT, "topic must end in an id", () -> get("projects/local/topics/_sluice-catalog"));
        assertRefused(INVALID_ARGUMENT, "name must look like", () -> pubsub.topic("orders"));
    }

    @Test
    void namesThatKafkaForbidsOrConfusesAreSeparateTopics() {
        String id = unique("odd");
        List<String> topics = List.of(
                "projects/local/topics/" + id + ".x",
                "projects/local/topics/" + id + "_x",
                "projects/local/topics/" + id + "~x",
                "projects/local/topics/" + id + "%x+" + "y".repeat(240),
                "projects/other/topics/" + id + ".x");
        List<String> subscriptions =
                topics.stream().map(pubsub::topic).map(pubsub::subscription).toList();
        topics.forEach(topic -> pubsub.publish(topic, topic));
        for (int i = 0; i < topics.size(); i++) {
            assertThat(text(pubsub.pullOne(subscriptions.get(i)))).isEqualTo(topics.get(i));
        }
    }

    @Test
    void listsComeInPagesAndByProject() {
        String project = "projects/" + unique("paged");
        List<String> names = Stream.of("aaa", "bbb", "ccc")
                .map(id -> pubsub.topic(project + "/topics/" + id))
                .toList();
        ListTopicsRequest.Builder request =
                ListTopicsRequest.newBuilder().setProject(project).setPageSize(2);
        ListTopicsResponse first = pubsub.publisher.listTopics(request.build());
        assertThat(first.getTopicsList()).extracting(Topic::getName).isEqualTo(names.subList(0, 2));

        pubsub.deleteTopic(names.get(1));
        ListTopicsResponse second = pubsub.publisher.listTopics(
                request.setPageToken(first.getNextPageToken()).build());
        assertThat(second.getTopicsList()).extracting(Topic::getName).containsExactly(names.get(2));
        assertThat(second.getNextPageToken()).isEmpty();
        assertRefused(
                INVALID_ARGUMENT,
                "page_token",
                () -> pubsub.publisher.listTopics(request.setPageToken("x!").build()));
    }

    @Test
    void aDeletedTopicLeavesItsSubscriptionsTheirBacklogAndANewOneDoesNotFeedThem(EmbeddedKafka kafka) {
        String topic = pubsub.topic();
        String old = pubsub.subscription(topic);
        pubsub.publish(topic, "before-1");
        ReceivedMessage leased = pubsub.pullOne(old);
        pubsub.publish(topic, "before-2");
        pubsub.deleteTopic(topic);
        assertThat(pubsub.get(old).getTopic()).isEqualTo("_deleted-topic_");

        pubsub.publisher.createTopic(Topic.newBuilder()
                .setName(topic)
                .setMessageRetentionDuration(Durations.fromDays(1))
                .build());
        String young = pubsub.subscription(topic);
        pubsub.publish(topic, "after");
        pubsub.nack(old, leased);
        pubsub.drain(old, "before-1", "before-2");
        pubsub.seek(young, Timestamps.EPOCH);
        pubsub.drain(young, "after");

        pubsub.deleteTopic(topic);
        pubsub.delete(old);
        assertThat(StockKafka.topics(kafka)).contains(idOf(topic));
        pubsub.detach(young);
        assertThat(StockKafka.topics(kafka)).doesNotContain(idOf(topic));
    }

    @Test
    void aNameCanBeReusedAtOnceAndInheritsNothing() {
        String topic = newName("topics");
        for (int round = 0; round < 3; round++) {
            pubsub.topic(topic);
            String subscription =
                    pubsub.subscription(topic, settings -> settings.setName(topic.replace("topics", "subscriptions")));
            pubsub.publish(topic, "round " + round, "left behind");
            assertThat(text(pubsub.pullOne(subscription))).isEqualTo("round " + round);
            pubsub.delete(subscription);
            pubsub.deleteTopic(topic);
        }
    }

    @Test
    void ofRacingCreatesOneWins() {
        String name = newName("topics");
        PublisherGrpc.PublisherFutureStub stub = PublisherGrpc.newFutureStub(pubsub.channel);
        List<ListenableFuture<Topic>> attempts = IntStream.range(0, 5)
                .mapToObj(i -> stub.createTopic(Topic.newBuilder().setName(name).build()))
                .toList();
        assertThat(attempts)
                .map(attempt -> Optional.ofNullable(catchThrowable(attempt::get))
                        .map(failure -> Status.fromThrowable(failure).getCode())
                        .orElse(OK))
                .containsExactlyInAnyOrder(OK, ALREADY_EXISTS, ALREADY_EXISTS, ALREADY_EXISTS, ALREADY_EXISTS);
    }

    private Topic get(String name) {
        return pubsub.publisher.getTopic(
                GetTopicRequest.newBuilder().setTopic(name).build());
    }

    private Topic update(Topic topic, String... paths) {
        return pubsub.publisher.updateTopic(UpdateTopicRequest.newBuilder()
                .setTopic(topic)
                .setUpdateMask(mask(paths))
                .build());
    }
}
