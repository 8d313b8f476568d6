package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.PubsubMessage;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@code src/test/browser/console.js} in headless Chromium. */
@ExtendWith(SharedServer.class)
class ConsoleTest {
    private static final Path FOLDER = Path.of("src/test/browser");
    private static final String MARKUP = "<img src=x onerror=alert(1)>";

    @Test
    void anOperatorFindsAPoisonMessageAndDealsWithIt(Pubsub pubsub, @TempDir Path temp) throws Exception {
        Optional<Path> chromium = Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .map(folder -> Path.of(folder, "chromium"))
                .filter(Files::isExecutable)
                .findFirst();
        assumeTrue(
                chromium.isPresent() && Files.isDirectory(FOLDER.resolve("node_modules")),
                "scripts/test installs the browser");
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

        File output = temp.resolve("output").toFile();
        Process node = new ProcessBuilder(
                        "node", "console.js", chromium.orElseThrow().toString(), "http://" + pubsub.endpoint, MARKUP)
                .directory(FOLDER.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output)
                .start();
        try {
            assertThat(node.waitFor(2, TimeUnit.MINUTES) && node.exitValue() == 0)
                    .as(Files.readString(output.toPath()))
                    .isTrue();
        } finally {
            node.destroy();
        }

        pubsub.drain(billing, MARKUP, "second", "third", "héllo ✓");
        PubsubMessage published = pubsub.pullOne(audit).getMessage();
        assertThat(published.getData().toStringUtf8()).isEqualTo("héllo ✓");
        assertThat(published.getAttributesMap()).containsEntry("from", "a=b");
        pubsub.drain(audit);
    }
}
