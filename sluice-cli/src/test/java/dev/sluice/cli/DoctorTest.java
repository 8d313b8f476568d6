package dev.sluice.cli;

import static dev.sluice.cli.Run.sluice;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.Sluice;
import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import dev.sluice.server.SluiceServer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code doctor} and {@code dead-letters}. */
@ExtendWith(KafkaExtension.class)
class DoctorTest {
    private static Run expect(int status, String line) {
        Run run = sluice(line);
        assertThat(run.status()).as(run.out() + run.err()).isEqualTo(status);
        return run;
    }

    @Test
    void aLibrarySubscriptionIsDiagnosedAndItsLettersAreSentAgain(EmbeddedKafka kafka) {
        String on = " --kafka " + kafka.bootstrapServers();
        sluice("publish ailing --key k" + on, "{\"k\":\"a\\u001b[2J\"}\n").status();
        var subscription = Sluice.subscription("patient")
                .kafka(kafka.bootstrapServers())
                .topics("ailing")
                .retry(Duration.ofMillis(5), Duration.ofMillis(5));
        try (Subscriber subscriber = subscription.start(message -> {
            throw new IllegalStateException("refused");
        })) {
            await().atMost(Run.PATIENCE)
                    .until(() -> subscriber.status().counts().nacked() >= 3);
        }
        assertThat(expect(3, "doctor patient" + on).out())
                .contains("patient needs action", "offset 0 of ailing-", "key 'a [2J'", "dead-letter topic")
                .doesNotContain("\u001b");
        assertThat(expect(1, "doctor mistyped" + on).err()).contains("no group of that name");

        String consume = "consume ailing --subscription patient --until-empty" + on;
        sluice(consume + " --exec false --dead-letter ailing.dead --max-attempts 1");
        String letters = " patient --topic ailing.dead" + on;
        String row = expect(0, "dead-letters list" + letters).lines().get(1);
        assertThat(row).contains("waiting", "{\"k\":");
        // It asks no server, so a server's settings cannot fail it.
        assertThat(expect(0, "dead-letters list" + letters + " --token-file missing")
                        .lines())
                .contains(row);
        String id = row.substring(0, row.indexOf(' '));
        assertThat(expect(0, "dead-letters redrive" + letters + " " + id).out())
                .isEqualTo("Sent 1 again to patient.\n");
        assertThat(expect(1, "dead-letters redrive" + letters + " " + id + " 9-9")
                        .err())
                .contains("Skipped 1", "1 of the ids");
        expect(2, "dead-letters redrive" + letters);
        for (String verb : List.of("list", "redrive --all")) {
            assertThat(expect(1, "dead-letters " + verb + " patiend --topic ailing.dead" + on)
                            .err())
                    .contains("knows no subscription 'patiend'");
        }

        assertThat(expect(0, consume).lines()).hasSize(1);
        assertThat(expect(0, "doctor patient" + on).out()).isEqualTo("patient is healthy. Unacked messages: 0.\n");
    }

    @Test
    void aServerSubscriptionIsFoundInKafkaOrOnTheServer(EmbeddedKafka kafka) {
        try (SluiceServer server = SluiceServer.builder()
                .kafka(kafka.bootstrapServers())
                .partitions(1)
                .port(0)
                .start()) {
            String at = " --server " + server.endpoint();
            String on = " --kafka " + kafka.bootstrapServers();
            expect(0, "topic create wards" + at);
            expect(0, "topic create morgue" + at);
            expect(0, "subscription create rounds --topic wards --dead-letter morgue" + at);
            sluice("publish wards" + on, "one\ntwo\n");
            // Kafka hears of a server's subscription a few seconds after its creation.
            await().atMost(Run.PATIENCE)
                    .untilAsserted(
                            () -> assertThat(expect(0, "doctor rounds" + on).out())
                                    .isEqualTo("rounds is healthy. Unacked messages: 2.\n"));
            assertThat(expect(0, "doctor rounds" + at).out())
                    .startsWith("rounds needs no action.")
                    .contains("No client is pulling");

            assertThat(expect(1, "subscription seek rounds --end" + on).err()).contains("a server's", "--server");
            assertThat(expect(0, "subscription list" + on).out()).doesNotContain("rounds");
            expect(1, "dead-letters list ronuds" + at);
            assertThat(expect(2, "dead-letters redrive rounds --all --topic morgue" + at + on)
                            .err())
                    .contains("does not go with --server");
            expect(0, "dead-letters add rounds --partition 0 --offset 1" + at);
            assertThat(expect(0, "doctor rounds" + at).out()).contains("Unacked messages: 1.");
            assertThat(expect(0, "dead-letters list rounds" + at).lines().get(1))
                    .contains("0-0", "two", "by hand");
            assertThat(expect(0, "dead-letters redrive rounds --all" + at).out())
                    .startsWith("Sent 1 again");
            assertThat(expect(0, "doctor rounds" + on).out()).contains("Unacked messages: 2.");
        }
    }
}
