package dev.sluice.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.Sluice;
import dev.sluice.Status;
import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code subscription} and {@code dead-letters} with {@code --kafka}, on subscriptions whose members are running or not. */
@ExtendWith(KafkaExtension.class)
class LibraryCommandsTest {
    private final String name = "live-" + UUID.randomUUID();
    private final EmbeddedKafka kafka;
    private final List<Run> members = new ArrayList<>();

    @TempDir
    Path folder;

    LibraryCommandsTest(EmbeddedKafka kafka) {
        this.kafka = kafka;
    }

    @AfterEach
    void stopMembers() {
        members.forEach(Run::stop);
    }

    @Test
    void aSeekAndAPauseReachEveryMember() throws Exception {
        publish(4, 400);
        consume("");
        consume("");
        awaitStatus(status -> Set.copyOf(status.findValuesAsText("member")).size() == 2 && isEmpty(status));
        int before = printed().size();

        assertThat(expect(0, "subscription pause NAME").out()).startsWith("Paused subscription " + name);
        assertThat(expect(0, "subscription seek NAME --ago 1h --dry-run").out())
                .contains("would replay 400 acked messages and discard 0");
        assertThat(status().path("backlog").textValue()).isEqualTo("0");
        assertThat(expect(0, "subscription seek NAME --beginning").out())
                .contains("replays 400 acked messages and discards 0");
        assertThat(expect(0, "subscription describe NAME").out())
                .containsPattern("delivery +paused")
                .containsPattern("backlog +400");
        assertThat(json("subscription seek NAME --end").path("discarded").asInt())
                .isEqualTo(400);
        expect(0, "subscription seek NAME --time 2001-01-01T00:00:00Z");
        await().atMost(Run.PATIENCE).until(() -> members.get(0).err().contains("a command has paused"));
        assertThat(printed()).hasSize(before);

        expect(0, "subscription resume NAME");
        awaitStatus(LibraryCommandsTest::isEmpty);
        assertThat(printed()).hasSize(before + 400);
        assertThat(members).allSatisfy(member -> assertThat(member.out()).isNotEmpty());
    }

    @Test
    void aHungCommandIsShownAndDeadLetteredAndItsKeyMovesOn() throws Exception {
        kafka.createTopic(name, 1);
        Run.sluice(line("publish NAME -K :"), "ann:hang\nann:next\n" + "bob:fine\n".repeat(50));
        Path pid = folder.resolve("pid");
        consume("--dead-letter NAME.dead --exec 'if grep -q hang; then echo $$ >" + pid + "; exec sleep 600; fi'");
        awaitStatus(status ->
                status.path("stuckKeys").size() == 1 && status.path("backlog").asInt() == 2);

        assertThat(expect(0, "subscription describe NAME").out())
                .containsPattern(name + "-0 +sluice-\\S+ on \\S+ +2 +52 +1\n")
                .containsPattern(name + "-0 +0 +ann +0 +2 +\\S");
        assertThat(expect(0, "subscription list").out())
                .containsPattern(name + " +notice +running +" + name + "-0 .* +2 +52 +1\n")
                .containsPattern(name + " +" + name + "-0 +0 +ann ");
        assertThat(json("doctor NAME").at("/findings/0/facts/messages/0/key").asText())
                .isEqualTo("ann");
        assertThat(expect(1, "dead-letters add NAME --partition 0 --offset 1").err())
                .contains("cannot dead-letter offset 1");

        ProcessHandle hung =
                ProcessHandle.of(Long.parseLong(Files.readString(pid).strip())).orElseThrow();
        expect(0, "dead-letters add NAME --partition 0 --offset 0");
        awaitStatus(LibraryCommandsTest::isEmpty);
        await().until(() -> !hung.isAlive());
        assertThat(expect(0, "dead-letters list NAME").lines().get(1)).contains("waiting", "ann", "hang", "by hand");
    }

