package dev.sluice.server;

import static dev.sluice.server.Pubsub.newName;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.pubsub.v1.GetTopicRequest;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.SluiceException;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What a server does with its declarations at each start. */
@ExtendWith(Secured.Shared.class)
class DeclaredTest {
    private final Secured secured;
    private final Topic topic = Topic.newBuilder().setName(newName("topics")).build();
    private final Subscription billing = Subscription.newBuilder()
            .setName(newName("subscriptions"))
            .setTopic(topic.getName())
            .setFilter("NOT attributes:test")
            .build();

    DeclaredTest(Secured secured) {
        this.secured = secured;
    }

    @Test
    void racingStartsMakeThemOnceAndALaterOneUpdatesWhatItDeclares() {
        Pubsub root = secured.as("root");
        IntStream.range(0, 3).parallel().forEach(racer -> declare(topic, billing));
        root.publish(topic.getName(), "kept");
        com.google.protobuf.Duration longer = Pubsub.duration(Duration.ofDays(20));
        root.update(billing.getName(), s -> s.setMessageRetentionDuration(longer), "message_retention_duration");

        Topic labelled = topic.toBuilder().putLabels("team", "a").build();
        declare(labelled, billing.toBuilder().setAckDeadlineSeconds(45).build());
        assertThat(root.publisher.getTopic(
                        GetTopicRequest.newBuilder().setTopic(topic.getName()).build()))
                .isEqualTo(labelled);
        assertThat(root.get(billing.getName()).getAckDeadlineSeconds()).isEqualTo(45);
        assertThat(root.get(billing.getName()).getMessageRetentionDuration()).isEqualTo(longer);
        root.drain(billing.getName(), "kept");
    }

    @Test
    void aFieldThatCannotChangeIsNamed() {
        declare(topic, billing);
        assertThatThrownBy(
                        () -> declare(topic, billing.toBuilder().clearFilter().build()))
                .isInstanceOf(SluiceException.class)
                .hasMessageContainingAll(billing.getName(), "its filter is 'NOT attributes:test', is declared as ''");
    }

    private void declare(Topic declared, Subscription subscription) {
        new Declared(List.of(declared), List.of(subscription))
                .makeIn(secured.server.assembly().parts());
    }
}
