package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.PubsubMessage;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@code src/test/browser/console.js} in headless Chromium. */
@ExtendWith(SharedServer.class)
class ConsoleTest {
    private static final String MARKUP = "<img src=x onerror=alert(1)>";

    @Test
    void anOperatorFindsAPoisonMessageAndDealsWithIt(Pubsub pubsub, @TempDir Path temp) throws Exception {
        Browser browser = Browser.find();
        String topic = pubsub.topic("projects/console/topics/orders");
        DeadLetterPolicy policy = DeadLetterPolicy.newBuilder()
                .setDeadLetterTopic(pubsub.topic("projects/console/topics/dead"))
                .setMaxDeliveryAttempts(100)
                .build();
        String audit = pubsub.subscription(topic, settings -> settings.setName("projects/console/subscriptions/audit"));
        String billing = pubsub.subscription(
                topic,
                settings -> settings.setName("projects/console/subscriptions/billing+eu")
                        .setEnableMessageOrdering(true)
                        .setDeadLetterPolicy(policy));
        pubsub.publishKeyed(topic, MARKUP, MARKUP, "second", "third");
        for (int attempt = 0; attempt < 3; attempt++) {
            pubsub.nack(billing, pubsub.pullOne(billing));
        }
        // Its lease keeps the subscription active for as long as the browser takes.
        pubsub.pullOne(billing);

        browser.run(temp, "console.js", "http://" + pubsub.endpoint, MARKUP);

        pubsub.drain(billing, MARKUP, "second", "third", "héllo ✓");
        PubsubMessage published = pubsub.pullOne(audit).getMessage();
        assertThat(published.getData().toStringUtf8()).isEqualTo("héllo ✓");
        assertThat(published.getAttributesMap()).containsEntry("from", "a=b");
        pubsub.drain(audit);
    }
}