    @Test
    void aReplayedMessageWaitsForItsEarlierCommand() throws Exception {
        publish(1, 1);
        Path log = Files.createFile(folder.resolve("log"));
        Path go = folder.resolve("go");
        consume("--exec 'echo start >>%s; until [ -e %s ]; do sleep 0.05; done; echo end >>%1$s'".formatted(log, go));
        await().atMost(Run.PATIENCE).until(() -> Files.size(log) > 0);
        expect(0, "subscription seek NAME --beginning");
        assertThat(status().path("backlog").asInt()).isOne();
        Files.createFile(go);
        awaitStatus(LibraryCommandsTest::isEmpty);
        // On a slow machine the first command is killed before its end.
        assertThat(Files.readString(log)).matches("start\n(end\n)?start\nend\n");
    }

    @Test
    void theDoctorSaysWhatTheMemberSaysAndAStuckKeyOutlastsItsMember() throws Exception {
        publish(1, 1);
        try (Subscriber member = Sluice.subscription(name)
                .kafka(kafka.bootstrapServers())
                .topics(name)
                .retry(Duration.ofMillis(1), Duration.ofMillis(50))
                .deadLetter(name + ".dead", 100_000)
                .start(message -> {
                    throw new IllegalStateException("declined\u001b[2J");
                })) {
            await().atMost(Run.PATIENCE)
                    .until(() -> member.status().stuckKeys().stream().anyMatch(Status.StuckKey::needsAction));
            awaitStatus(status -> status.at("/stuckKeys/0/needsAction").asBoolean()
                    && status.toString().contains("declined"));
            JsonNode facts = new ObjectMapper()
                    .readTree(expect(3, "doctor NAME --json").out())
                    .at("/findings/0/facts/messages/0");
            assertThat(facts.path("lastError").asText())
                    .isEqualTo(member.status().stuckKeys().get(0).lastError());
            assertThat(facts.path("offset").isNumber()).isTrue();
        }
        assertThat(expect(0, "subscription describe NAME").out())
                .containsPattern("delivery +stopped")
                .contains("needs action", "declined [2J")
                .doesNotContain("\u001b");
        assertThat(expect(0, "dead-letters list NAME").err()).contains("0 in all");
        assertThat(expect(0, "dead-letters redrive NAME --all").out()).startsWith("Sent 0 again");
        assertThat(expect(1, "dead-letters list NAME --topic mistyped").err()).contains("'mistyped' does not exist");
        expect(0, "dead-letters add NAME --partition 0 --offset 0");
        assertThat(isEmpty(status())).isTrue();
        assertThat(expect(0, "dead-letters redrive NAME --all").out()).startsWith("Sent 1 again");
        assertThat(expect(0, "consume NAME --subscription NAME --until-empty").lines())
                .containsExactly("0");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRedriveWhoseCallerIsKilledIsRunAgainAndSendsEachLetterOnce(boolean running) throws Exception {
        publish(3, 300);
        try (Subscriber refusing = Sluice.subscription(name)
                .kafka(kafka.bootstrapServers())
                .topics(name)
                .deadLetter(name + ".dead", 1)
                .start(message -> {
                    throw new IllegalStateException("declined");
                })) {
            assertThat(refusing.awaitEmpty(Run.PATIENCE)).isTrue();
        }
        // This makes the command topic, so that the test can watch it.
        expect(0, "subscription pause NAME");
        expect(0, "subscription resume NAME");
        if (running) {
            consume("--dead-letter NAME.dead");
            awaitStatus(status -> status.findValues("member").size() == 3);
        }

        try (Admin admin = Admin.create(Map.of("bootstrap.servers", kafka.bootstrapServers()))) {
            long before = commandCount(admin);
            Process caller = Run.process(line("dead-letters redrive NAME --all"), folder.resolve("errors"));
            try {
                await().pollInterval(Duration.ofMillis(1))
                        .atMost(Run.PATIENCE)
                        .until(() -> commandCount(admin) > before);
            } finally {
                caller.destroyForcibly().waitFor();
            }
        }

        expect(0, "dead-letters redrive NAME --all");
        assertThat(json("dead-letters list NAME --limit 500").findValuesAsText("state"))
                .hasSize(300)
                .containsOnly("SENT");
        if (!running) {
            consume("--dead-letter NAME.dead");
        }
        await().atMost(Run.PATIENCE).until(() -> printed().size() >= 300);
        awaitStatus(LibraryCommandsTest::isEmpty);
        assertThat(printed()).hasSize(300).doesNotHaveDuplicates();
    }

    @Test
    void aCommandThatADeadMemberCannotConfirmIsPendingAndTakesEffectLater() throws Exception {
        publish(1, 5);
        Path patient = Files.writeString(folder.resolve("patient"), "session.timeout.ms=20000");
        Path hasty = Files.writeString(folder.resolve("hasty"), "default.api.timeout.ms=3000\nrequest.timeout.ms=3000");
        Process member = Run.process(
                line("consume NAME --subscription NAME --kafka-config " + patient), folder.resolve("errors"));
        try {
            awaitStatus(LibraryCommandsTest::isEmpty);
            expect(0, "subscription pause NAME");
            expect(0, "subscription resume NAME");
        } finally {
            member.destroyForcibly().waitFor();
        }

        assertThat(expect(4, "subscription seek NAME --beginning --kafka-config " + hasty)
                        .err())
                .contains("Pending", "is stored and will take effect", "sluice-consume-" + member.pid());

        consume("");
        await().atMost(Run.PATIENCE).until(() -> printed().size() == 5);
    }

    @Test
    void aCommandThatCannotBeAppliedSaysWhy() {
        publish(1, 2);
        assertThat(expect(1, "subscription pause NAME").err()).contains("no group of that name");
        expect(0, "consume NAME --subscription NAME --count 1");
        assertThat(expect(1, "dead-letters add NAME --partition 0 --offset 1").err())
                .contains("no dead-letter topic");
        assertThat(expect(1, "dead-letters list NAME").err()).contains("no dead-letter topic", "--topic");
        assertThat(expect(2, "subscription seek NAME --time 2999-01-01T00:00:00Z")
                        .err())
                .contains("in the future");
        assertThat(expect(2, "subscription seek NAME --snapshot s").err()).contains("a server's");
        assertThat(expect(2, "subscription describe NAME --server 127.0.0.1:1").err())
                .contains("not both");
        assertThat(Run.sluice("subscription pause " + name).err()).contains("Give --kafka");
        assertThat(expect(0, "consume NAME --subscription NAME --until-empty").lines())
                .containsExactly("1");
    }

    @Test
    void aClustersTopicsAreListed() {
        kafka.createTopic(name, 3);
        assertThat(expect(0, "topic list").out()).containsPattern(name + " +3 +1\n");
    }

    private long commandCount(Admin admin) throws Exception {
        var partition = new TopicPartition("_sluice-commands-" + name, 0);
        return admin.listOffsets(Map.of(partition, OffsetSpec.latest()))
                .partitionResult(partition)
                .get()
                .offset();
    }

    private void publish(int partitions, int messages) {
        kafka.createTopic(name, partitions);
        Run.sluice(
                line("publish NAME -K :"),
                IntStream.range(0, messages)
                        .mapToObj(i -> "k" + i + ":" + i + "\n")
                        .collect(Collectors.joining()));
    }

    /** Members in one process need a client id each. */
    private void consume(String options) throws IOException {
        Path id = Files.writeString(folder.resolve("member" + members.size()), "client.id=sluice-" + members.size());
        members.add(Run.start(line("consume NAME --subscription NAME --kafka-config " + id + " " + options)));
    }

    private List<String> printed() {
        return members.stream().flatMap(member -> member.lines().stream()).toList();
    }

    private static boolean isEmpty(JsonNode status) {
        return status.path("backlog").asText().equals("0");
    }

    private void awaitStatus(Predicate<JsonNode> condition) {
        await().atMost(Run.PATIENCE)
                .pollInterval(Duration.ofMillis(300))
                .untilAsserted(
                        () -> assertThat((Object) status()).matches(status -> condition.test((JsonNode) status)));
    }

    private JsonNode status() throws IOException {
        return json("subscription describe NAME").path("status");
    }

    private JsonNode json(String command) throws IOException {
        return new ObjectMapper().readTree(expect(0, command + " --json").out());
    }

    private Run expect(int status, String command) {
        Run run = Run.sluice(line(command));
        assertThat(run.status()).as(run.out() + run.err()).isEqualTo(status);
        return run;
    }

    private String line(String command) {
        return command.replace("NAME", name) + " --kafka " + kafka.bootstrapServers();
    }
}
